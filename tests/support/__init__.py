"""What the Python tests and the benchmark share: the programs, and a server to talk to."""

import contextlib
import http.client
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import textwrap
import time
from pathlib import Path

import riffle._native

# The build folder, or an unpacked bundle.
PREFIX = Path(riffle._native.__file__).parents[2]
BIN = PREFIX / "bin"
# The checkout, or the same bundle.
ROOT = Path(__file__).parents[2]
DEVICE = os.environ.get("RIFFLE_TEST_DEVICE", "cpu")


class Server:
    """A riffle-server on loopback and on a Unix socket. Keywords are its flags."""

    def __init__(self, device=DEVICE, **flags):
        self._folder = tempfile.mkdtemp(prefix="riffle-test-")
        flags = {"log_level": "error", **flags}
        self._has_metrics = "metrics_listen" in flags
        self._flags = [f"--{name.replace('_', '-')}={value}" for name, value in flags.items()]
        self._flags += [f"--device={device}"]
        self.socket_path = f"{self._folder}/socket"
        self.unix = f"unix:{self.socket_path}"
        self.tcp = "127.0.0.1:0"
        self.start()

    def start(self):
        """Starts it again, at the same addresses, after `kill`."""
        command = [BIN / "riffle-server", "--listen", self.tcp, "--listen", self.unix, *self._flags]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        line = self.process.stdout.readline()
        assert line.startswith("listening on "), "the server did not start"
        self.tcp = line.split()[-1]
        if self._has_metrics:
            self.process.stdout.readline()
            self._metrics_address = self.process.stdout.readline().split()[-1]

    def scrape(self):
        with contextlib.closing(http.client.HTTPConnection(self._metrics_address)) as connection:
            connection.request("GET", "/metrics")
            return connection.getresponse().read().decode()

    def metrics(self):
        lines = (line.split() for line in self.scrape().splitlines() if line.startswith("riffle_"))
        return {name: float(value) for name, value in lines}

    def freeze(self):
        """Waits for the stop: until then the server's threads can still answer a short call."""
        self.process.send_signal(signal.SIGSTOP)
        assert eventually(lambda: is_stopped(self.process.pid))

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.process.stdout.close()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.kill()
        shutil.rmtree(self._folder)


def peak_memory_mib(pid="self"):
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) / 1024


def is_stopped(pid):
    threads = Path(f"/proc/{pid}/task").iterdir()
    return all("State:\tT" in (thread / "status").read_text() for thread in threads)


def eventually(condition, seconds=20):
    """Whether the condition comes true in time."""
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.02)
    return True


def python_command(source):
    """Runs indented source in a fresh Python that has imported numpy as np, and riffle."""
    setup = f"import sys; sys.path.append({str(Path(__file__).parents[1])!r})\n"
    return [sys.executable, "-c", setup + "import numpy as np, riffle\n" + textwrap.dedent(source)]


def run_python(source):
    return subprocess.run(
        python_command(source), check=True, stdout=subprocess.PIPE, text=True
    ).stdout
