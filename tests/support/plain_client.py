"""grpcio and the code generated from the .proto files, with nothing of Riffle's own client."""

import importlib
import queue
import sys
import types

import grpc

from . import PREFIX

# The generated package is called riffle too; this finds it beside the real one.
sys.modules["riffle"].__path__.append(str(PREFIX / "stubs" / "riffle"))
pb = types.SimpleNamespace()
for name in ("tensor_pb2", "operations_pb2", "plan_pb2", "service_pb2", "service_pb2_grpc"):
    vars(pb).update(vars(importlib.import_module(f"riffle.v1.{name}")))


def connect(address):
    options = [("grpc.use_local_subchannel_pool", 1), ("grpc.enable_http_proxy", 0)]
    return pb.RiffleServiceStub(grpc.insecure_channel(address, options))


def echo_plan(size, **output):
    """Returns, or keeps, `size` streamed bytes."""
    inputs = [{"dtype": "DTYPE_UINT8", "shape": [size]}]
    return {"inputs": inputs, "outputs": [{"value": {"input": 0}, **output}]}


class Stream:
    """A streaming call, one message at a time."""

    def __init__(self, method, request_type, token=None):
        self._requests = queue.SimpleQueue()
        self._request_type = request_type
        metadata = token and [("authorization", f"Bearer {token}")]
        self.responses = method(iter(self._requests.get, None), timeout=60, metadata=metadata)

    def send(self, **message):
        self._requests.put(self._request_type(**message))

    def ask(self, **message):
        self.send(**message)
        return next(self.responses)

    def finish(self):
        self._requests.put(None)
        return list(self.responses)
