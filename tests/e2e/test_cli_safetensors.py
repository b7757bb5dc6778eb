"""The riffle command on safetensors files, checked with the safetensors package."""

import json
import struct
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

from support.cli import run
from support.model import assert_same, normal

pytestmark = pytest.mark.usefixtures("workplace")


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16, np.uint64, np.bool_])
def test_any_operation_reads_and_writes_them(r, dtype):
    x = (np.abs(normal((3, 7))) * 2).astype(dtype)
    save_file({"x": x, "other": np.int8([1])}, "in.safetensors")
    run("topk in.safetensors:x -k 2 -o out.safetensors")
    got = load_file("out.safetensors")
    assert_same((got["values"], got["indices"]), r.topk(x, 2))


def test_naming_a_tensor_keeps_the_files_others():
    save_file({"x": np.int8([3, 1, 2])}, "f.safetensors", {"author": "us"})
    run("sort f.safetensors -o f.safetensors:sorted --indices f.safetensors:order")
    got = {name: x.tolist() for name, x in load_file("f.safetensors").items()}
    assert got == {"x": [3, 1, 2], "sorted": [1, 2, 3], "order": [1, 2, 0]}
    assert safe_open("f.safetensors", "np").metadata() == {"author": "us"}
    assert 'name a tensor, as FILE:NAME; it has "order", "sorted", "x"' in run(
        "sort f.safetensors", 2
    )


def test_a_quantized_tensor_is_stored_as_the_manual_says(r):
    x = normal((3, 7))
    np.save("x.npy", x)
    run("quantize x.npy --dtype int4 --block-size 4 -o q.safetensors")
    q = r.quantize(x, "int4", block_size=4)
    got = load_file("q.safetensors")
    assert_same(
        (got["values"], got["values.scale"], got["values.zero_point"]),
        (q.packed, q.scale, q.zero_point),
    )
    facts = json.loads(safe_open("q.safetensors", "np").metadata()["values.quantization"])
    assert facts == {"dtype": "int4", "shape": [3, 7], "axis": 1, "block_size": 4}

    run("put q.safetensors --name q")
    run("elementwise mul @q -2 --dtype uint8 -o product.safetensors")
    run("rm q")
    run("dequantize product.safetensors -o product.npy")
    assert_same(np.load("product.npy"), r.dequantize(r.elementwise("mul", q, -2, dtype="uint8")))
    assert (
        json.loads(run("quantize x.npy --dtype int4 --block-size 4 --format json"))["codes"]
        == q.codes().tolist()
    )
    assert "write a .safetensors file" in run("quantize x.npy --dtype int4 -o q.npy", 2)


def test_a_checkpoint_has_its_matrices_quantized(r):
    tensors = {
        "w": normal((4, 6)).astype(np.float16),
        "bias": normal(6),
        "ids": np.eye(2, dtype=int),
    }
    save_file(tensors, "model.safetensors")
    run("quantize model.safetensors --dtype int8 --axis 0 -o small.safetensors")
    q = r.quantize(tensors["w"], "int8", axis=0)
    assert_same(load_file("small.safetensors")["w"], q.codes())
    run("dequantize small.safetensors -o back.safetensors")
    back = load_file("back.safetensors")
    assert back.keys() == tensors.keys()
    assert_same(
        (back["w"], back["bias"], back["ids"]), (r.dequantize(q), tensors["bias"], tensors["ids"])
    )


def file_of(header, data=b"\0" * 8):
    text = header if isinstance(header, bytes) else json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + data


ENTRY = {"dtype": "F32", "shape": [2], "data_offsets": [0, 8]}


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (b"abc", "too short"),
        (b"\xff" * 20, "is cut off, or no safetensors file"),
        (file_of(b"{nope"), "no JSON object"),
        (file_of(b"[" * 100_000 + b"]" * 100_000), "no JSON object"),
        (file_of({"x": ENTRY}, b"\0" * 7), "the file is cut off"),
        (file_of({"x": ENTRY, "y": ENTRY}), "overlap or leave a gap"),
        (file_of({"x": 5}), "shape is no list"),
        (file_of({"x": ENTRY | {"shape": [-2]}}), "shape is no list"),
        (file_of({"x": ENTRY | {"shape": [3]}}), "has 12 bytes, but 8 were given"),
        (file_of({"x": ENTRY | {"shape": [2**62, 4]}}), "overflows"),
        (file_of({"x": ENTRY | {"dtype": "F8_E4M3"}}), 'dtype "F8_E4M3" is not supported'),
        (file_of({"x": ENTRY | {"data_offsets": [8, 0]}}), "not a start and an end"),
        (file_of({"x": ENTRY, "__metadata__": {"x.quantization": "{"}}), "shape is no list"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_corrupt_file_is_explained(contents, message):
    Path("bad.safetensors").write_bytes(contents)
    assert message in run("sort bad.safetensors", 2)
