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
