"""Running the riffle command."""

import contextlib
import os
import pty
import subprocess

from . import BIN


def run(line, status=0, **options):
    done = subprocess.run([BIN / "riffle", *line.split()], capture_output=True, **options)
    assert done.returncode == status, done.stderr
    return (done.stderr if status else done.stdout).decode()


def on_a_terminal(line):
    ours, theirs = pty.openpty()
    with subprocess.Popen([BIN / "riffle", *line.split()], stdout=theirs, stderr=theirs):
        os.close(theirs)
        shown = b""
        with contextlib.suppress(OSError):
            while data := os.read(ours, 4096):
                shown += data
    os.close(ours)
    return shown.decode().replace("\r\n", "\n")
