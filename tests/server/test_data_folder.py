"""The data folder as NumPy sees it, and as earlier releases wrote it."""

import shutil
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import warpset as ws
from support import Server, assert_same

# What format-1/ holds. That folder is never rewritten: a new format gets a new one.
FORMAT_1 = {
    "empty": np.array([], np.int16),
    "ids": np.array([1, 2**63, 2**64 - 1], np.uint64),
    "mask": np.array([True, False]),
    "team-a.scores_2": np.array([0.5, -0.0, np.nan], np.float32),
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
