"""Partitioned arrays on three servers, with Dask's tasks run in this thread."""

import contextlib
import importlib
import json
import operator
import random
import subprocess
import sys
from collections import Counter

import identifier_samples
import numpy as np
import pytest
import set_samples
import warpset as ws
from grpc import StatusCode
from support import DTYPES, ENVIRONMENT, Server, assert_same, refused

pd = pytest.importorskip("pandas")
pytest.importorskip("pyarrow")
dask = pytest.importorskip("dask", "2026.11")
da = pytest.importorskip("dask.array")
dd = pytest.importorskip("dask.dataframe")
wd = importlib.import_module("warpset.dask")

MULTISET_CALLS = {
    wd.set_difference: operator.sub,
    wd.set_intersection: operator.and_,
    wd.set_union: operator.or_,
    wd.set_symmetric_difference: lambda a, b: (a - b) + (b - a),
    wd.merge: operator.add,
}
SET_CALLS = {
    wd.setdiff1d: operator.sub,
    wd.intersect1d: operator.and_,
    wd.union1d: operator.or_,
    wd.setxor1d: operator.xor,
}


@pytest.fixture(scope="module")
def servers():
    with contextlib.ExitStack() as stack:
        yield [stack.enter_context(Server(memory="8MiB")) for _ in range(3)]


@pytest.fixture
def singles(servers):
    """An ordinary client of each server."""
    with contextlib.ExitStack() as stack, dask.config.set(scheduler="synchronous"):
        clients = [stack.enter_context(ws.connect(server.address)) for server in servers]
        yield clients
        for client in clients:
            for name in client:
                del client[name]


@pytest.fixture
def connect(servers, singles):
    addresses = [server.address for server in servers]
    return lambda size=None, which=slice(None): wd.connect(addresses[which], partition_bytes=size)


def held(singles):
    return [{array.name: array.length for array in client.list()} for client in singles]


def partitions(singles):
    """The lengths of each server's partitions."""
    return [[n for name, n in arrays.items() if ".dask." in name] for arrays in held(singles)]


def awkward(rng, dtype, length):
    """Skewed draws from a dtype's extremes and a few ordinary values."""
    if dtype.kind == "f":
        pool = [np.nan, -np.nan, -0.0, 0.0, np.inf, -np.inf, *rng.integers(-20, 20, 20) / 4]
    elif dtype.kind == "b":
        pool = [False, True]
    else:
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        pool = [near + step for near in (low, high // 2 - 2, high - 5) for step in range(6)]
    return rng.permutation(np.array(pool, dtype))[rng.zipf(1.2, length) % len(pool)]


def chunked(rng, values):
    """In uneven chunks, of which one is empty."""
    ends = np.sort(rng.integers(0, len(values) + 1, 2))
    return da.from_array(values, chunks=[tuple(np.diff([0, 0, *ends, len(values)]).tolist())])


def reference(call, a, b):
    """Counts places in the sorted union, so that NaN equals NaN."""
    keys, places = np.unique(np.concatenate([a, b]), return_inverse=True)
    sides = places[: len(a)].tolist(), places[len(a) :].tolist()
    if call in SET_CALLS:
        return keys[sorted(SET_CALLS[call](*map(set, sides)))]
    return keys[sorted(MULTISET_CALLS[call](*map(Counter, sides)).elements())]


def interrupted(values, event):
    """A Dask array that calls `event` when it is read for the second time, after sampling."""
    reads = []

    def read(block):
        reads.append(block)
        if len(reads) == 2:
            event()
        return block

    source = da.from_array(values, chunks=-1)
    return source.map_blocks(read, meta=values[:0], name=f"read-{id(reads)}")


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_calls_match_the_reference_however_the_operands_are_split(connect, dtype):
    rng = np.random.default_rng(DTYPES.index(dtype))
    c = connect(40 * dtype.itemsize)
    a, b = awkward(rng, dtype, 120), awkward(rng, dtype, 60)
    connect(15 * dtype.itemsize, slice(None, None, -1)).put("b", b)
    forms = [c.array(chunked(rng, a)), c.put("a", chunked(rng, a))], [chunked(rng, b), c["b"]]
    # Each call meets a third of the dtypes.
    for call in [*SET_CALLS, *MULTISET_CALLS][DTYPES.index(dtype) % 3 :: 3]:
        result = call(*(form[rng.integers(2)] for form in forms))
        assert_same(result.compute(), reference(call, a, b))
    x = forms[0][rng.integers(2)]
    assert wd.sort(x).compute().tobytes() == np.sort(a, kind="stable").tobytes()
    assert wd.unique(x).count() == len(np.unique(a))
    counted = dask.compute(*wd.unique_counts(x))
    for actual, expected in zip(counted, np.unique(a, return_counts=True), strict=True):
        assert_same(actual, expected)


@pytest.mark.parametrize("dtype", ["i1", "u8", "f4"])
def test_calls_on_many_sets(connect, dtype):
    rng, dtype = np.random.default_rng(0), np.dtype(dtype)
    c = connect(60 * dtype.itemsize)
    arrays = [awkward(rng, dtype, length) for length in (100, 40, 60, 30)]
    sets = [c.put("a", arrays[0]), c.array(arrays[1]), chunked(rng, arrays[2]), arrays[3]]
    assert_same(wd.union(sets).compute(), set_samples.at_least(1, arrays))
    assert_same(wd.intersection(dict(enumerate(sets))).compute(), set_samples.at_least(4, arrays))
    twice = wd.at_least(2, [wd.union(sets[:2]), *sets[2:]]).store("twice")
    expected = set_samples.at_least(2, [np.concatenate(arrays[:2]), *arrays[2:]])
    assert_same(twice.compute(), expected)
    assert_same(wd.overlaps(sets), set_samples.overlaps(arrays, arrays))
    assert_same(wd.overlaps(sets[:1], sets), set_samples.overlaps(arrays[:1], arrays))


def test_calls_on_many_sets_check_their_arguments_at_once(connect):
    x = connect().array(np.arange(3))
    with refused("at least one set"):
        wd.union([])
    for single in x, da.arange(3):
        with refused("not one Array"):
            wd.intersection(single)
    with refused("from 1 up"):
        wd.at_least(0, [x])
    with refused("no operand has a client"):
        wd.overlaps([da.arange(3)])


def test_a_shuffle_of_several_rounds_keeps_the_order_of_rows(connect):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"row": np.arange(3000), "key": rng.integers(0, 500, 3000)})
    folds = {op: ("row", op) for op in ("first", "last", "sum")}
    result = connect(1200).group_by(dd.from_pandas(frame, npartitions=20), "key").agg(**folds)
    assert result.npartitions > 32
    expected = frame.groupby("key").agg(**folds).reset_index()
    pd.testing.assert_frame_equal(result.compute().reset_index(drop=True), expected)


def test_a_long_expression_with_shared_steps(connect):
    x = connect().array(np.arange(10))
    for _ in range(1100):
        x = wd.set_union(x, x)
    assert x.count() == 10


@pytest.mark.parametrize("length", [0, 1])
def test_empty_arrays(connect, singles, length):
    c, values = connect(), np.arange(length, dtype=np.uint64)
    nothing = c.put("nothing", wd.setdiff1d(c.array(da.from_array(values)), values))
    assert partitions(singles) == [[], [], []]
    assert nothing.count() == 0
    assert_same(nothing.compute(), [], np.uint64)
    assert_same(wd.union1d(nothing, values).compute(), values)
    frame = dd.from_pandas(pd.DataFrame({"key": values}))
    assert len(c.group_by(frame, "key").agg(rows=(None, "count"))) == length


@pytest.mark.parametrize("wide", [np.int64, np.float64])
def test_dtypes_are_promoted_as_by_one_server(connect, wide):
    c = connect(200)
    narrow, others = np.arange(-100, 100, dtype=np.int8), np.arange(-300, 300, 3).astype(wide)
    stored = c.put("narrow", narrow)
    assert_same(wd.union1d(stored, others).compute(), np.union1d(narrow, others))
    # Its ranges were split in the wider dtype.
    rest = wd.setdiff1d(stored, others).store("rest")
    assert_same(rest.compute(), np.setdiff1d(narrow, others))
    halves = np.float32([-0.5, 1, 1.5])
    assert_same(wd.intersect1d(rest, halves).compute(), [1], np.float32)


def test_ids_never_pass_through_floats(connect):
    c, ids = connect(), np.uint64([2**63 + 1, 2**63 + 2])
    series = dd.from_pandas(pd.Series(ids, dtype="UInt64"), npartitions=2)
    assert_same(wd.setdiff1d(c.array(series), ids[:1]).compute(), ids[1:])
    for other in np.int64([1]), np.float64([1]):
        with refused("through float64"):
            wd.union1d(c.array(ids), other).count()
    with refused("through float64"):
        wd.union1d(wd.setdiff1d(c.array(np.int8([1])), np.int64([2])), np.float32([3])).count()
    with refused("holds float64 where its Dask collection says uint64"):
        c.array(da.from_array(ids).map_blocks(np.float64, dtype=np.uint64)).count()
    with refused("has nulls"):
        c.array(dd.from_pandas(pd.Series([1, None], dtype="UInt64"))).count()


def test_group_by_several_keys_matches_pandas(connect):
    rng = np.random.default_rng(1)
    frame = pd.DataFrame(
        {
            # Nearly all rows share their first key, so ranges must be split on the second.
            "shop": np.where(rng.random(2000) < 0.9, 0.0, awkward(rng, np.dtype("f8"), 2000)),
            7: rng.integers(2**64 - 50, 2**64, 2000, np.uint64),
            "price": rng.integers(0, 100, 2000, np.int32),
            "note": "unread",
        }
    )
    folds = {op: ("price", op) for op in ("sum", "min", "mean", "first", "last", "count")}
    result = connect(4000).group_by(dd.from_pandas(frame, 5), ["shop", 7]).agg(**folds)
    assert result.npartitions >= 9
    expected = frame.groupby(["shop", 7], dropna=False).agg(**folds).reset_index()
    expected = expected.astype({"sum": np.int64})
    assert result.dtypes.tolist() == expected.dtypes.tolist()
    pd.testing.assert_frame_equal(result.compute().reset_index(drop=True), expected)


def test_group_by_skips_nans_as_pandas_does(connect):
    frame = pd.DataFrame({"key": [2, 1, 2, 1, 2, 3], "x": [1.0, np.nan, 4.0, 2.0, 1.0, np.nan]})
    folds = {op: ("x", op) for op in ("sum", "count", "median", "var", "nunique")}
    result = connect(4000).group_by(dd.from_pandas(frame, 2), "key").agg(**folds, skipna=True)
    expected = frame.groupby("key").agg(**folds).reset_index()
    pd.testing.assert_frame_equal(result.compute().reset_index(drop=True), expected)


@pytest.mark.parametrize("order", ["random", "sorted", "periodic"])
def test_skewed_keys_are_spread_evenly(connect, singles, order):
    rng = np.random.default_rng(2)
    keys = (rng.pareto(0.3, 120_000) * 1000).clip(max=2.0**62).astype(np.int64)
    keys = {"random": keys, "sorted": np.sort(keys), "periodic": np.arange(120_000) % 1024}[order]
    connect(80_000).put("keys", da.from_array(keys, chunks=[(100_000, 100, 19_900)]))
    for lengths in partitions(singles):
        assert sum(lengths) == pytest.approx(40_000, rel=0.1)
        assert max(lengths) < 15_000


def test_a_small_stored_array_does_not_draw_a_large_one_to_its_server(connect, singles):
    c = connect()
    wd.union1d(c.put("ids", [5]), da.arange(3000, chunks=500)).store("ids")
    assert [sum(each) for each in partitions(singles)] == pytest.approx([1000] * 3, rel=0.1)


def test_a_store_spreads_keys_that_were_added_at_one_end(connect, singles):
    c = connect()
    wd.union1d(c.put("ids", da.arange(3000)), da.arange(3000, 4500)).store("ids")
    assert [sum(each) for each in partitions(singles)] == pytest.approx([1500] * 3, rel=0.1)


def test_the_largest_stored_operand_stays_where_it_is(connect):
    c = connect(4000)
    ids, evens = c.put("ids", da.arange(3000)), da.arange(0, 1000, 2)
    for other, fetches in (evens, False), (c.put("evens", evens), True):
        both = wd.intersect1d(ids, other).to_dask_array()
        assert_same(both.compute(), np.arange(0, 1000, 2))
        fetched = [task.args[1][0] for key, task in both.dask.items() if "fetch" in key[0]]
        assert {name.split(".")[0] for name in fetched} == ({"evens"} if fetches else set())


@pytest.mark.parametrize(("copies", "when"), [(2_000_000, "bytes of memory"), (900_000, "needed")])
def test_a_key_too_large_for_one_server_is_named(connect, singles, copies, when):
    keys = da.concatenate([da.arange(1000), da.full(copies, 2**62 + 1), -da.arange(1000)])
    cause = rf"server 127.0.0.1:\d+.*{when}.*the key {2**62 + 1} alone has about [\d,]+ bytes"
    with refused(cause, StatusCode.RESOURCE_EXHAUSTED):
        connect().put("keys", keys)
    assert held(singles) == [{}, {}, {}]


def test_stored_arrays_are_listed_replaced_and_deleted(connect, singles):
    c = connect(800)
    ids = c.put("ids", da.arange(500) // 2, as_set=True)
    c.put("ids.dask.x", [1])
    singles[1].put("ids", [2])
    before = held(singles)
    wd.union1d(ids, [-1]).store("ids")
    assert_same(ids.compute(), np.arange(-1, 250))
    assert sum(map(sum, partitions(singles))) == 251 + 1 + before[0]["ids.dask.x.dask"]
    assert list(c) == ["ids", "ids.dask.x"]
    del c["ids"], c["ids.dask.x"]
    assert "ids" not in c
    assert held(singles) == [{}, {"ids": 1}, {}]
    for call in ids.count, lambda: c.__delitem__("ids"):
        with refused("'ids' lacks its manifest", StatusCode.NOT_FOUND):
            call()


def test_a_server_missing_from_the_list_is_named(connect, servers):
    connect().put("ids", da.arange(100))
    with refused(f"lacks partitions on {servers[2].address}: ", StatusCode.NOT_FOUND):
        connect(which=slice(2))["ids"].count()


def test_two_addresses_of_one_server_lose_nothing(servers, singles):
    c = wd.connect([servers[0].address, f"ipv4:{servers[0].address}"])
    wd.union1d(c.put("ids", da.arange(10)), [10]).store("ids")
    assert_same(c["ids"].compute(), np.arange(11))


def test_a_failed_store_leaves_the_old_array_and_nothing_else(connect, singles):
    c = connect()
    c.put("ids", da.arange(100))
    before = held(singles)
    with refused("resident", StatusCode.RESOURCE_EXHAUSTED):
        c.put("ids", da.arange(2_500_000) << 32)  # Too sparse to pack.
    with refused("server 127.0.0.1", StatusCode.FAILED_PRECONDITION):
        c.put("ids", np.arange(9), persist=True)

    def interrupt():
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        c.put("ids", interrupted(np.arange(9), interrupt))
    assert held(singles) == before
    assert_same(c["ids"].compute(), np.arange(100))


@pytest.mark.parametrize("reads", [False, True])
def test_of_two_stores_at_once_one_is_aborted(connect, singles, reads):
    c = connect()
    ids = c.put("ids", da.arange(100))
    slow = interrupted(np.array([200]), lambda: wd.union1d(ids, [100]).store("ids"))
    with refused("ids", StatusCode.ABORTED):
        c.put("ids", wd.union1d(ids, slow) if reads else slow)
    assert_same(ids.compute(), np.arange(101))
    wd.union1d(ids, [200]).store("ids")
    assert sum(map(sum, partitions(singles))) == 102


def test_a_store_whose_tasks_run_twice(connect, singles):
    def twice(graph, keys, **options):
        dask.get(graph, keys)
        return dask.get(graph, keys)

    with dask.config.set(scheduler=twice):
        ids = connect().put("ids", da.arange(100))
    assert_same(ids.compute(), np.arange(100))
    assert sum(map(sum, partitions(singles))) == 100


def test_the_stored_format_is_read(connect, singles):
    name = "old.dask.0123456789abcdef.4"
    part = {"name": name, "length": 2, "sample": [3, 9], "server": "another-address:1"}
    saved = json.dumps({"dtype": "uint16", "partitions": [part]}).encode()
    singles[1].put("old.dask", np.frombuffer(saved, np.uint8))
    singles[2].put(name, np.uint16([3, 9]))
    assert_same(connect()["old"].compute(), [3, 9], np.uint16)
    singles[1].put("old.dask", [1, 2])
    with refused("old.dask on .* isn't a manifest"):
        connect()["old"].count()


@pytest.mark.usefixtures("singles")
def test_a_token_reaches_the_server_and_shows_in_no_task(tmp_path):
    (tmp_path / "tokens").write_text("open-sesame-0123456789 prefix=team.\n")
    with Server("--token-file", tmp_path / "tokens") as server:
        c = wd.connect([server.address], token="open-sesame-0123456789")
        ids = c.put("team.ids", [2, 1]).to_dask_array()
        assert_same(ids.compute(), [1, 2])
        assert list(c) == ["team.ids"]
        with refused(f"server {server.address}", StatusCode.UNAUTHENTICATED):
            wd.connect([server.address])["team.ids"].count()
    shown = repr([task.args for key, task in ids.dask.items() if key[0].startswith("run")])
    assert server.address in shown
    assert "sesame" not in shown + repr(c)


def test_mistakes_are_named(connect):
    c, frame = connect(), dd.from_pandas(pd.DataFrame({"key": [1], "note": ["a"]}))
    for match, call in {
        "a list with an address": lambda: wd.connect("a:1,b:1"),
        "partition_bytes": lambda: connect(0),
        "one dimension": lambda: c.array(da.zeros((2, 2))),
        "one column at a time": lambda: c.array(frame),
        "no operand has a client": lambda: wd.unique(da.arange(3)),
        "different servers": lambda: wd.merge(c["a"], connect(which=slice(1))["b"]),
        "name must match": lambda: c.put("n" * 97, [1]),
        "needs a key": lambda: c.group_by(frame, []).agg(),
        "distinct name": lambda: c.group_by(frame, "key").agg(key=(None, "count")),
        "unknown reducer": lambda: c.group_by(frame, "key").agg(mid=("key", "mode")),
        "no argmin": lambda: c.group_by(frame, "key").agg(row=("key", "argmin")),
        "unsupported dtype": lambda: c.group_by(frame, "note").agg(),
        "expected a Dask DataFrame": lambda: c.group_by(frame.compute(), "key"),
    }.items():
        with refused(match):
            call()
    with pytest.raises(KeyError, match="price"):
        c.group_by(frame, "key").agg(total=("price", "sum"))
    with pytest.raises(TypeError, match="to_dask_array"):
        np.asarray(c["a"])


def test_warpset_alone_does_not_import_dask():
    program = "import sys, warpset; assert 'dask' not in sys.modules"
    subprocess.run([sys.executable, "-c", program], env=ENVIRONMENT, check=True)


def test_storing_an_empty_list_asks_for_a_dtype(connect):
    with pytest.warns(UserWarning, match="'new' is stored as float64"):
        assert connect().put("new", [], as_set=True).count() == 0


@pytest.mark.parametrize("dtype", identifier_samples.WIDTHS)
def test_identifiers_are_spread_stored_and_grouped(connect, singles, dtype):
    rng, c = random.Random(0), connect(2000)
    keys = identifier_samples.pool(rng, identifier_samples.WIDTHS[dtype])
    a, b, other = rng.choices(keys, k=300), keys[::2], keys[: len(keys) // 2]
    texts = [identifier_samples.text(key, dtype) for key in a]
    frame = dd.from_dict({"id": [*map(str.upper, texts)], "n": range(300)}, npartitions=3)
    stored = c.put("b", da.from_array(identifier_samples.raw(b, dtype), chunks=9), dtype=dtype)
    assert all(partitions(singles))
    assert {each.dtype for s in singles for each in s.list("b.dask.")} == {dtype}

    fresh = wd.setdiff1d(c.array(frame["id"], dtype), stored)
    assert fresh.compute().tolist() == sorted(set(a) - set(b))
    both = wd.intersect1d(stored, c.put("other", other, dtype=dtype))
    assert both.to_strings() == [identifier_samples.text(k, dtype) for k in b if k in other]
    groups = c.group_by(frame, "id", dtypes={"id": dtype}).agg(n=(None, "count")).compute()
    assert list(zip(groups["id"], groups["n"], strict=True)) == sorted(Counter(texts).items())
    with refused("can't be mixed"):
        wd.union1d(stored, da.arange(3)).count()
