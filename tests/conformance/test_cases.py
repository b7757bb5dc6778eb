"""Other projects' test cases, from $RIFFLE_CASES or ../shared/cases when they are there."""

import json
import os
from pathlib import Path

import numpy as np
import pytest

from riffle import Quantized
from support.model import assert_same

FOLDER = Path(os.environ.get("RIFFLE_CASES") or Path(__file__).parents[3] / "shared" / "cases")
INDEX = FOLDER / "index.json"
OPERATIONS = ("topk", "sort", "argsort", "sort_by_key", "unique", "quantize", "dequantize")
CASES = json.loads(INDEX.read_text()) if INDEX.exists() else []


def run(r, operation, inputs, arguments):
    if not operation.endswith("quantize"):
        return getattr(r, operation)(*inputs, **arguments)
    x, scale, zero_point = inputs
    if operation == "quantize":
        return r.quantize(x, scale=scale, zero_point=zero_point, **arguments).codes()
    return r.dequantize(Quantized.from_codes(x, scale=scale, zero_point=zero_point, **arguments))


@pytest.mark.skipif(not CASES, reason=f"{INDEX} is absent")
@pytest.mark.parametrize("operation", OPERATIONS)
def test_outside_cases(r, operation):
    cases = [case for case in CASES if case["op"] == operation]
    assert cases
    for case in cases:
        print(case["name"])
        arrays = np.load(FOLDER / f"{case['name']}.npz")
        inputs = [arrays[f"in{i}"] for i in range(len(case["inputs"]))]
        want = tuple(arrays[f"out{i}"] for i in range(len(case["outputs"])))
        got = run(r, operation, inputs, case["args"])
        assert_same(got[: len(want)] if isinstance(got, tuple) else (got,), want)
