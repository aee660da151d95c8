"""Which build folder ./dev's commands use on a machine with no card, with a mock cmake."""

import shutil
import subprocess

import pytest
from support import ROOT

# Each program that it builds prints the name of its build folder.
CMAKE = """#!/bin/sh
if [ "$1" = -S ]; then mkdir -p "$4/bin" && touch "$4/build.ninja" && exit; fi
folder=$2
shift 5
for target; do
  printf '#!/bin/sh\\necho %s\\n' "${folder##*/}" >"$folder/bin/$target"
  chmod +x "$folder/bin/$target"
done
"""
MOCKS = {
    "cmake": CMAKE,
    "nvidia-smi": "#!/bin/sh\nexit 9\n",
    "python": "#!/bin/sh\nexec warpset-server\n",
}


@pytest.fixture
def dev(tmp_path):
    shutil.copy(ROOT / "dev", tmp_path)
    (tmp_path / "scripts").symlink_to(ROOT / "scripts")
    (tmp_path / "mocks/bin").mkdir(parents=True)
    (tmp_path / ".env").symlink_to("mocks")
    for name, text in MOCKS.items():
        (tmp_path / "mocks/bin" / name).write_text(text)
        (tmp_path / "mocks/bin" / name).chmod(0o755)

    def run(*words):
        command = [tmp_path / "dev", *words]
        return subprocess.check_output(command, env={"PATH": "/usr/bin:/bin"}, text=True).strip()

    return run


@pytest.mark.parametrize("first", ["demo", "serve"])
def test_one_build_without_cuda_serves_every_command(dev, first, tmp_path):
    assert dev(first) == dev("exec", "warpset") == dev("serve") == dev("demo") == "build-cpu"
    assert not (tmp_path / "build").exists()


def test_a_full_build_takes_its_place(dev):
    dev("demo")
    dev("build")
    assert dev("exec", "warpset") == dev("serve") == dev("demo") == "build"
