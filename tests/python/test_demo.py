import subprocess
import sys

from support import ENVIRONMENT, ROOT


def demo(*files):
    command = [sys.executable, ROOT / "scripts/demo.py", *files]
    return subprocess.run(command, env=ENVIRONMENT, capture_output=True, text=True, check=False)


def test_subtracts_the_users_own_files(tmp_path):
    (tmp_path / "ids.csv").write_bytes(b"\xef\xbb\xbfid\r\n9007199254740993\r\n5\r\n7\r\n5\r\n")
    (tmp_path / "optout.txt").write_text("7, 8")
    result = demo(tmp_path / "ids.csv", tmp_path / "optout.txt")
    assert result.returncode == 0, result.stderr
    assert "3 IDs less 2 opt-outs leave 2" in result.stdout
    assert "9007199254740993" in result.stdout


def test_names_a_missing_file(tmp_path):
    result = demo(tmp_path / "absent.txt", tmp_path / "absent.txt")
    assert result.returncode != 0
    assert "absent.txt" in result.stderr
