"""A link that is cut, between network namespaces of the test's own."""

import contextlib
import os
import shutil
import subprocess

import pytest

from support import BIN, python_command

SERVER, CLIENT = (f"riffle-{side}-{os.getpid()}" for side in ("server", "client"))


def ip(line):
    subprocess.run(["ip", *line.split()], check=True, capture_output=True)


@pytest.fixture
def namespaces():
    with contextlib.ExitStack() as stack:
        if shutil.which("ip") is None:
            pytest.skip("iproute2 is not installed")
        try:
            for name in (SERVER, CLIENT):
                ip(f"netns add {name}")
                stack.callback(ip, f"netns del {name}")
            ip(f"-n {SERVER} link add wire type veth peer name wire netns {CLIENT}")
        except subprocess.CalledProcessError:
            pytest.skip("this user cannot make network namespaces")
        for host, name in enumerate((SERVER, CLIENT), 1):
            ip(f"-n {name} address add 10.0.0.{host}/24 dev wire")
            ip(f"-n {name} link set wire up")
        yield


def test_a_cut_link_frees_the_memory_and_the_call_ends_well_once_it_is_back(namespaces, tmp_path):
    flags = ["--listen=10.0.0.1:7433", f"--listen=unix:{tmp_path}/socket", "--stall-timeout=1"]
    command = ["ip", "netns", "exec", SERVER, BIN / "riffle-server", "--insecure", *flags]
    source = f"""
        import os, threading
        from support import eventually
        nearby = riffle.connect("unix:{tmp_path}/socket")
        cut, freed = [], []

        def mend():
            freed.append(eventually(lambda: nearby.info().memory_used == 0, 40))
            os.system("ip link set wire up")

        def sever(progress):
            if not cut:
                os.system("ip link set wire down")
                cut.append(nearby.info().memory_used)
                threading.Thread(target=mend).start()

        x = np.arange(1 << 25)
        r = riffle.connect("10.0.0.1:7433", timeout=90).with_progress(sever)
        assert r.topk(x, 1).indices == [len(x) - 1]
        assert cut[0] >= x.nbytes and freed == [True]

        # A token does not leave the host in the clear unless that is asked for.
        assert riffle.connect("10.0.0.1:7433", token="t" * 16, tls=False).sort([1]) == [1]
        try:
            riffle.connect("10.0.0.1:7433", token="t" * 16).sort([1])
        except riffle.Unavailable:
            print("refused")
    """
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
        try:
            assert server.stdout.readline()
            client = ["ip", "netns", "exec", CLIENT, *python_command(source)]
            assert subprocess.check_output(client) == b"refused\n"
        finally:
            server.kill()
