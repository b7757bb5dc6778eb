"""A GPU that fails for good."""

import os

import pytest

import riffle
from support import DEVICE, PREFIX, Server, eventually
from support.cli import run
from support.plain_client import Stream, connect, echo_plan, pb


@pytest.mark.skipif(DEVICE == "cpu", reason="it needs a GPU")
def test_an_illegal_address_ends_in_not_serving_and_exit(tmp_path, monkeypatch):
    os.mkfifo(tmp_path / "fifo")
    with monkeypatch.context() as patch:
        patch.setenv("RIFFLE_FAULT_FIFO", str(tmp_path / "fifo"))
        patch.setenv("LD_PRELOAD", str(PREFIX / "lib" / "libillegal_address.so"))
        server = Server(cpu_below=0, metrics_listen="127.0.0.1:0")
    with server:
        r = riffle.connect(server.tcp, timeout=2)
        assert r.sort([2, 1]).tolist() == [1, 2]
        # An open call keeps the server there long enough to be asked.
        stub = connect(server.tcp)
        lingering = Stream(stub.RunStream, pb.RunStreamRequest)
        lingering.ask(plan=echo_plan(8))
        assert (tmp_path / "fifo").read_text() == "cudaErrorIllegalAddress"
        with pytest.raises(riffle.Unavailable):
            r.sort([2, 1])
        assert eventually(lambda: server.metrics()["riffle_serving"] == 0)
        run(f"health --server {server.tcp}", status=1)
        lingering.responses.cancel()
        assert server.process.wait(20) == 1
