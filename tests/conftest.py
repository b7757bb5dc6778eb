import hypothesis
import pytest

import riffle
from support import Server

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(scope="session")
def server():
    with Server(cpu_below=0, memory_limit="8GiB") as running:
        yield running


@pytest.fixture(scope="module", params=["tcp", "unix"])
def r(request, server):
    with riffle.connect(getattr(server, request.param)) as client:
        yield client


@pytest.fixture
def workplace(tmp_path, monkeypatch, server):
    """An empty folder in which the riffle command finds the server."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("RIFFLE_SERVER", server.unix)
