"""Quantizes MiniLM to blocked int4 with the riffle command, and compares the codes with ONNX's.

Needs onnx, safetensors and huggingface_hub, and downloads the model.
"""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from onnx import TensorProto, helper, numpy_helper
from onnx.reference import ReferenceEvaluator
from safetensors.numpy import load_file

BLOCK = 32


def main() -> None:
    original = hf_hub_download("sentence-transformers/all-MiniLM-L6-v2", "model.safetensors")
    with tempfile.TemporaryDirectory() as folder:
        small = Path(folder) / "int4.safetensors"
        flags = ["--dtype", "int4", "--block-size", str(BLOCK), "-o", str(small)]
        subprocess.run(["riffle", "quantize", original, *flags], check=True)
        print(f"{Path(original).stat().st_size:,} bytes became {small.stat().st_size:,}")
        quantized = load_file(small)

    node = helper.make_node(
        "QuantizeLinear",
        ["x", "scale"],
        ["y"],
        axis=1,
        block_size=BLOCK,
        output_dtype=TensorProto.INT4,
    )
    matrices = {name: x for name, x in load_file(original).items() if f"{name}.scale" in quantized}
    for name, x in matrices.items():
        (codes,) = ReferenceEvaluator(node).run(None, {"x": x, "scale": quantized[f"{name}.scale"]})
        packed = np.frombuffer(numpy_helper.from_array(codes).raw_data, np.uint8)
        assert np.array_equal(quantized[name], packed), name
    total = sum(x.size for x in matrices.values())
    print(f"All {total:,} codes of {len(matrices)} matrices equal those of the ONNX reference.")


if __name__ == "__main__":
    main()
