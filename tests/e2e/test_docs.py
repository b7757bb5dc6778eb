"""The manual's examples run as they are written."""

import os
import re
import shutil
import socket
import subprocess
import sys

import numpy as np
import pytest

import riffle
from support import BIN, ROOT


def blocks(page, language):
    found = re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    assert found
    return found


@pytest.mark.parametrize(
    "page", ["../README", "operations", "python", "sampling", "quantized", "tables"]
)
def test_python_examples(page, tmp_path, monkeypatch):
    if page == "tables":
        pytest.importorskip("pyarrow")
    monkeypatch.chdir(tmp_path)
    with riffle.start("cpu") as r:
        for block in blocks(f"docs/{page}.md", "python"):
            exec(block, {"np": np, "riffle": riffle, "r": r})


def shell(script, server, folder):
    environment = {"PATH": f"{BIN}:{os.environ['PATH']}", "RIFFLE_SERVER": server.tcp}
    script = script.replace("127.0.0.1:7433", server.tcp)
    return subprocess.check_output(["bash", "-ec", script], cwd=folder, env=environment, text=True)


def test_command_line_examples(server, tmp_path):
    np.save(tmp_path / "scores.npy", np.arange(20))
    assert '"indices":[19,18,17,16,15]' in shell(blocks("docs/cli.md", "sh")[0], server, tmp_path)


def test_table_example(server, tmp_path):
    output = shell(blocks("docs/tables.md", "sh")[0], server, tmp_path)
    assert output.startswith("region;product;revenue\neast;ink;25\nwest;cap;30\n")


@pytest.mark.skipif(shutil.which("grpcurl") is None, reason="grpcurl is not installed")
def test_protocol_example(server, tmp_path):
    assert '"values":[9,4]' in "".join(
        shell(blocks("docs/protocol.md", "sh")[0], server, tmp_path).split()
    )


def test_dask_example(server):
    pytest.importorskip("dask.array")
    (block,) = blocks("docs/dask.md", "python")
    exec(re.sub(r"gpu-\d:7433", server.tcp, block), {})


@pytest.mark.usefixtures("workplace")
def test_pool_recipe():
    script = ROOT / "examples" / "worker_pool.py"
    assert subprocess.check_output([sys.executable, script]) == b"100000\n"


@pytest.mark.usefixtures("workplace")
def test_asyncio_recipe():
    command = [sys.executable, ROOT / "examples" / "asyncio_service.py"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as service:
        try:
            port = int(service.stdout.readline().split()[1])
            with socket.create_connection(("127.0.0.1", port)) as caller, caller.makefile() as said:
                caller.sendall(b"1 2\n5 9 1 7\n")
                assert said.readline().startswith("error: topk: k is 3")
                assert said.readline() == "1 3 0\n"
        finally:
            service.kill()


def test_cpp_example():
    assert subprocess.check_output([BIN / "riffle-example"]) == b"104\n102\n"


@pytest.mark.skipif(shutil.which("apt-cache") is None, reason="there is no package index")
def test_demo():
    output = subprocess.check_output([sys.executable, ROOT / "examples" / "largest_packages.py"])
    assert b"Equal to a stable NumPy sort. Ran on " in output
