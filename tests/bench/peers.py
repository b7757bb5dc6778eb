"""The services that a team would write instead: PyTorch behind grpcio, and behind Arrow Flight.

Run as a module, it serves both on loopback and prints their ports.
"""

import concurrent.futures
import contextlib
import subprocess
import sys
import warnings

import grpc
import numpy as np
import pyarrow as pa
from pyarrow import flight

K = 100
_UNLIMITED = [("grpc.max_receive_message_length", -1), ("grpc.enable_http_proxy", 0)]
_BATCH_ROWS = 1 << 18


class Peers:
    def __init__(self, grpc_port, flight_port):
        channel = grpc.insecure_channel(f"127.0.0.1:{grpc_port}", _UNLIMITED)
        self._grpc_topk = channel.unary_unary("/peer/topk")
        own_connection = [("grpc.use_local_subchannel_pool", 1), ("grpc.enable_http_proxy", 0)]
        location = f"grpc://127.0.0.1:{flight_port}"
        self._flights = [flight.connect(location, generic_options=own_connection) for _ in range(8)]
        self._threads = concurrent.futures.ThreadPoolExecutor(len(self._flights))

    def grpcio_topk(self, x):
        return np.frombuffer(self._grpc_topk(x.tobytes()), np.float32, count=K)

    def flight_topk(self, x):
        table = pa.table({"x": x})
        writer, reader = self._flights[0].do_exchange(flight.FlightDescriptor.for_command("topk"))
        with writer:
            writer.begin(table.schema)
            writer.write_table(table, _BATCH_ROWS)
            writer.done_writing()
            return reader.read_all()["values"].to_numpy()

    def flight_put(self, x, streams):
        """The server discards the data."""

        def put(connection, part):
            table = pa.table({"x": part})
            writer, _ = connection.do_put(flight.FlightDescriptor.for_path("x"), table.schema)
            with writer:
                writer.write_table(table, _BATCH_ROWS)

        list(self._threads.map(put, self._flights, np.array_split(x, streams)))


@contextlib.contextmanager
def running():
    command = [sys.executable, "-m", __name__]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            yield Peers(*map(int, process.stdout.readline().split()))
        finally:
            process.kill()


def _serve():
    import torch

    warnings.simplefilter("ignore")  # PyTorch warns of read-only buffers.

    def topk(parts):
        best = torch.cat([torch.from_numpy(part).cuda() for part in parts]).topk(K)
        return {"values": best.values.cpu().numpy(), "indices": best.indices.cpu().numpy()}

    def grpc_topk(request, context):
        return b"".join(a.tobytes() for a in topk([np.frombuffer(request, np.float32)]).values())

    class FlightServer(flight.FlightServerBase):
        def do_put(self, context, descriptor, reader, writer):
            for _ in reader:
                pass

        def do_exchange(self, context, descriptor, reader, writer):
            table = pa.table(topk(chunk.data["x"].to_numpy() for chunk in reader))
            writer.begin(table.schema)
            writer.write_table(table)

    handlers = {"topk": grpc.unary_unary_rpc_method_handler(grpc_topk)}
    server = grpc.server(
        concurrent.futures.ThreadPoolExecutor(8),
        [grpc.method_handlers_generic_handler("peer", handlers)],
        options=_UNLIMITED,
    )
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    flight_server = FlightServer("grpc://127.0.0.1:0")
    print(port, flight_server.port, flush=True)
    sys.stdin.read()


if __name__ == "__main__":
    _serve()
