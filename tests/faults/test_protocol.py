"""Clients that break the protocol get an error that names the cause, and leave nothing behind."""

import contextlib
import fcntl
import os
import socket
import threading

import grpc
import numpy as np
import pytest

from support import Server, eventually, plain_client
from support.plain_client import Stream, echo_plan, pb

MIB = 1 << 20


@pytest.fixture(scope="module")
def own_server():
    with Server(memory_limit="256MiB", cpu_below=0, stall_timeout=2) as running:
        yield running


@pytest.fixture
def stub(own_server):
    stub = plain_client.connect(own_server.tcp)
    yield stub
    assert eventually(lambda: stub.Info(pb.InfoRequest()).memory_used == 0)


@contextlib.contextmanager
def fails(cause, code=grpc.StatusCode.INVALID_ARGUMENT):
    with pytest.raises(grpc.RpcError) as raised:
        yield
    assert (raised.value.code(), cause in raised.value.details()) == (code, True), raised.value


def admitted(stub, plan):
    stream = Stream(stub.RunStream, pb.RunStreamRequest)
    return stream, stream.ask(plan=plan).admitted.call_id


def returned_bytes(responses):
    return b"".join(response.chunk.data for response in responses)


def tensor(dtype="UINT8", shape=(1,), **contents):
    return {"dtype": f"DTYPE_{dtype}", "shape": shape, **contents}


def plan_of(x=None, steps=(), value=None, **output):
    outputs = [{"value": value or {"input": 0}, **output}]
    return {"inputs": [x or tensor(data=b"x")], "steps": steps, "outputs": outputs}


TOPK = {"topk": {"x": {"input": 0}, "k": 1}}


@pytest.mark.parametrize(
    ("plan", "cause"),
    [
        ({}, "no outputs"),
        (plan_of({"shape": [1], "data": b"x"}), "input 0: dtype is 0"),
        (plan_of({"dtype": 99}), "dtype is 99"),
        (plan_of(tensor("FLOAT32", [3], data=b"xy")), "has 12 bytes, but 2 were given"),
        (plan_of(tensor(shape=[2**32, 2**32])), "overflows"),
        (plan_of(tensor(shape=[0, 2**62, 4])), "overflows"),
        (plan_of(tensor(shape=[-1])), "negative"),
        (plan_of(tensor(shape=[5])), "bytes 0 to 5 of 5 are missing"),
        (plan_of(tensor("DATETIME64", [0], time_unit="\033[2J")), r'time_unit is "\x1b[2J"'),
        (plan_of(tensor(uints={"values": [256]})), "256, out of range for uint8"),
        (plan_of(tensor("FLOAT32", floats={"values": [1e300]})), "out of range for float32"),
        (plan_of(tensor(uints={"values": [1, 2]})), "calls for 1 numbers, but 2"),
        (plan_of(tensor(floats={"values": [1]})), 'in the field "uints"'),
        (plan_of(value={"input": 1}), "input 1 does not exist"),
        (plan_of(steps=[{}]), "step 0: it has no operation"),
        (plan_of(steps=[{"topk": {"x": {"step": 0}}}]), "no earlier step"),
        (plan_of(steps=[TOPK], value={"step": 0, "result": "counts"}), 'no result "counts"'),
        (plan_of(steps=[TOPK], value={"step": 0, "result": "offsets"}), 'gives no "offsets"'),
        (plan_of(steps=[TOPK] * 1025), "1025 steps; the limit is 1024"),
        (plan_of(keep={"handle": b"short"}), "a handle has 5 bytes"),
        (plan_of(keep={"name": "a\nb"}), "no control characters"),
    ],
)
def test_a_bad_plan(stub, plan, cause):
    with fails(cause):
        stub.Run(pb.RunRequest(plan=plan))


def test_numbers_come_back_as_numbers(stub):
    x = tensor("INT8", [3], ints={"values": [-128, 0, 127]})
    (output,) = stub.Run(pb.RunRequest(plan=plan_of(x), as_numbers=True)).result.outputs
    assert output == pb.Tensor(**x)


def test_what_is_too_large_is_refused_before_any_data(stub):
    with fails("use RunStream", grpc.StatusCode.OUT_OF_RANGE):
        stub.Run(pb.RunRequest(plan=echo_plan(4 * MIB)))
    with fails("needs 1 TiB", grpc.StatusCode.RESOURCE_EXHAUSTED):
        admitted(stub, echo_plan(1 << 40))


def chunk(offset, size, tensor=0):
    return {"chunk": {"tensor": tensor, "offset": offset, "data": bytes(size)}}


@pytest.mark.parametrize(
    ("messages", "cause"),
    [
        ([chunk(0, 4), chunk(6, 4), {"compute": {}}], "bytes 4 to 6 of 10 are missing"),
        ([chunk(0, 5), chunk(0, 5)], "repeats or overlaps"),
        ([chunk(4, 6), chunk(0, 5)], "repeats or overlaps"),
        ([chunk(8, 3)], "out of range"),
        ([chunk(2**64 - 1, 2)], "out of range"),
        ([chunk(0, 1, tensor=1)], "for input 1"),
        ([chunk(0, 10)], "where `compute` was due"),
        ([{"plan": {}}], "where `compute` was due"),
        ([{"shared_chunk": {"segment": b"guess", "size": 10}}], "not attached"),
    ],
)
def test_bad_chunks_keep_nothing(stub, messages, cause):
    stream, _ = admitted(stub, echo_plan(10, keep={"name": "x"}))
    for message in messages:
        stream.send(**message)
    with fails(cause):
        stream.finish()
    assert not stub.List(pb.ListRequest()).tensors


def test_a_resident_tensor_cannot_be_written(stub):
    stub.Run(pb.RunRequest(plan=plan_of(keep={"name": "x"})))
    stream, _ = admitted(stub, plan_of({"resident": {"name": "x"}}))
    with fails("out of range"):
        stream.ask(**chunk(0, 1))
    assert stub.Release(pb.ReleaseRequest(tensors=[{"name": "x"}])).released == 1


def test_a_join_carries_chunks_only_for_a_live_call_in_the_right_phase(stub):
    def join(call_id, download=False):
        stream = Stream(stub.Join, pb.JoinRequest)
        assert stream.ask(ticket={"call_id": call_id, "download": download}).HasField("joined")
        return stream

    stream, call_id = admitted(stub, echo_plan(4))
    with fails("no such call", grpc.StatusCode.NOT_FOUND):
        join(b"guess")
    with fails("before `compute`"):
        join(call_id, download=True).finish()
    joined, late = join(call_id), join(call_id)
    joined.send(chunk={"offset": 2, "data": b"cd"})
    joined.finish()
    stream.send(chunk={"data": b"ab"})
    stream.send(compute={})
    assert returned_bytes(stream.finish()) == b"abcd"
    with fails("after `compute`"):
        late.ask(**chunk(0, 1))


def test_joins_leave_cores_for_a_run_of_tiny_calls():
    with Server(device="cpu") as server:
        stub = plain_client.connect(server.tcp)
        call, call_id = admitted(stub, echo_plan(4))
        joins = []

        def join_among_tiny_calls():
            for _ in range(200):
                stub.Run(pb.RunRequest(plan=plan_of()))
            joins.append(Stream(stub.Join, pb.JoinRequest))
            joins[-1].ask(ticket={"call_id": call_id})

        with fails("keeping its cores", grpc.StatusCode.RESOURCE_EXHAUSTED):
            for _ in range(os.cpu_count()):
                join_among_tiny_calls()
        call.send(**chunk(0, 4))
        call.send(compute={})
        assert returned_bytes(call.finish()) == bytes(4)


def test_a_stalled_upload_is_cancelled(stub):
    stream, _ = admitted(stub, echo_plan(100 * MIB))
    with fails("", grpc.StatusCode.CANCELLED):
        stream.ask(**chunk(0, MIB))


class Segment(contextlib.ExitStack):
    """A memfd handed to the server."""

    def __init__(self, server, size, seals=fcntl.F_SEAL_SHRINK):
        super().__init__()
        self.fd = os.memfd_create("test", os.MFD_ALLOW_SEALING)
        self.callback(os.close, self.fd)
        os.ftruncate(self.fd, size)
        fcntl.fcntl(self.fd, fcntl.F_ADD_SEALS, seals)
        connection = self.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET))
        connection.connect(server.socket_path + ".shm")
        socket.send_fds(connection, [b"!"], [self.fd])
        self.reply = connection.recv(256)

    def range(self, size, offset=0):
        return {"segment": self.reply[1:], "segment_offset": offset, "size": size}


def test_a_segment_that_could_shrink_is_refused(own_server):
    with Segment(own_server, 4096, seals=0) as unsealed, Segment(own_server, 0) as empty:
        assert unsealed.reply == b"-a segment must be sealed with F_SEAL_SHRINK"
        assert empty.reply == b"-the segment is empty"


@pytest.mark.parametrize(("size", "offset"), [(4097, 0), (2, 4095), (2, 2**64 - 1), (2**64 - 1, 2)])
def test_a_range_beyond_its_segment_is_refused(own_server, stub, size, offset):
    with Segment(own_server, 4096) as segment, fails("does not fit its segment of 4096 bytes"):
        admitted(stub, echo_plan(8192))[0].ask(shared_chunk=segment.range(size, offset))


def test_an_output_is_not_delivered_into_too_little_memory(own_server, stub):
    with Segment(own_server, 4096) as segment:
        stream, _ = admitted(stub, echo_plan(100))
        stream.send(**chunk(0, 100))
        stream.ask(compute={"hold_outputs_over": 99})
        with fails("has 100 bytes, but 99 were given"):
            stream.ask(deliver={"outputs": [segment.range(99)]})


def test_a_call_through_shared_memory_needs_one_round_trip(own_server, stub):
    with Segment(own_server, 4096) as segment:
        os.pwrite(segment.fd, b"abcd", 7)
        stream = Stream(stub.RunStream, pb.RunStreamRequest)
        stream.send(plan=echo_plan(4))
        stream.send(compute={"inputs": [segment.range(4, 7)], "hold_outputs_over": 4})
        assert returned_bytes(stream.finish()) == b"abcd"
        with fails("does not fit its segment"):
            admitted(stub, echo_plan(4))[0].ask(compute={"inputs": [segment.range(4, 4093)]})


def test_a_segment_goes_with_its_connection(own_server, stub):
    with Segment(own_server, 4096) as segment:
        assert segment.reply.startswith(b"+")

    def is_refused():
        stream, _ = admitted(stub, echo_plan(1))
        try:
            stream.ask(shared_chunk=segment.range(1))
            stream.responses.cancel()
        except grpc.RpcError as error:
            return "not attached" in error.details()
        return False

    assert eventually(is_refused)


def test_indices_that_are_rewritten_mid_call_are_checked_as_they_were_read(own_server, stub):
    count = 1 << 16
    plan = {
        "inputs": [tensor("INT64", [count]), tensor(shape=[2], data=b"ab")],
        "steps": [{"take": {"x": {"input": 1}, "indices": {"input": 0}}}],
        "outputs": [{"value": {"step": 0}}],
    }
    good, bad = (np.full(count, index).tobytes() for index in (1, 1 << 40))
    stop = threading.Event()
    with Segment(own_server, len(good)) as segment:

        def flip():
            while not stop.is_set():
                os.pwrite(segment.fd, bad, 0)
                os.pwrite(segment.fd, good, 0)

        def take():
            stream, _ = admitted(stub, plan)
            stream.ask(shared_chunk=segment.range(len(good)))
            stream.send(compute={})
            try:
                return set(returned_bytes(stream.finish())) <= set(b"ab")
            except grpc.RpcError as error:
                return "out of range for an axis of length 2" in error.details()

        flipper = threading.Thread(target=flip)
        flipper.start()
        outcomes = [take() for _ in range(50)]
        stop.set()
        flipper.join()
    assert all(outcomes)
