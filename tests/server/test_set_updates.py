"""Updates of resident sets, against Python's sets."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from raw_calls import LAYOUTS, Raw, fails, literal, metric, resident
from support import Server, assert_same, wait_until

# More uint64 keys than an update that is batched may have.
LARGE = 40_000


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server("--data-dir", tmp_path_factory.mktemp("data")) as running:
        yield running


@pytest.fixture
def raw(server):
    with Raw(server) as client:
        yield client
        for name in client.names():
            client.delete(name)
        wait_until(lambda: client.memory().used_bytes == 0)


def counts(updated):
    return updated.removed, updated.added


def apply(model, remove, add):
    """Changes a set as an update does, and gives its counts."""
    removed = len(model & set(remove))
    model -= set(remove)
    added = len(set(add) - model)
    model |= set(add)
    return removed, added


def universe(dtype, random):
    """Ascending keys of the dtype."""
    layout = LAYOUTS[dtype]
    if layout.kind == "V":
        keys = {bytes(layout.itemsize - 1) + random.bytes(1) for _ in range(50)}
        keys |= {random.bytes(layout.itemsize) for _ in range(50)}
        return np.frombuffer(b"".join(sorted(keys)), layout)
    return np.unique(random.integers(-100, 100, 100).astype(layout))


@pytest.mark.parametrize("dtype", LAYOUTS)
def test_small_and_large_updates_match_a_set(raw, dtype):
    random = np.random.default_rng(1)
    keys = universe(dtype, random)
    model = set(range(0, len(keys), 2))
    version = raw.put("x", keys[sorted(model)], dtype).version
    for turn in range(12):
        remove, add = (random.integers(0, len(keys), random.integers(0, 12)) for _ in range(2))
        if turn % 6 == 5:
            add = np.tile(add, 8 * LARGE // keys.itemsize // max(1, len(add)) + 1)
        updated = raw.update("x", keys[add], keys[remove], dtype)
        expected = apply(model, remove.tolist(), add.tolist())
        assert counts(updated) == expected
        assert (updated.version > version) if any(expected) else (updated.version == version)
        version = updated.version
        assert raw.get("x").tobytes() == keys[sorted(model)].tobytes()
    info = raw.describe("x")
    assert (info.version, info.ascending, info.distinct) == (version, True, True)


def test_equal_floats_are_one_key(raw):
    raw.put("x", [0.0, np.nan], "float64")
    assert counts(raw.update("x", [-0.0, -np.nan], dtype="float64")) == (0, 0)
    assert counts(raw.update("x", [-0.0], [-0.0, -np.nan], "float64")) == (2, 1)
    assert raw.get("x").tobytes() == np.array([-0.0]).tobytes()


@pytest.mark.parametrize("size", [3, LARGE])
def test_a_packed_set_stays_packed(raw, size):
    keys = np.arange(0, 600_000, 3, dtype=np.uint64)
    assert raw.put("x", keys).bytes < keys.nbytes / 2
    add, remove = np.arange(size, dtype=np.uint64)[::-1], keys[-size:]
    assert counts(raw.update("x", add, remove)) == (size, size - -(-size // 3))
    assert_same(raw.get("x"), np.union1d(np.setdiff1d(keys, remove), add))
    assert raw.describe("x").bytes < keys.nbytes / 2


def test_keys_may_be_uploaded_computed_or_resident(raw):
    raw.put("x", [1, 2, 3])
    raw.put("packed", np.arange(100_000))
    update = {"name": "x", "add": {"input": 0}, "remove": {"input": 1}}
    result, _ = raw.stream({"update": update}, [[9, 7, 7], [1]])
    assert (counts(result.updated), result.length) == ((1, 2), 0)
    steps = [{"id": "head", "slice": {"values": resident("x"), "stop": 2}}]
    (result,) = raw.run({"update": {"name": "x", "remove": {"step": {"id": "head"}}}}, steps=steps)
    assert counts(result.updated) == (2, 0)
    assert counts(raw.update("x", resident("packed"))) == (0, 99_998)
    assert counts(raw.update("x", remove=resident("x"))) == (100_000, 0)
    assert counts(raw.update("x")) == (0, 0)
    assert counts(raw.update("x", [5])) == (0, 1)


def test_the_set_keeps_its_expiry_and_persistence(raw):
    before = raw.put("x", [1], persist=True, ttl={"seconds": 999})
    raw.update("x", [2])
    after = raw.describe("x")
    assert (after.expire_time, after.persisted, after.length) == (before.expire_time, True, 2)


def test_refusals_name_their_cause_and_change_nothing(raw):
    version = raw.put("x", [1, 2]).version
    for name, keys, dtype in ("falling", [2, 1], "uint64"), ("repeats", [1, 1], "float32"):
        raw.put(name, keys, dtype)
        for size in 1, 2 * LARGE:
            with fails("FAILED_PRECONDITION", "isn't ascending and distinct"):
                raw.update(name, [3] * size, dtype=dtype)
    with fails("NOT_FOUND", "absent"):
        raw.update("absent", [1], if_version=7)
    with fails("INVALID_ARGUMENT", "the keys are int64, but .* is uint64"):
        raw.update("x", [3], dtype="int64")
    with fails("INVALID_ARGUMENT", "at most 128 bytes"):
        raw.update("x", [3], id="i" * 129)
    with fails("INVALID_ARGUMENT", "only output"):
        raw.run({"update": {"name": "x", "add": literal([3])}}, {"value": resident("x")})
    with fails("INVALID_ARGUMENT", "has no value"):
        raw.run({"value": literal([3]), "update": {"name": "x"}})
    with fails("INVALID_ARGUMENT", "add: no step"):
        raw.update("x", {"step": {"id": "none"}})
    for size in 1, LARGE:
        with fails("ABORTED", f"at version {version}"):
            raw.update("x", [3] * size, if_version=version - 1)
    raw.call("Explain", plan=raw.plan({"update": {"name": "x", "add": literal([3])}}))
    assert raw.describe("x").version == version
    assert counts(raw.update("x", [3], if_version=version)) == (0, 1)


def test_a_repeat_gets_the_first_answer_and_changes_nothing(raw):
    raw.put("x", [1])
    raw.put("y", [1])
    first = raw.update("x", [2, 3], id="a")
    raw.update("x", remove=[2])
    for keys in [2], [9] * LARGE, resident("absent"):
        again = raw.update("x", keys, id="a", if_version=1)
        assert (counts(again), again.version, again.repeated) == ((0, 2), first.version, True)
    assert_same(raw.get("x"), [1, 3], np.uint64)
    assert not raw.update("y", [2], id="a").repeated
    with fails("ABORTED"):
        raw.update("x", [4], id="b", if_version=1)
    assert counts(raw.update("x", [4], id="b")) == (0, 1)
    raw.delete("x")
    assert raw.update("x", [2], id="a").repeated


@pytest.mark.parametrize("persist", [False, True])
def test_concurrent_updates_are_as_if_made_in_the_order_of_their_versions(server, raw, persist):
    base = np.arange(1 << 40, 1 << 50, 1 << 32, dtype=np.uint64)
    raw.put("x", base, persist=persist)
    random = np.random.default_rng(2)
    # Each also adds a key of its own, so that it gets a version.
    changes = [
        (random.integers(0, 20, 4).tolist(), [*random.integers(0, 20, 4).tolist(), 100 + index])
        for index in range(200)
    ]
    for index in range(0, 200, 50):
        changes[index] = changes[index][0] * LARGE, changes[index][1]
    before = [metric(server, f"warpset_{name}_total") for name in ("updates", "update_batches")]

    def send(index):
        remove, add = changes[index // 2]
        return raw.update("x", add, remove, id=f"{persist}{index // 2}")

    with ThreadPoolExecutor(16) as threads:
        answers = list(threads.map(send, range(400)))
    for one, other in zip(answers[::2], answers[1::2], strict=True):
        assert (counts(one), one.version) == (counts(other), other.version)
        assert one.repeated != other.repeated
    assert len({answer.version for answer in answers}) == 200
    model = set()
    for index in sorted(range(200), key=lambda index: answers[2 * index].version):
        assert counts(answers[2 * index]) == apply(model, *changes[index])
    assert_same(raw.get("x"), np.concatenate([np.array(sorted(model), np.uint64), base]))
    assert metric(server, "warpset_updates_total") - before[0] == 200
    assert metric(server, "warpset_update_batches_total") - before[1] < 200


def test_of_updates_that_ask_for_one_version_only_one_is_applied(raw):
    version = raw.put("x", np.arange(1 << 40, 1 << 50, 1 << 32), persist=True).version

    def send(key):
        try:
            return raw.update("x", [key], if_version=version).added
        except Exception as error:
            return error.code().name

    with ThreadPoolExecutor(16) as threads:
        assert sorted(map(str, threads.map(send, range(16)))) == ["1"] + ["ABORTED"] * 15


def test_small_updates_starve_no_large_one_nor_a_store_or_delete(raw):
    raw.put("x", [], persist=True)
    stop = threading.Event()

    def trickle(key):
        while not stop.is_set():
            raw.update("x", [key], [key])

    with ThreadPoolExecutor(8) as threads:
        tricklers = [threads.submit(trickle, key) for key in range(8)]
        try:
            wait_until(lambda: raw.describe("x").length == 8)
            assert raw.update("x", np.arange(100, 100 + 5 * LARGE)).added == 5 * LARGE
            raw.copy("x", "y")
            raw.put("x", [99], unconditional=True)
        finally:
            stop.set()
        for trickler in tricklers:
            trickler.result()
    assert len(raw.get("y")) == 8 + 5 * LARGE
    assert raw.get("x")[-1] == 99


def test_at_the_resident_limit_only_the_updates_that_need_room_fail():
    flags = "--resident-limit", "1MiB"
    with Server(*flags, memory="16MiB") as server, Raw(server) as raw:
        keys = np.arange(1 << 17, dtype=np.uint64) << 20
        raw.put("x", keys)

        def send(index):
            if index % 2:
                return raw.update("x", remove=[keys[index]]).removed
            with fails("RESOURCE_EXHAUSTED", "resident limit"):
                raw.update("x", keys[:100] + 1, id=str(index))
            return 0

        with ThreadPoolExecutor(16) as threads:
            assert sum(threads.map(send, range(32))) == 16
        assert_same(raw.get("x"), np.delete(keys, range(1, 32, 2)))
        assert not raw.update("x", [1], id="0").repeated


def test_an_update_without_memory_for_its_pass_fails_and_changes_nothing():
    with Server(memory="4MiB") as server, Raw(server) as raw:
        version = raw.put("x", np.arange(300_000, dtype=np.uint64) << 20).version
        with fails("RESOURCE_EXHAUSTED", "memory"):
            raw.update("x", [1])
        assert raw.update("x", [0]).version == version
        assert raw.memory().used_bytes == raw.memory().resident_bytes


def test_past_the_limit_on_ids_a_busy_set_is_refused_and_none_is_forgotten():
    with Server("--update-ids", "16") as server, Raw(server) as raw:
        raw.put("busy", [])
        raw.put("quiet", [])
        for key in range(14):
            raw.update("busy", [key], id=str(key))
        with fails("RESOURCE_EXHAUSTED", "--update-ids"):
            raw.update("busy", [14], id="14")
        assert raw.update("busy", [0], id="0").repeated
        assert raw.update("busy", [14]).added == 1
        assert raw.update("quiet", [1], id="1").added == 1
        assert metric(server, "warpset_update_ids") == 15


def test_one_team_cant_use_up_the_ids(tmp_path):
    tokens = tmp_path / "tokens"
    tokens.write_text("a label=a\nb label=b\n")
    with (
        Server("--update-ids", "64", "--token-file", tokens) as server,
        Raw(server, "a") as a,
        Raw(server, "b") as b,
    ):
        a.put("busy", [])
        for key in range(48):
            a.update("busy", [key], id=str(key))
        with fails("RESOURCE_EXHAUSTED", "48 of them this team's"):
            a.update("busy", [48], id="48")
        for name in "12345678":
            a.put(name, [])
            a.update(name, [1], id="1")
        a.put("9", [])
        with fails("RESOURCE_EXHAUSTED", "56 of them this team's"):
            a.update("9", [1], id="1")
        b.put("other", [])
        for key in range(6):
            assert b.update("other", [key], id=str(key)).added == 1
