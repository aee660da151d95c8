"""The log of updates: restarts, folds, torn records, damage and a full disk."""

import resource
import shutil
import signal

import numpy as np
import pytest
from raw_calls import Raw, fails, metric
from support import Server, assert_same, wait_until

HEAD = 16
# The bytes of a record that has one uint64 key and no receipt.
RECORD = 48 + 8 + 4


def files(folder, pattern="*"):
    fixed = "_damaged", "warpset-lock", "warpset-versions-", "warpset-format-"
    return sorted(path for path in folder.glob(pattern) if not path.name.startswith(fixed))


def format_of(folder):
    (mark,) = folder.glob("warpset-format-*")
    return int(mark.name[-1])


@pytest.fixture(scope="module")
def killed(tmp_path_factory):
    """A folder in which x is {0}, and then has 1, 2 and 3 added by a record each."""
    folder = tmp_path_factory.mktemp("killed")
    with Server("--data-dir", folder) as server, Raw(server) as raw:
        raw.put("other", [9], persist=True)
        raw.put("x", [0], persist=True)
        for key in 1, 2, 3:
            raw.update("x", [key])
    return folder


def test_a_folder_stays_in_format_1_until_it_needs_2(tmp_path):
    needs = {
        "log": lambda raw: raw.update("c", [2]),
        "identifier": lambda raw: raw.put("ids", [b"a"], "uuid", persist=True),
    }
    for name, need in needs.items():
        with Server("--data-dir", tmp_path / name) as server, Raw(server) as raw:
            raw.put("a", [1], persist=True)
            raw.copy("a", "b")
            raw.rename("b", "c")
            raw.update("c", [1])
            raw.put("passing", [b"a"], "uuid")
            raw.update("passing", [b"b"], dtype="uuid", id="1")
            assert format_of(tmp_path / name) == 1
            need(raw)
            assert format_of(tmp_path / name) == 2


def test_an_update_writes_only_what_changed_and_a_clean_stop_folds_it(tmp_path):
    keys = np.arange(200_000, dtype=np.uint64) << 20
    with Server("--data-dir", tmp_path) as server:
        with Raw(server) as raw:
            raw.put("x", keys, persist=True)
            (before,) = files(tmp_path)
            raw.update("x", [1])
            version = raw.update("x", np.append(keys, np.uint64(2)), [3]).version
        assert files(tmp_path, "*.npy") == [before]
        assert [log.stat().st_size for log in files(tmp_path, "*.log")] == [HEAD + 2 * RECORD]
        assert metric(server, "warpset_logged_bytes_total") == 2 * RECORD
        server.stop(signal.SIGTERM)
    (after,) = files(tmp_path)
    assert after.name.startswith(f"x@{version}@")
    assert_same(np.load(after), np.union1d(keys, np.array([1, 2], np.uint64)))


def test_a_long_log_is_folded_in_the_background(tmp_path):
    keys = np.arange(150_000, dtype=np.uint64) << 20
    with Server("--data-dir", tmp_path) as server, Raw(server) as raw:
        raw.put("x", [], persist=True)
        raw.update("x", keys)
        wait_until(lambda: not files(tmp_path, "*.log"))
        assert metric(server, 'warpset_folds_total{result="ok"}') == 1
        (file,) = files(tmp_path)
        assert_same(np.load(file), keys)


def test_a_log_of_many_keys_is_replayed_in_little_memory(tmp_path):
    random = np.random.default_rng(1)
    model = set(range(0, 100_000, 2))
    with Server("--data-dir", tmp_path, memory="4MiB") as server:
        with Raw(server) as raw:
            raw.put("x", sorted(model), persist=True)
            for _ in range(10):
                add, remove = random.integers(0, 100_000, (2, 3_000)).tolist()
                raw.update("x", add, remove)
                model = model - set(remove) | set(add)
            before = raw.describe("x")
        server.stop()
        server.start()
        with Raw(server) as raw:
            assert raw.get("x").tolist() == sorted(model)
            assert raw.describe("x") == before


def spread(mib):
    """So many MiB of keys, too far apart to be packed."""
    return np.arange(int(mib * 2**17), dtype=np.uint64) << 24


@pytest.mark.parametrize(
    "keys",
    [spread(6), spread(6).astype(np.float64), np.arange(10 << 17, dtype=np.uint64)],
    ids=["plain", "floats", "packed"],
)
def test_a_replay_needs_no_more_memory_than_its_updates_did(tmp_path, keys):
    dtype, added = keys.dtype.name, keys[-1:] * 2
    with Server("--data-dir", tmp_path, memory="16MiB") as server:
        with Raw(server) as raw:
            raw.put("x", keys, dtype, persist=True)
            raw.update("x", added, dtype=dtype)
            raw.update("x", remove=[0], dtype=dtype)
        server.stop()
        server.start()
        with Raw(server) as raw:
            assert_same(raw.get("x"), np.append(keys[1:], added))


def test_to_remove_and_add_needs_room_for_one_copy():
    keys = spread(6)
    with Server(memory="16MiB") as server, Raw(server) as raw:
        raw.put("x", keys)
        raw.update("x", [1, keys[1]], keys[:2])
        assert_same(raw.get("x"), np.append(np.uint64(1), keys[1:]))


def test_a_set_that_has_shrunk_is_replayed_while_there_is_room(tmp_path):
    keys, kept = spread(2.5), spread(1.625)
    with Server("--data-dir", tmp_path, memory="8MiB") as server:
        with Raw(server) as raw:
            raw.put("shrunk", keys, persist=True)
            for part in np.array_split(keys[len(kept) :], 16):
                raw.update("shrunk", remove=part)
            for name in "a", "b":
                raw.put(name, kept, persist=True)
            for name in "a", "b", "shrunk":
                raw.update(name, remove=[0])
        server.stop()
        server.start()
        with Raw(server) as raw:
            for name in "a", "b", "shrunk":
                assert_same(raw.get(name), kept[1:])


def test_files_that_are_only_named_like_logs_are_left_alone(tmp_path):
    foreign = {"backup@20261231.log": "my notes\n", "empty@1.log": "", "x@20261231.log": "more\n"}
    with Server("--data-dir", tmp_path) as server:
        with Raw(server) as raw:
            raw.put("x", [0], persist=True)
        server.stop()
        for name, text in foreign.items():
            (tmp_path / name).write_text(text)
        for expected in 1, 2, 2:
            server.start()
            with Raw(server) as raw:
                if expected == 2:
                    raw.update("x", [1])
                assert raw.get("x").tolist() == list(range(expected))
            server.stop(signal.SIGTERM)
            assert format_of(tmp_path) == expected
            assert {file.name: file.read_text() for file in files(tmp_path, "*.log")} == foreign


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGTERM])
def test_ids_outlive_restarts_whatever_became_of_their_sets(tmp_path, stop):
    fates = {
        "kept": lambda raw, name: raw.update(name, remove=[1]),
        "replaced": lambda raw, name: raw.put(name, [0]),
        "deleted": lambda raw, name: raw.delete(name),
        "renamed": lambda raw, name: raw.rename(name, "new"),
    }
    answers = {}
    with Server("--data-dir", tmp_path) as server:
        with Raw(server) as raw:
            for name, fate in fates.items():
                raw.put(name, [0], persist=True)
                answers[name, "changes"] = raw.update(name, [1], id="changes")
                answers[name, "idle"] = raw.update(name, [1], id="idle")
                fate(raw, name)
        for _ in range(2):
            server.stop(stop)
            server.start()
            with Raw(server) as raw:
                for (name, update_id), answer in answers.items():
                    answer.repeated = True
                    assert raw.update(name, [1], id=update_id) == answer
                found = {info.name: keys.tolist() for info, keys in raw.backup()}
                assert found == {"kept": [0], "replaced": [0], "new": [0, 1]}
            wait_until(lambda: all("kept@" in log.name for log in files(tmp_path, "*.log")))


def test_an_expired_set_takes_its_log_with_it(tmp_path):
    with Server("--data-dir", tmp_path) as server, Raw(server) as raw:
        raw.put("x", [], persist=True, ttl={"seconds": 3})
        raw.update("x", [1])
        wait_until(lambda: not files(tmp_path))


def flip(data, at):
    return data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]


TEARS = {
    "in its header": lambda log: log[: HEAD + 2 * RECORD + 20],
    "in its checksum": lambda log: log[:-1],
    "keys unwritten": lambda log: log[:-12] + bytes(12),
    "zeros alone": lambda log: log[: HEAD + 2 * RECORD] + bytes(4096),
}


@pytest.mark.parametrize("tear", TEARS)
def test_a_torn_last_record_is_dropped(killed, tmp_path, tear):
    folder = shutil.copytree(killed, tmp_path / "data")
    (log,) = files(folder, "*.log")
    torn = TEARS[tear](log.read_bytes())
    log.write_bytes(torn)
    with Server("--data-dir", folder) as server:
        assert (folder / "_damaged" / f"{log.name}.torn").read_bytes() == torn[HEAD + 2 * RECORD :]
        assert metric(server, "warpset_damaged_files") == 0
        with Raw(server) as raw:
            assert raw.get("x").tolist() == [0, 1, 2]
            raw.update("x", [4])
        server.stop()
        server.start()
        with Raw(server) as raw:
            assert raw.get("x").tolist() == [0, 1, 2, 4]


def assert_set_aside(folder, count, capfd):
    with Server("--data-dir", folder) as server, Raw(server) as raw:
        assert raw.names() == ["other"]
        assert metric(server, "warpset_damaged_files") == count
    assert not files(folder, "x@*")
    assert 'array "x" is damaged' in capfd.readouterr().err


DAMAGE = {
    "head": lambda log: flip(log, 8),
    "magic": lambda log: flip(log, HEAD),
    "size": lambda log: flip(log, HEAD + RECORD + 45),
    "key": lambda log: flip(log, HEAD + RECORD + 48),
    "checksum": lambda log: flip(log, HEAD + 2 * RECORD - 1),
    "zeroed record": lambda log: log[:HEAD] + bytes(RECORD) + log[HEAD + RECORD :],
    "lost record": lambda log: log[: HEAD + RECORD] + log[HEAD + 2 * RECORD :],
    "last two zeroed": lambda log: log[: HEAD + RECORD] + bytes(2 * RECORD),
    "last two lost": lambda log: log[: HEAD + RECORD],
    "all zeroed": lambda log: bytes(len(log)),
    "emptied": lambda log: b"",
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_earlier_damage_is_reported_and_no_older_list_is_served(killed, tmp_path, capfd, damage):
    folder = shutil.copytree(killed, tmp_path / "data")
    (log,) = files(folder, "*.log")
    log.write_bytes(DAMAGE[damage](log.read_bytes()))
    assert_set_aside(folder, 2, capfd)


def test_a_log_that_is_cut_or_missing_before_another_is_damage(killed, tmp_path, capfd):
    folder = shutil.copytree(killed, tmp_path / "cut")
    with Server("--data-dir", folder) as server, Raw(server) as raw:
        raw.update("x", [4])
    missing = shutil.copytree(folder, tmp_path / "missing")
    first, _ = files(folder, "*.log")
    first.write_bytes(first.read_bytes()[:-1])
    assert_set_aside(folder, 3, capfd)
    (missing / first.name).unlink()
    assert_set_aside(missing, 2, capfd)


def test_a_full_disk_fails_an_update_or_a_fold_and_loses_nothing(tmp_path):
    keys = np.arange(300_000, dtype=np.uint64) << 20
    with Server("--data-dir", tmp_path) as server:
        with Raw(server) as raw:
            raw.put("x", keys, persist=True)
            # A limit on the size of a file stands in for the disk's.
            resource.prlimit(server.pid, resource.RLIMIT_FSIZE, (2 << 20, 2 << 20))
            raw.update("x", [1])
            with fails("RESOURCE_EXHAUSTED", "the disk is full"):
                raw.update("x", keys + 2, id="1")
            assert raw.update("x", keys[:150_000] + 3, id="1").added == 150_000
            wait_until(lambda: metric(server, 'warpset_folds_total{result="failed"}') == 1)
            raw.update("x", remove=[0])
            assert not files(tmp_path, "*draft*")
        server.stop()
        server.start()
        with Raw(server) as raw:
            expected = np.concatenate([np.array([1], np.uint64), keys[1:], keys[:150_000] + 3])
            assert_same(raw.get("x"), np.sort(expected))
