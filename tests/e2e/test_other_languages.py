"""The server with clients that know only the .proto files, or only its address."""

import base64
import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

from support import PREFIX, ROOT

TOPK = {
    "steps": [{"topk": {"x": {"input": 0}, "k": 2}}],
    "outputs": [{"value": {"step": 0}}, {"value": {"step": 0, "result": "indices"}}],
}


def test_a_generated_grpcio_client_streams_a_tensor(server):
    """It runs with only the generated code on its path."""
    output = subprocess.check_output(
        [sys.executable, ROOT / "examples" / "plain_grpc_client.py", server.tcp],
        env={**os.environ, "PYTHONPATH": str(PREFIX / "stubs")},
    )
    scores = np.random.default_rng(0).standard_normal(3_000_000, np.float32)
    assert json.loads(output) == np.argsort(-scores, kind="stable")[:5].tolist()


@pytest.fixture
def grpcurl(server):
    if shutil.which("grpcurl") is None:
        pytest.skip("grpcurl is not installed")

    def call(method, *messages):
        data = ["-d", "@"] if messages else []
        command = ["grpcurl", "-plaintext", *data, server.tcp, method]
        requests = "\n".join(map(json.dumps, messages))
        done = subprocess.run(command, input=requests, capture_output=True, text=True)
        return done.stdout + done.stderr

    return call


def test_grpcurl_finds_the_services(grpcurl):
    assert {"riffle.v1.RiffleService", "grpc.health.v1.Health"} <= set(grpcurl("list").split())
    assert json.loads(grpcurl("grpc.health.v1.Health/Check")) == {"status": "SERVING"}
    assert "NotFound" in grpcurl("grpc.health.v1.Health/Check", {"service": "other"})
    assert str(8 << 30) in json.loads(grpcurl("riffle.v1.RiffleService/Info")).values()


def test_grpcurl_sends_and_gets_plain_numbers(grpcurl):
    x = {"dtype": "DTYPE_FLOAT32", "shape": [4], "floats": {"values": [0.5, "NaN", 9, 4]}}
    request = {"plan": {"inputs": [x], **TOPK}, "as_numbers": True}
    values, indices = json.loads(grpcurl("riffle.v1.RiffleService/Run", request))["result"][
        "outputs"
    ]
    assert (values["floats"]["values"], indices["ints"]["values"]) == ([9, 4], ["2", "3"])


def test_grpcurl_streams_a_tensor(grpcurl):
    output = grpcurl(
        "riffle.v1.RiffleService/RunStream",
        {"plan": {"inputs": [{"dtype": "DTYPE_UINT8", "shape": [4]}], **TOPK}},
        {"chunk": {"offset": 2, "data": base64.b64encode(b"\x09\x04").decode()}},
        {"chunk": {"data": base64.b64encode(b"\x01\x07").decode()}},
        {"compute": {}},
    )
    assert base64.b64encode(b"\x09\x07").decode() in output
    assert "ERROR" not in output
