"""Top-k of a streamed tensor, with only grpcio and code generated from the .proto files.

    protoc -I proto --python_out=. --grpc_out=. \
        --plugin=protoc-gen-grpc=$(which grpc_python_plugin) proto/riffle/v1/*.proto
    python plain_grpc_client.py 127.0.0.1:7433
"""

import sys
from collections.abc import Iterator
from typing import Any

import grpc
import numpy as np

from riffle.v1.service_pb2 import RunStreamRequest
from riffle.v1.service_pb2_grpc import RiffleServiceStub

CHUNK_BYTES = 1 << 20

scores = np.random.default_rng(0).standard_normal(3_000_000, np.float32)


def requests() -> Iterator[Any]:
    yield RunStreamRequest(
        plan={
            "inputs": [{"dtype": "DTYPE_FLOAT32", "shape": scores.shape}],
            "steps": [{"topk": {"x": {"input": 0}, "k": 5}}],
            "outputs": [{"value": {"step": 0, "result": "indices"}}],
        }
    )
    data = scores.tobytes()
    for offset in range(0, len(data), CHUNK_BYTES):
        yield RunStreamRequest(
            chunk={"offset": offset, "data": data[offset : offset + CHUNK_BYTES]}
        )
    yield RunStreamRequest(compute={})


with grpc.insecure_channel(sys.argv[1]) as channel:
    # With no joined connections, an output's chunks come in order.
    responses = RiffleServiceStub(channel).RunStream(requests())
    indices = b"".join(response.chunk.data for response in responses)
print(np.frombuffer(indices, np.int64).tolist())
