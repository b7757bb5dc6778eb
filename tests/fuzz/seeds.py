"""Writes the fuzzer's first inputs into a folder."""

import io
import itertools
import json
import sys
from pathlib import Path

import numpy as np
import safetensors.numpy

TEXTS = (
    'a,b\n1,"x\ny"\n-2.5e3,NA\n\n,z\n18446744073709551615,"""q"""\n',
    "\ufeffa;b\r\n1.234,5;$5\r\n0,25;3/1/2024\r\n(7);5 kg\r\n",
    "a\tb\n2024-03-01T10:00:00.25+01:00\t1\n2024-03-02 09:05Z\t2\n31.12.2024\t1 Mar 2024\n",
    "title\na|b\npear|1\napple pie with a long name|2\napple pie with a longer name|3\n",
    "a\n-2\n18446744073709551615\n",
    "1,234\n007\ninf\n",
)


def seeds():
    for array in (np.arange(6, dtype=">i2").reshape(2, 3).T, np.zeros(1, "M8[ns]")):
        file = io.BytesIO()
        np.save(file, array)
        yield b"\0" + file.getvalue()
    parts = {
        "x": np.uint8([1, 2, 3]),
        "x.scale": np.float32([1, 2]),
        "x.zero_point": np.int8([0, 1]),
    }
    facts = json.dumps({"dtype": "int4", "shape": [2, 3], "axis": 0})
    yield b"\1" + safetensors.numpy.save(parts | {"y": np.eye(2)}, {"x.quantization": facts})
    for text, name, role, kind in itertools.product(TEXTS, (0, 1), (0, 1), (0, 2, 4)):
        yield b"\2" + text.encode() + bytes([0, 0, 0, 0, 16, kind, role, name])


for number, seed in enumerate(seeds()):
    Path(sys.argv[1], f"seed-{number}").write_bytes(seed)
