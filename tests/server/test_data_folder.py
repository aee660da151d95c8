"""The data folder as NumPy sees it, and as earlier releases wrote it."""

import shutil
import signal
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import warpset as ws
from raw_calls import LAYOUTS, Raw, dtype_name
from support import Server, assert_same, wait_until

# What format-1/ holds. That folder is never rewritten: a new format gets a new one.
FORMAT_1 = {
    "empty": np.array([], np.int16),
    "ids": np.array([1, 2**63, 2**64 - 1], np.uint64),
    "mask": np.array([True, False]),
    "team-a.scores_2": np.array([0.5, -0.0, np.nan], np.float32),
}
# The same for format-2/, after its logs: each array's dtype and elements.
FORMAT_2 = {
    "ids": ("uint64", [2, 3, 4, 2**64 - 1]),
    "maids": ("uuid", [b"\x02" * 16, b"\x04" * 16]),
    "md5": ("bytes16", [b"\xff" * 16, b"\x01" * 16]),
    "sha": ("bytes32", [b"\x03" * 32]),
}


def test_a_folder_in_format_1_loads(tmp_path):
    folder = shutil.copytree(Path(__file__).parent / "format-1", tmp_path / "data")
    with Server("--data-dir", folder) as server, ws.connect(server.address) as c:
        infos = {info.name: info for info in c.list()}
        assert infos.keys() == FORMAT_1.keys()
        for name, expected in FORMAT_1.items():
            assert_same(c[name].numpy(), expected)
        assert infos["ids"].version == 1798271376366620
        assert infos["ids"].expire_time is None
        expiry = datetime(2125, 12, 2, 7, 49, 36, 392678, UTC)
        assert infos["team-a.scores_2"].expire_time == expiry

        c.put("ids", [1])
        assert max(info.version for info in c.list()) >= 1798272376366620


def test_a_folder_in_format_1_loads_after_its_change_to_format_2(tmp_path):
    folder = shutil.copytree(Path(__file__).parent / "format-1", tmp_path / "data")
    with Server("--data-dir", folder) as server:
        with Raw(server) as raw:
            raw.update("ids", [2], [1])
        server.stop()
        server.start()
        with Raw(server) as raw:
            found = {info.name: keys for info, keys in raw.backup()}
    assert [mark.name for mark in folder.glob("warpset-format-*")] == ["warpset-format-2"]
    assert found.keys() == FORMAT_1.keys()
    for name, expected in (FORMAT_1 | {"ids": np.array([2, 2**63, 2**64 - 1], np.uint64)}).items():
        assert_same(found[name], expected)


def test_a_folder_in_format_2_loads(tmp_path):
    folder = shutil.copytree(Path(__file__).parent / "format-2", tmp_path / "data")
    # Its receipts expire in 2096. A file of them that has expired is removed.
    stale = folder / "warpset-receipts-1-1000"
    stale.touch()
    with Server("--data-dir", folder) as server:
        for _ in range(2):
            with Raw(server) as raw:
                found = {
                    info.name: (dtype_name(info.dtype), keys.tolist())
                    for info, keys in raw.backup()
                }
                assert found == FORMAT_2
                assert raw.describe("ids").version == 1798680264296323
                assert raw.describe("maids").expire_time.seconds == 4798679264
                first = raw.update("ids", id="first")
                assert (first.removed, first.added, first.version) == (1, 2, 1798679264296329)
                assert raw.update("gone", id="before-the-delete").added == 2
            wait_until(lambda: not stale.exists())
            server.stop(signal.SIGTERM)
            assert not list(folder.glob("*.log"))
            for name, (dtype, keys) in FORMAT_2.items():
                (file,) = folder.glob(f"{name}@*")
                assert_same(np.load(file), keys, LAYOUTS[dtype])
            server.start()


def test_every_dtype_is_a_plain_npy_file_and_outlives_a_kill(tmp_path):
    random = np.random.default_rng(1)
    # Long enough that the widest pass through the host in several pieces.
    arrays = {
        np.dtype(code).name: random.integers(0, 100, 600_001).astype(code) for code in "?bhilBHILfd"
    }
    with Server("--data-dir", tmp_path) as server, ws.connect(server.address) as c:
        for name, array in arrays.items():
            c.put(name, array, persist=True)
            (file,) = tmp_path.glob(f"{name}@*.npy")
            assert_same(np.load(file), array)
        server.stop()
        server.start()
        for name, array in arrays.items():
            assert_same(c[name].numpy(), array)
