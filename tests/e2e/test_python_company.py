"""The Python module among threads, signals, forks, event loops and other libraries."""

import asyncio
import concurrent.futures
import importlib.util
import inspect
import os
import stat
import subprocess
import sys
import time
from pathlib import Path

import pytest

import riffle
from support import Server, eventually, model, python_command, run_python
from support.model import assert_same, normal


def test_threads_share_a_client(r):
    def check(seed):
        x = normal(3 ** (seed % 14) + 5, seed)
        assert r.topk(x, 5).indices[0] == x.argmax()

    with concurrent.futures.ThreadPoolExecutor(16) as pool:
        list(pool.map(check, range(200)))


@pytest.mark.parametrize("length", [10, 1 << 24])
@pytest.mark.parametrize("transport", ["tcp", "unix"])
def test_ctrl_c_stops_a_call_and_the_client_goes_on(transport, length):
    with Server() as server:
        output = run_python(f"""
            import os, signal, threading
            from support import eventually, is_stopped
            r = riffle.connect({getattr(server, transport)!r})
            x = np.arange({length})
            r.topk(x, 1)
            os.kill({server.process.pid}, signal.SIGSTOP)
            assert eventually(lambda: is_stopped({server.process.pid}))
            # The timer can fire only because the call releases the GIL.
            threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
            try:
                r.topk(x, 1)
            except KeyboardInterrupt:
                os.kill({server.process.pid}, signal.SIGCONT)
                print(r.topk(x, 1).values[0])
        """)
    assert int(output) == length - 1


def test_a_client_that_has_made_no_call_works_after_fork():
    output = run_python("""
        import multiprocessing
        r = riffle.start("cpu")
        def work(n):
            return int(r.topk(np.arange(n), 1).values[0])
        with multiprocessing.get_context("fork").Pool(2) as pool:
            print(pool.map(work, [5, 1 << 20, 7]), work(3))
    """)
    assert output == "[4, 1048575, 6] 2\n"


def test_a_fork_after_a_call_raises_at_once_and_harms_nobody():
    output = run_python("""
        import os, sys
        r = riffle.start("cpu")
        t = r.put([1, 2])
        if os.fork() == 0:
            for call in (t.numpy, r.info, riffle.connect(r.address).info):
                try:
                    call()
                except riffle.Error as error:
                    print("spawn" in str(error), flush=True)
            del t
            r.close()
            sys.exit()
        print(os.wait()[1], t.numpy())
    """)
    assert output == "True\nTrue\nTrue\n0 [1 2]\n"


def test_arrays_in_shared_memory_are_private_after_a_fork():
    output = run_python("""
        import os
        r = riffle.start("cpu")
        ones, twos = (r.put(np.full(1 << 20, n)) for n in (1, 2))
        result, staged = ones.numpy(), r.empty(1 << 20)
        staged[:] = 1
        read, write = os.pipe()
        if os.fork() == 0:
            os.read(read, 1)
            print(result.max(), staged.max(), flush=True)
            staged[:] = 9
            os._exit(0)
        del result
        again = twos.numpy()
        staged[5] = 3
        os.write(write, b"!")
        os.wait()
        print(again.min(), *r.topk(staged, 2).values)
    """)
    assert output == "1 1.0\n2 3.0 1.0\n"


OTHER_LIBRARIES = {
    "grpc": "grpc.channel_ready_future(grpc.insecure_channel(address)).result(20)",
    "pyarrow.flight": "pyarrow.flight.connect('grpc://' + address).close()",
    "torch": "torch.ones(3).topk(1)",
}


@pytest.mark.parametrize("riffle_first", [True, False])
@pytest.mark.parametrize("library", OTHER_LIBRARIES)
def test_imports_in_either_order(server, library, riffle_first):
    if importlib.util.find_spec(library.split(".")[0]) is None:
        pytest.skip(f"{library} is not installed")
    ours = "import riffle; print(riffle.connect(address).topk(range(10**5), 1).values)"
    theirs = f"import {library}; {OTHER_LIBRARIES[library]}"
    lines = [f"address = {server.tcp!r}", *((ours, theirs) if riffle_first else (theirs, ours)) * 2]
    assert subprocess.check_output([sys.executable, "-c", "\n".join(lines)]) == b"[99999]\n" * 2


def test_python_exits_cleanly_while_daemon_threads_call(server):
    output = run_python(f"""
        import threading, time
        r = riffle.connect({server.tcp!r})
        def work(length):
            while True:
                r.topk(np.ones(length), 1)
        for length in (10, 10, 1 << 22):
            threading.Thread(target=work, args=(length,), daemon=True).start()
        time.sleep(0.3)
        print("done")
    """)
    assert output == "done\n"


def _is_running(folder):
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            if os.fsencode(folder) in path.read_bytes():
                return True
        except OSError:
            continue
    return False


def test_a_private_server_is_private_and_ends_with_its_client(monkeypatch):
    monkeypatch.delenv("RIFFLE_SERVER", raising=False)
    with riffle.connect() as r:
        folder = Path(r.address.removeprefix("unix:")).parent
        assert stat.S_IMODE(folder.stat().st_mode) == 0o700
        assert r.info().version == riffle.__version__
        assert _is_running(folder)
    assert not folder.exists()
    assert not _is_running(folder)
    with pytest.raises(riffle.Error, match="closed"):
        r.info()


def test_a_private_server_outlives_its_thread_but_not_its_killed_parent():
    source = """
        import concurrent.futures, time
        with concurrent.futures.ThreadPoolExecutor(1) as pool:
            r = pool.submit(riffle.start, "cpu").result()
        time.sleep(0.3)
        r.info()
        print(r.address, flush=True)
        time.sleep(60)
    """
    with subprocess.Popen(python_command(source), stdout=subprocess.PIPE, text=True) as parent:
        folder = Path(parent.stdout.readline().strip().removeprefix("unix:")).parent
        assert folder.name.startswith("riffle-")
        parent.kill()
    assert eventually(lambda: not folder.exists() and not _is_running(folder))


def test_connect_follows_the_environment_but_no_proxy(server, monkeypatch):
    monkeypatch.setenv("RIFFLE_SERVER", server.tcp)
    monkeypatch.setenv("http_proxy", f"http://{server.tcp}")
    assert run_python("r = riffle.connect(); r.info(); print(r.address)").strip() == server.tcp


def test_aio_has_every_method_of_the_blocking_client():
    def public(kind):
        return {name for name, _ in inspect.getmembers(kind) if not name.startswith("_")}

    assert public(riffle.aio.Client) == public(riffle.Client)


def test_aio_calls_run_side_by_side(server):
    inputs = [normal(10**power) for power in range(1, 7)]

    async def main():
        async with riffle.aio.connect(server.tcp) as r:
            p = r.plan()
            kept = await p.run(p.topk(inputs[2], 3).values, keep=True)
            assert_same(await r.get(kept), model.topk(inputs[2], 3)[0])
            return await asyncio.gather(*(r.topk(x, 3) for x in inputs))

    assert_same(asyncio.run(main()), tuple(model.topk(x, 3) for x in inputs))


def test_cancelling_a_task_cancels_its_call():
    async def main(server):
        async with riffle.aio.connect(server.tcp) as r:
            await r.info()
            server.freeze()
            with pytest.raises(asyncio.TimeoutError):
                await asyncio.wait_for(r.put(normal(1 << 20), name="late"), 0.2)
            await asyncio.sleep(0.5)
            server.thaw()
            time.sleep(0.5)
            return await r.list()

    with Server() as server:
        assert asyncio.run(main(server)) == []
