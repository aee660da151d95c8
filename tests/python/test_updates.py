"""Lists that change, from Python: update, rename, copy and max_shrink."""

import asyncio
import random
import uuid
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import warpset as ws
from grpc import StatusCode
from identifier_samples import WIDTHS, draw, pool, text
from support import Proxy, assert_same, refused

B = 1500000000000000001


@pytest.mark.parametrize("dtype", ["int8", "uint64", *WIDTHS])
def test_updates_match_a_python_set(c, dtype):
    rng = random.Random(0)
    if dtype in WIDTHS:
        keys = [text(key, dtype) for key in pool(rng, WIDTHS[dtype])]
    else:
        keys = list(range(-128, 128, 5) if dtype == "int8" else range(2**63 - 20, 2**63 + 20))
    forms = [list, set, iter, lambda each: iter([each, []]), lambda each: c.array(each, dtype)]
    c.put("ids", [], dtype=dtype, as_set=True)
    model = set()
    for _ in range(25):
        add, remove = draw(rng, keys), draw(rng, keys)
        done = c.update("ids", add=rng.choice(forms)(add), remove=rng.choice(forms)(remove))
        kept = model - set(remove)
        assert (done.added, done.removed) == (len(set(add) - kept), len(model - kept))
        model = kept | set(add)
        assert c["ids"].to_strings() == list(map(str, sorted(model)))
        assert done.version == c.describe("ids").version


def test_keys_may_be_many_or_lazy_and_the_dtype_may_have_changed(c, server):
    c.put("ids", [1], dtype="uint8", as_set=True)
    with ws.connect(server.address) as other:
        other.put("ids", [1], as_set=True)
    assert c.update("ids", add=np.arange(300_000, dtype=np.uint32)).added == 299_999
    assert c.update("ids", remove=c["ids"][c["ids"] > 2]).removed == 299_997
    with server.counting_calls() as calls:
        c.update("ids", 7)
    assert calls == {"Run": 1}
    assert_same(c["ids"], [0, 1, 2, 7])


def test_no_key_is_changed_to_fit_the_set(c):
    c.run(store={"ids": np.array([1], np.uint64), "floats": [0.5], "unsorted": [2, 1]})
    for name, keys, cause in [
        ("ids", [-1], "out of range"),
        ("ids", [float(B)], "too large to be exact"),
        ("ids", [1, None], "null"),
        ("ids", c.arange(2), "float64"),
        ("ids", [uuid.UUID(int=1)], "UUID|objects"),
        ("floats", [B], "can't hold these int64 keys"),
        ("floats", c.arange(2), "float64"),
    ]:
        with refused(cause):
            c.update(name, add=keys)
    with refused("absent", StatusCode.NOT_FOUND):
        c.update("absent", add=[1])
    with refused("unsorted", StatusCode.FAILED_PRECONDITION):
        c.update("unsorted", add=[1])
    with refused("version", StatusCode.ABORTED):
        c.update("ids", add=[2], if_version=1)
    assert_same(c["ids"], [1], np.uint64)


def test_concurrent_updates_all_take_effect(c):
    c.put("ids", [-1], as_set=True)
    with ThreadPoolExecutor(8) as threads:
        assert sum(threads.map(lambda key: c.update("ids", add=[key]).added, range(100))) == 100
    assert_same(c["ids"], range(-1, 100))


@pytest.mark.parametrize("length", [1, 200_000], ids=["unary", "streamed"])
def test_an_update_whose_answer_is_lost_is_applied_once(c, server, length):
    c.put("ids", [-1], as_set=True)
    with Proxy(server) as proxy, ws.connect(proxy.address) as far:
        version = far.describe("ids").version
        # The answer has the new version, whose high bytes are those of the old one.
        high = ws.v1.plan_pb2.Updated(version=version).SerializeToString()[-5:]
        proxy.cut_at(high, upward=False)
        done = far.update("ids", add=np.arange(length), if_version=version)
    assert (done.added, done.repeated) == (length, True)


def test_an_id_makes_a_later_call_a_repeat(c):
    c.put("ids", [1], as_set=True)
    first = c.update("ids", add=[2], id="batch 7")
    c.update("ids", remove=[2])
    assert c.update("ids", add=[2], id="batch 7") == ws.Updated(1, 0, first.version, True)
    assert_same(c["ids"], [1])


def test_a_repeat_gets_its_answer_whatever_became_of_the_set(c):
    c.put("ids", [1], as_set=True)
    repeat = ws.Updated(1, 0, c.update("ids", add=[-2], id="first").version, True)
    c.delete("ids")
    for keys in [-2], iter([-2]):
        assert c.update("ids", add=keys, id="first") == repeat
    with refused("ids", StatusCode.NOT_FOUND):
        c.update("ids", add=[3], id="second")
    c.put("ids", [1], dtype="uint8", as_set=True)
    assert c.update("ids", add=[-2], id="first") == repeat
    with refused("out of range"):
        c.update("ids", add=[-2], id="second")
    assert not c.update("ids", add=[3], id="second").repeated
    assert_same(c["ids"], [1, 3], np.uint8)


def test_rename_and_copy_keep_the_expiry(c):
    c.put("a", [1, 2], ttl=1000)
    c.put("b", [0.5])
    before = c.describe("a")
    with refused("b", StatusCode.ABORTED):
        c.rename("a", "b", if_new_version=0)
    assert_same(c.rename("a", "b", if_version=before.version) + 1, [2, 3])
    assert_same(c.copy("b", "c"), [1, 2])
    assert {each.name: each.expire_time for each in c.list()} == dict.fromkeys(
        "bc", before.expire_time
    )
    with refused("b", StatusCode.ABORTED):
        c.copy("b", "d", if_version=before.version)


def test_max_shrink_keeps_a_list_from_a_short_export(c):
    c.put("ids", range(100), max_shrink=0)
    for store in (
        lambda: c.put("ids", range(94), max_shrink=0.05),
        lambda: c["ids"][:94].store("ids", max_shrink=0.05),
        lambda: c.run(store={"ids": ws.Store(range(99), max_shrink=0)}),
    ):
        with refused("ids", StatusCode.FAILED_PRECONDITION):
            store()
    assert c.put("ids", range(95), max_shrink=0.05).count() == 95
    with refused("from 0 to 1"):
        c.put("ids", [1], max_shrink=5)


@pytest.mark.usefixtures("c")
def test_the_asyncio_client(server):
    async def job():
        async with ws.aio.connect(server.address) as c:
            await c.put("a", [0], as_set=True, max_shrink=0)
            await asyncio.gather(*(c.update("a", add=[key], remove=[0]) for key in range(1, 9)))
            await c.copy("a", "b")
            (ids,) = await c.run(await c.rename("b", "c"))
            assert_same(ids, range(1, 9))
            assert [each.name for each in await c.list()] == ["a", "c"]

    asyncio.run(job())
