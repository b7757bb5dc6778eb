"""What an installed package must do. Prints each file that it and its server have mapped."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np

import riffle

scores = np.random.default_rng(0).random(1 << 20)
best = np.argsort(-scores, kind="stable")[:10].tolist()
with riffle.start("cpu") as r:
    assert r.topk(scores, 10).indices.tolist() == best
    (server,) = Path(f"/proc/self/task/{os.getpid()}/children").read_text().split()
    for process in ("self", server):
        maps = Path(f"/proc/{process}/maps").read_text().splitlines()
        print(*{line.split()[5] for line in maps if " r-xp " in line and " /" in line}, sep="\n")

scripts = Path(sys.executable).parent
np.save("scores.npy", scores)
command = [scripts / "riffle", "topk", "scores.npy", "-k", "10", "--format", "json"]
assert json.loads(subprocess.check_output(command))["indices"] == best
version = subprocess.check_output([scripts / "riffle-server", "--version"], text=True)
assert version.strip() == riffle.__version__

package = Path(riffle.__file__).parent
for name in ("py.typed", "_native.pyi", "dask/__init__.py", "proto/riffle/v1/service.proto"):
    assert (package / name).is_file()
assert "lowest index" in riffle.Client.topk.__doc__
