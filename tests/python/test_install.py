"""Outside the tree, the programs run anywhere, and find_package finds the C++ libraries."""

import shutil
import subprocess
from pathlib import Path

import pytest
from support import ROOT


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    build = Path(shutil.which("warpset-server")).parents[1]
    if not (build / "CMakeCache.txt").exists():
        pytest.skip("the server on PATH isn't in a build tree")
    prefix, consumer = tmp_path_factory.mktemp("prefix"), tmp_path_factory.mktemp("consumer")
    for arguments in (
        ["--install", build, "--prefix", prefix],
        ["-S", ROOT / "tests/install", "-B", consumer, "-GNinja", f"-DCMAKE_PREFIX_PATH={prefix}"],
        ["--build", consumer],
    ):
        subprocess.run(["cmake", *arguments], check=True)
    return consumer


def test_client_library(programs, server):
    assert subprocess.check_output([programs / "remote", server.address], text=True) == "1\n3\n"


def test_device_library(programs):
    if not (programs / "local").exists():
        pytest.skip("this build has no CUDA")
    result = subprocess.run([programs / "local"], capture_output=True, text=True, check=False)
    if result.returncode == 77:
        pytest.skip("it links, but there is no GPU to run it on")
    assert (result.returncode, result.stdout) == (0, "7\n7\n7\n")


@pytest.mark.parametrize("program", ["warpset", "warpset-server"])
def test_programs_load_no_library_from_the_working_directory(program, tmp_path):
    (tmp_path / "libc.so.6").write_text("someone else's file")
    result = subprocess.run([program, "--version"], cwd=tmp_path, capture_output=True, check=False)
    assert (result.returncode, result.stderr) == (0, b"")
