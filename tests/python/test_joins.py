"""Joins, lookups, repeats and bin counts, against nested loops and NumPy."""

import re
import uuid

import grpc
import numpy as np
import pytest
import warpset as ws
from support import DTYPES, assert_same, refused

BIG = 1_500_000_000_000_000_001


def random_keys(rng, dtype):
    """With repeats and a dtype's extremes, and often none at all."""
    if dtype.kind == "f":
        pool = [np.nan, -0.0, 0.0, np.inf, -np.inf, 1.5]
    else:
        pool = [0, 1] if dtype.kind == "b" else [np.iinfo(dtype).min, np.iinfo(dtype).max, 1, 2, 3]
    return rng.choice(np.array(pool, dtype), rng.choice([0, 1, 5, 30]))


def pairs(a, b):
    """Of two lists of columns. NaN is a key like any other."""
    equal = [(x[:, None] == y) | ((x != x)[:, None] & (y != y)) for x, y in zip(a, b, strict=True)]
    return np.nonzero(np.all(equal, axis=0))


def check_join_and_lookup(c, a, b, given=lambda columns: columns):
    left, right = pairs(a, b)
    first = np.full(len(a[0]), -1)
    for i, j in zip(left[::-1], right[::-1], strict=True):
        first[i] = j
    found = ws.lookup(given(a), given(b), np.arange(len(b[0])), default=-1)
    results = c.run(*ws.join(given(a), given(b)), found)
    for actual, expected in zip(results, (left, right, first), strict=True):
        assert_same(actual, expected)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_join_and_lookup_match_every_pair(c, dtype):
    rng = np.random.default_rng(dtype.num)
    for _ in range(10):
        a, b = random_keys(rng, dtype), random_keys(rng, dtype)
        check_join_and_lookup(c, [a], [b], given=lambda columns: columns[0])


@pytest.mark.parametrize("dtypes", ["i1 f4", "u8 f8", "i8 u8 ? f4"])
def test_keys_may_be_several_columns(c, dtypes):
    rng = np.random.default_rng(1)

    def table():
        rows = rng.choice([0, 40, 40])
        return [rng.integers(0, 3, rows).astype(dtype) for dtype in dtypes.split()]

    for _ in range(6):
        check_join_and_lookup(c, table(), table())


def test_identifiers_are_keys_and_values(c):
    a, b, other = (uuid.UUID(int=number << 100) for number in (1, 2, 3))
    assert [rows.tolist() for rows in c.run(*ws.join([b, a], [a, b, a]))] == [[0, 1, 1], [1, 0, 2]]
    assert_same(ws.lookup(c.array([b, other]), [a, b], [10, 20]), [20, 0])
    keys = c.array([5, 6])
    assert ws.lookup(keys, [5], [a]).to_strings() == [str(a), str(uuid.UUID(int=0))]
    for default in b, str(b):
        assert ws.lookup(keys, [5], [a], default).to_strings() == [str(a), str(b)]
    assert ws.repeat(c.array([a, b]), [0, 2]).to_strings() == [str(b)] * 2
    assert ws.full_like(keys, b, "uuid").to_strings() == [str(b)] * 2
    assert ws.join(c.array([a]), [])[0].count() == 0


@pytest.mark.parametrize("repeats", [0, 1, 20_000])
@pytest.mark.parametrize("form", ["shuffled", "sorted", "set"])
def test_a_long_join_matches_pandas(c, form, repeats):
    pd = pytest.importorskip("pandas")
    rng = np.random.default_rng(repeats)
    a, b = rng.integers(0, 90_000, 100_000), rng.permutation(90_000)[:50_000]
    b = np.concatenate([b, b[:repeats]])
    b = {"shuffled": b, "sorted": np.sort(b), "set": np.unique(b)}[form]
    left, right = ws.join(c.put("a", a), c.put("b", b, as_set=form == "set"))
    c.run(store={"left": left, "right": right})
    sides = [pd.DataFrame({"key": keys}).reset_index() for keys in (a, b)]
    merged = sides[0].merge(sides[1], on="key").sort_values(["index_x", "index_y"])
    assert_same(c["left"], merged["index_x"].to_numpy())
    assert_same(c["right"], merged["index_y"].to_numpy())
    assert left.count() == len(merged)
    if form == "set":
        assert "numbers_below" not in right.explain(physical=True)


def test_keys_are_promoted_exactly(c):
    ids = c.put("ids", np.array([BIG, BIG + 1], np.uint64))
    assert_same(ws.join([BIG + 1], ids)[1], [1])
    assert_same(ws.join(np.array([-1, 255], np.int16), c.array([255], "u1"))[0], [1])
    for other in np.array([float(BIG)]), np.array([-1]):
        with refused("would go through float64"):
            ws.join(ids, other)[0].numpy()
        with refused("would go through float64"):
            ws.lookup(other, ids, [1, 2]).numpy()


def test_lookup_defaults(c):
    keys, table = c.array([2, 9]), [1, 2]
    ids, flags, prices = np.array([1, BIG], "u8"), np.array([True, True]), np.array([1, 2], "f4")
    found = c.run(ws.lookup(keys, table, [ids, flags, prices]))[0]
    for actual, values in zip(found, (ids, flags, prices), strict=True):
        assert_same(actual, [values[1], 0], values.dtype)
    found = ws.lookup(keys, table, [ids, prices], default=[7, np.nan])
    assert_same(found[0], [BIG, 7], "u8")
    assert_same(found[1], [2, np.nan], "f4")
    assert_same(ws.lookup(keys, table, np.array([10, 20], "i1"), default=keys), [20, 9])
    assert_same(ws.lookup(keys, table, ids, np.int64(7)), [BIG, 7], "u8")
    assert_same(ws.lookup(keys, table, prices, np.float64(0.5)), [2, 0.5], "f4")
    for default in np.nan, -1, 0.5, np.int8(-1):
        with refused("uint64, which can't hold the default"):
            ws.lookup(keys, table, ids, default)
    with refused("2 value columns need one default or as many, not 3"):
        ws.lookup(keys, table, [ids, flags], [0, 0, 0])


def test_repeat_and_bincount_match_numpy(c):
    rng = np.random.default_rng(2)
    for dtype in [dtype for dtype in DTYPES if dtype.kind != "f"] * 2:
        counts = rng.integers(0, 7, rng.choice([0, 1, 25])).astype(dtype)
        values, shortest = rng.integers(-9, 9, len(counts)) / 4, rng.integers(10)
        lazy, whole = c.put("counts", counts), counts.astype(np.int64)
        repeated = c.run(ws.repeat([values, counts], lazy))[0]
        assert_same(repeated[0], np.repeat(values, whole))
        assert_same(repeated[1], np.repeat(counts, whole))
        assert_same(ws.repeat(lazy, shortest), np.repeat(counts, shortest))
        assert_same(ws.bincount(lazy, minlength=shortest), np.bincount(whole, None, shortest))
        assert_same(ws.bincount(lazy, values), np.bincount(whole, values), np.float64)
    assert_same(ws.repeat(c.array([], "i1"), []), [], "i1")


def test_counts_are_whole_and_not_negative(c):
    stored = c.put("stored", [3, -2])
    for call in ws.bincount, lambda counts: ws.repeat([1, 2], counts):
        for counts, cause in ([3, -2], "negative"), (stored, "negative"), ([1.0, 2.0], "integers"):
            with refused(cause):
                c.run(call(counts))


@pytest.mark.parametrize("dtype", ["i8", "u8"])
def test_the_largest_element_has_too_many_bins(c, dtype):
    with refused("no array has over", grpc.StatusCode.RESOURCE_EXHAUSTED):
        ws.bincount(c.array([1, np.iinfo(dtype).max], dtype)).numpy()


def test_a_length_from_the_data_needs_no_second_request(c, server):
    counts = c.put("counts", [2, 0, 1])
    decoded = ws.repeat([7, 8, 9], counts)
    arrays = ws.arange_like(decoded, start=5, step=-2), ws.full_like(decoded, 1.5, "f4")
    with server.counting_calls() as calls:
        numbers, halves, ones, bins = c.run(*arrays, ws.full_like(decoded, 1), ws.bincount(decoded))
    assert calls.total() == 1
    assert_same(numbers, [5, 3, 1])
    assert_same(halves, [1.5] * 3, "f4")
    assert_same(ones, [1] * 3)
    assert_same(bins, np.bincount([7, 7, 9]))


def test_small_operands_may_give_more_than_one_reply_holds(c):
    rows = 800
    assert rows * rows * 8 > c.info().limits["unary_result_bytes"]
    same, total = c.put("same", np.zeros(rows, "i1")), c.put("total", [rows * rows])
    assert_same(ws.join(same, same)[1], np.tile(np.arange(rows), rows))
    for count in total, rows * rows:
        assert_same(c.run(ws.repeat(7, count))[0], np.full(rows * rows, 7))
        assert_same(c.run(ws.bincount(count))[0], np.bincount([rows * rows]))


def test_a_join_that_is_too_large_is_refused_with_its_rows(c):
    same = c.full(100_000, 1, "i1")
    with refused("10,?000,?000,?000", grpc.StatusCode.RESOURCE_EXHAUSTED):
        ws.join(same, same)[0].numpy()


def test_a_join_of_uploads_may_outgrow_its_first_reservation(c):
    left, right = np.arange(600_000) // 2, np.arange(6) // 3
    pairs = ws.join(c.array(left % 2), right)
    assert "input0" in pairs[0].explain()
    left_rows, right_rows = c.run(*pairs)
    assert_same(left_rows, np.repeat(np.arange(600_000), 3))
    assert_same(right_rows, (left[:, None] % 2 * 3 + np.arange(3)).ravel())


def test_a_plan_of_many_long_repeats_runs_only_a_few_times(c, server):
    def repeats_run():
        series = r'^warpset_operation_seconds_count\{operation="repeat"\} (\S+)$'
        return sum(map(float, re.findall(series, server.metrics(), re.MULTILINE)))

    counts, before = range(20_000, 20_030), repeats_run()
    sums = c.run(*(ws.repeat(c.array([3]), count).sum() for count in counts))
    assert [total.item() for total in sums] == [3 * count for count in counts]
    assert len(counts) <= repeats_run() - before <= 4 * len(counts)
