"""Each way to install Riffle runs the main job, outside the checkout and with no build tree."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support import BIN, PREFIX, ROOT

pytestmark = pytest.mark.timeout(1500)

VERSION = (ROOT / "VERSION").read_text().strip()
BARE = {"PATH": "/usr/bin:/bin"}
# The libraries of any Linux that has Python.
COMMON = re.compile(r"/(ld-linux.*|lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+|z|expat|ffi))\.so")


def run(*command, **options):
    return subprocess.check_output(command, text=True, **options)


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONPATH")
    monkeypatch.setenv("CXX", "c++")  # As the checkout was built, for ccache's sake.


@pytest.fixture
def repository(tmp_path):
    """A repository of the files as they are now, committed or not."""
    folder = tmp_path / "repository"
    run("git", "init", "-q", folder)
    git = ["git", f"--git-dir={folder}/.git", "-c", "user.name=test", "-c", "user.email=test"]
    run(*git, f"--work-tree={ROOT}", "add", ROOT)
    run(*git, f"--work-tree={ROOT}", "commit", "-qm", "Everything")
    run("git", "-C", folder, "reset", "-q", "--hard")
    return folder


def pip_install(requirement):
    run(sys.executable, "-m", "venv", "env")
    run("env/bin/pip", "install", "-q", requirement)
    assert f"Version: {VERSION}\n" in run("env/bin/pip", "show", "riffle")


def mapped_by_the_main_job():
    job = Path(__file__).with_name("main_job.py")
    return run(Path.cwd() / "env/bin/python", job, env=BARE).split()


def test_pip_from_a_git_url(repository):
    pip_install(f"git+file://{repository}")
    shutil.rmtree(repository)
    assert not [path for path in mapped_by_the_main_job() if path.startswith(str(ROOT))]


def test_a_wheel_brings_its_libraries(tmp_path):
    run(ROOT / "run", "wheel", tmp_path)
    pip_install(*tmp_path.glob("riffle-*manylinux*.whl"))
    outside = [path for path in mapped_by_the_main_job() if not path.startswith(str(tmp_path))]
    imports = "import json, numpy.random; print(open('/proc/self/maps').read())"
    pythons_own = run("env/bin/python", "-c", imports)
    assert [path for path in outside if not COMMON.search(path) and path not in pythons_own] == []


def assert_a_separate_project_works(prefix, servers_folder):
    """No nvcc is on its PATH."""
    shutil.copytree(ROOT / "examples", "project")
    cmake = shutil.which("cmake")
    run(
        cmake,
        "-G",
        "Ninja",
        "-B",
        "project/build",
        "project",
        f"-Driffle_ROOT={prefix}",
        env=BARE | {"CC": shutil.which("cc"), "CXX": shutil.which("c++")},
    )
    commands = run(cmake, "--build", "project/build", "--verbose", env=BARE)
    assert str(ROOT) not in commands.replace(str(PREFIX / "tools"), "")
    assert "cuda" not in commands
    assert run("project/build/topk", env={"PATH": str(servers_folder)}) == "104\n102\n"


def assert_the_command_line_works(prefix, **environment):
    answer = run(prefix / "bin/riffle", "topk", "-", "-k1", input="3\n9\n4\n", env=environment)
    assert answer.split()[-1] == "9,1"


def test_a_client_only_build(repository, tmp_path, server):
    run("cmake", "--preset", "client", cwd=repository)
    cache = (repository / "build-client/CMakeCache.txt").read_text()
    assert not re.search("CMAKE_CUDA|hwy|TBB|spdlog|prometheus", cache)
    run("cmake", "--build", "--preset", "client", cwd=repository)
    prefix = tmp_path / "prefix"
    run("cmake", "--install", repository / "build-client", "--prefix", prefix)
    shutil.rmtree(repository)
    assert os.listdir(prefix / "bin") == ["riffle"]
    assert_the_command_line_works(prefix, RIFFLE_SERVER=server.tcp)
    assert_a_separate_project_works(prefix, BIN)


def test_what_is_shipped_runs_on_an_older_cpp_library():
    for binary in (BIN / "riffle", BIN / "riffle-server", *PREFIX.glob("python/riffle/*.so")):
        assert "GLIBCXX" not in run("readelf", "--version-info", binary)


def test_cmake_install_and_the_proto_files(tmp_path):
    run("cmake", "--install", PREFIX, "--prefix", tmp_path)
    assert_the_command_line_works(tmp_path)
    run("protoc", "-Iinclude", "--python_out=.", "riffle/v1/service.proto")
    assert "RiffleService" in Path("riffle/v1/service_pb2.py").read_text()


@pytest.mark.skipif(shutil.which("dpkg-deb") is None, reason="this is not Debian or Ubuntu")
def test_debian_packages(tmp_path):
    run(ROOT / "run", "deb", tmp_path)
    (programs,) = tmp_path.glob(f"riffle_{VERSION}_*.deb")
    (library,) = tmp_path.glob(f"libriffle-dev_{VERSION}_*.deb")
    assert "libgrpc++" in run("dpkg-deb", "--field", programs, "Depends")
    for package in (programs, library):
        run("dpkg-deb", "--extract", package, "root")
    assert_the_command_line_works(tmp_path / "root/usr")
    assert_a_separate_project_works(tmp_path / "root/usr", tmp_path / "root/usr/bin")
