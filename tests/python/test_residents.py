"""Names, versions, and the client's memory of dtypes."""

from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta, timezone

import numpy as np
import pytest
import warpset as ws
from grpc import StatusCode
from support import assert_same, refused, wait_until


@pytest.fixture
def other(server):
    with ws.connect(server.address) as client:
        yield client


def test_put_describe_and_delete(c):
    assert_same(c.put("ids", [3, 1, 3], as_set=True), [1, 3])
    info = c.describe("ids")
    assert (info.dtype, info.length, info.ascending, info.distinct) == (np.int64, 2, True, True)
    assert c.list() == [info]
    assert "ids" in c
    assert "not a name" not in c
    del c["ids"]
    assert "ids" not in c
    with refused("ids", StatusCode.NOT_FOUND):
        c["ids"].numpy()
    with refused("ids", StatusCode.NOT_FOUND):
        del c["ids"]


def test_list_follows_pages(c):
    names = [f"part.{index:04}" for index in range(1001)]
    c.run(store=dict.fromkeys([*names, "other"], c.arange(1)))
    assert [array.name for array in c.list("part.")] == names


def test_info(c):
    c.put("ids", [1])
    info = c.info()
    assert info.array_count == 1
    assert 0 < info.memory["used_bytes"] < info.memory["limit_bytes"] == 2 << 30
    assert info.limits["idle_timeout"] > 0


def test_ttl(c):
    c.put("kept", [1], ttl=timedelta(hours=1))
    assert c.describe("kept").expire_time > datetime.now(timezone.utc) + timedelta(minutes=50)
    c.put("brief", [1], ttl=0.05)
    wait_until(lambda: "brief" not in c)


def test_versions_guard_reads_stores_and_deletes(c):
    first = c.run(store={"ids": ws.Store([1], if_version=0)}).stored["ids"].version
    c.put("ids", [2], if_version=first)
    for stale in (
        lambda: c.put("ids", [3], if_version=0),
        lambda: c.array([3]).store("ids", if_version=first),
        lambda: c.resident("ids", if_version=first).numpy(),
        lambda: c.delete("ids", if_version=first),
    ):
        with refused("ids", StatusCode.ABORTED):
            stale()
    assert_same((c["ids"] + 1).store("ids", if_version="any"), [3])


def test_stores_take_effect_together(c):
    with refused("taken", StatusCode.ABORTED):
        c.run(store={"free": [1], "taken": ws.Store([1], if_version=7)})
    assert c.list() == []


def test_a_resident_query_is_one_unary_call_even_as_the_array_is_replaced(c, other, server):
    query = ws.setdiff1d(c.put("a", [1, 2, 3]), c.put("b", [2]))
    other.put("b", [1, 2])
    with server.counting_calls() as calls:
        assert query.count() == 1
    assert calls == {"Run": 1}


def test_a_name_resolves_at_each_run_whatever_its_dtype_becomes(c, other):
    query = c.put("x", np.array([200], np.uint8)) + 100
    assert_same(query, [44], np.uint8)
    other.put("x", np.array([0.5], np.float32))
    assert_same(query, [100.5], np.float32)
    other.put("x", np.array([1], np.int16))
    assert query.dtype == np.int16


def test_a_stale_dtype_neither_stores_a_wrong_cast_nor_refuses_a_right_call(c, other):
    half = c.put("x", np.array([2**30], np.int32)) + np.array([0], np.int64)
    other.put("x", [0.5])
    assert_same(half.store("y"), [0.5])
    other.put("x", [6])
    assert_same(c["x"] & 3, [2])


def test_a_small_array_that_has_grown_still_downloads(c, other):
    x = c.put("x", [1])
    other.arange(1_000_000).store("x")
    assert_same(x, np.arange(1_000_000))


def test_writers_that_retry_lose_nothing(c):
    ids = c.put("list", np.array([], np.int64))

    def add(first):
        for new in range(first, first + 10):
            for _ in range(1000):
                try:
                    ws.union1d(ids, [new]).store("list")
                    break
                except ws.Error as error:
                    if error.code != StatusCode.ABORTED:
                        raise

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(add, range(0, 40, 10)))
    assert_same(ids, np.arange(40))


def test_each_store_sets_the_ttl_afresh(c):
    for forever in None, float("inf"):
        ids = c.put("ids", [1], ttl=np.int64(500))
        assert c.describe("ids").expire_time is not None
        ws.union1d(ids, [2]).store("ids", ttl=forever)
        assert c.describe("ids").expire_time is None


@pytest.mark.parametrize("duration", ["1h", np.timedelta64(1, "h"), -1, float("nan"), 1e30])
def test_a_bad_duration_is_named(c, server, duration):
    with refused("ttl must be"):
        c.put("ids", [1], ttl=duration)
    with refused("timeout must be"):
        ws.connect(server.address, timeout=duration)


@pytest.mark.parametrize("timeout", [timedelta(days=36_500), np.int64(60), float("inf")])
def test_timeouts_of_any_kind(server, timeout):
    with ws.connect(server.address, timeout=timeout) as c:
        assert c.arange(3).count() == 3
