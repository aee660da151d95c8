"""A user's own functions and scans, against plain loops."""

import functools
import itertools
import math
import operator
import os
import re
import shutil
import uuid
from pathlib import Path

import grpc
import numpy as np
import pytest
import warpset as ws
from support import DTYPES, Server, assert_same, refused
from warpset.v1 import operations_pb2

REDUCERS = ["sum", "prod", "min", "max", "mean", "count", "first", "last", "and", "or", "xor"]


def compose(f, g):
    return f[0] * g[0], f[1] * g[0] + g[1]


def runs_of(keys, same=operator.eq):
    """The rows of each."""
    starts = [i for i in range(len(keys)) if i == 0 or not same(keys[i - 1], keys[i])]
    return [slice(*pair) for pair in itertools.pairwise([*starts, len(keys)])]


def wandering(rng, length, mean_run=6):
    return np.cumsum(rng.random(length) < 1 / mean_run) * 7 % 50


@pytest.mark.parametrize("length", [0, 1, 2, 33, 2500])
def test_rows_are_combined_in_order(c, length):
    rng = np.random.default_rng(length)
    keys = wandering(rng, length, mean_run=40)
    maps = [rng.integers(0, 2**32, length, np.uint32) | 1 for _ in range(2)]
    rows = list(zip(*(column.tolist() for column in maps), strict=True))

    def wrapping(f, g):
        return tuple(each % 2**32 for each in compose(f, g))

    runs = runs_of(keys)
    scanned = [row for run in runs for row in itertools.accumulate(rows[run], wrapping)]
    firsts, folds, scans = c.run(
        *ws.reduce_by_key(keys, maps, compose), ws.scan(maps, compose, by=keys)
    )
    assert_same(firsts, [keys[run.start] for run in runs], keys.dtype)
    for column in range(2):
        assert_same(scans[column], [row[column] for row in scanned], np.uint32)
        assert_same(folds[column], [scanned[run.stop - 1][column] for run in runs], np.uint32)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_a_function_keeps_its_dtype(c, dtype):
    rng = np.random.default_rng(dtype.num)
    keys, values = wandering(rng, 90).astype(dtype), rng.integers(0, 120, 90).astype(dtype)
    expected = [functools.reduce(np.add, values[run]) for run in runs_of(keys)]
    assert_same(ws.reduce_by_key(c.array(keys), values, lambda a, b: a + b)[1], expected, dtype)


def reduce_prefix(prefix, reducer):
    if reducer in ("and", "or", "xor"):
        return getattr(np, f"bitwise_{reducer}").reduce(prefix)
    plain = {"count": np.int64(len(prefix)), "first": prefix[0], "last": prefix[-1]}
    return plain[reducer] if reducer in plain else getattr(np, reducer)(prefix)


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int64", "float32"])
def test_a_scan_reduces_each_prefix(c, dtype):
    rng = np.random.default_rng(3)
    keys, values = wandering(rng, 60, mean_run=4), rng.integers(0, 4, 60).astype(dtype)
    if dtype == "float32":
        values[[7, 31]] = np.nan, np.inf
    prefixes = [values[run][: n + 1] for run in runs_of(keys) for n in range(len(keys[run]))]
    for reducer in REDUCERS[: 8 if dtype == "float32" else None]:
        with np.errstate(invalid="ignore"):
            expected = [reduce_prefix(prefix, reducer) for prefix in prefixes]
        assert_same(ws.scan(c.array(values), reducer, by=keys), expected)


def test_a_nan_or_a_huge_value_leaves_other_runs_alone(c):
    sums = ws.scan(c.array([np.nan, 1, 1e300, 1, 0.25, 0.5]), by=[0, 0, 1, 1, 2, 2])
    assert_same(sums, [np.nan, np.nan, 1e300, 1e300, 0.25, 0.75])


def test_an_exclusive_scan_starts_each_run_with_its_default(c):
    x, keys = c.array([4, 1, 8, 2], "int16"), [0, 0, 0, 1]

    def scan(op, **options):
        return ws.scan(x, op, by=keys, exclusive=True, **options)

    assert_same(scan("sum"), [0, 4, 5, 0], np.int64)
    assert_same(scan("min"), [32767, 4, 1, 32767], np.int16)
    assert_same(scan("mean"), [np.nan, 4, 2.5, np.nan])
    assert_same(scan("mean", default=-1), [-1, 4, 2.5, -1])
    assert_same(scan("last", default=-1), [-1, 4, 1, -1], np.int16)
    assert_same(scan(ws.maximum, default=x.min()), [1, 4, 4, 1], np.int16)
    assert_same(ws.scan([x, x], compose, exclusive=True, default=(1, 0))[1], [0, 4, 5, 48], "i2")
    with refused("the default is float64"):
        scan("sum", default=0.5)
    with refused("only an exclusive scan"):
        ws.scan(x, default=1)


def test_a_default_need_only_fit(c):
    def scan(dtype, default):
        return ws.scan(c.array([1, 1], dtype), "max", exclusive=True, default=default)

    assert_same(scan("uint8", np.int64(5)), [5, 1], np.uint8)
    assert_same(scan("bool", 0), [False, True])
    with refused("300 doesn't fit in int8"):
        scan("int8", np.int64(300))
    with refused("the default is int64, but the scan gives bool"):
        scan("bool", 7)


def test_a_count_needs_no_values(c):
    assert_same(ws.scan(None, "count", by=c.array([5, 5, 3, 5])), [1, 2, 1, 1])


def test_keys_may_be_floats_or_several_columns(c):
    ones = c.full(5, 1, "int64")
    assert_same(ws.scan(ones, by=[np.nan, np.nan, 0.0, -0.0, 1.0]), [1, 2, 1, 2, 1])
    assert_same(ws.scan(ones, by=[[1, 1, 1, 2, 2], [5, 5, 6, 6, 6]]), [1, 2, 1, 1, 2])


def test_keys_may_be_identifiers(c):
    ids = c.array([uuid.UUID(int=n) for n in (9, 9, 2**100)], "uuid")
    keys, folds = ws.reduce_by_key(ids, [1, 2, 4], operator.or_)
    assert keys.to_strings() == [str(uuid.UUID(int=n)) for n in (9, 2**100)]
    assert_same(folds, [3, 4])
    assert_same(ws.scan(ids, "count", by=ids), [1, 2, 1])
    with refused("identifiers"):
        ws.scan(ids, ws.maximum).numpy()


@pytest.mark.parametrize("length", [0, 1, 2, 200])
def test_same_compares_neighbours(c, length):
    def near(x, y):
        return (y >= x) & (y - x < 9)

    rng = np.random.default_rng(length)
    keys, values = wandering(rng, length, mean_run=1.5), rng.integers(0, 99, length)
    runs = runs_of(keys, near)
    for op in "max", ws.maximum:
        firsts, folds = c.run(*ws.reduce_by_key(keys, values, op, same=near))
        assert_same(firsts, [keys[run.start] for run in runs], np.int64)
        assert_same(folds, [values[run].max() for run in runs], np.int64)
    counts = ws.scan(c.array(values), "count", by=keys, same=near)
    assert_same(counts, [n + 1 for run in runs for n in range(len(keys[run]))], np.int64)
    assert (
        ws.reduce_by_key(c.array(keys), None, "count", same=lambda x, y: False)[0].count() == length
    )


def test_functions_stand_beside_reducers(c):
    shop, flags = c.array([2, 1, 2, 1]), c.array([1, 2, 4, 8])
    table = ws.group_by(shop).agg(digits=(flags, lambda a, b: b), total=(flags, "sum"))
    assert [each.tolist() for each in c.run(*table.values())] == [[1, 2], [8, 4], [10, 5]]
    _, (low, both) = ws.reduce_by_key([1, 5, 12, 13], flags, ["min", operator.or_], bucket=10)
    assert [each.tolist() for each in c.run(low, both)] == [[1, 4], [3, 12]]


def test_local_keys_of_runs_take_the_client_of_the_values(c):
    keys, values = [1, 1, 2], c.array([1, 2, 4])
    assert_same(ws.reduce_by_key(keys, values, same=operator.eq)[0], [1, 2])
    assert_same(ws.reduce_by_key(keys, values, [operator.or_])[0], [1, 2])


def test_an_op_of_a_list_folds_one_column(c):
    x = c.array([1, 2])
    with refused("folds one column"):
        ws.reduce_by_key(x, [[x, x], x], [compose, "max"])


def test_a_function_computes_with_answers_that_are_certain(c):
    x = c.array([3, 1, 2], "uint8")
    assert_same(ws.scan(x, lambda a, b: ws.where(~(a > 300), a + b, b)), [3, 4, 6], np.uint8)
    assert_same(ws.scan(x, lambda a, b: a + b + ws.full_like(a, 5) * 2), [3, 14, 26], np.uint8)
    assert_same(ws.sort(x, key=lambda a: (a < 300, ~(a < 300), a)), [1, 2, 3], np.uint8)


def walk_merge(a, b, key):
    """Each element, with which sides have it, and from which it came."""
    a, b = list(a), list(b)
    while a or b:
        if a and b and key(a[0]) == key(b[0]):
            b.pop(0)
            yield a.pop(0), "both"
        elif not b or (a and key(a[0]) < key(b[0])):
            yield a.pop(0), "a"
        else:
            yield b.pop(0), "b"


@pytest.mark.parametrize("key", [abs, lambda x: (x % 3, -abs(x))], ids=["one", "tuple"])
def test_elements_are_compared_by_their_keys(c, key):
    rng = np.random.default_rng(5)
    kept = {
        ws.set_difference: ["a"],
        ws.set_intersection: ["both"],
        ws.set_union: ["a", "b", "both"],
        ws.set_symmetric_difference: ["a", "b"],
    }
    for length in 0, 1, 40:
        given = rng.integers(-9, 10, length), rng.integers(-9, 10, 25)
        a, b = (sorted(side.tolist(), key=key) for side in given)
        x, y = (ws.sort(c.array(side), key=key) for side in given)
        assert_same(x, a, np.int64)
        assert_same(given[1][ws.argsort(c.array(given[1]), key=key).numpy()], b)
        assert_same(ws.merge(x, y, key=key), sorted(a + b, key=key))
        for call, sides in kept.items():
            expected = [each for each, side in walk_merge(a, b, key) if side in sides]
            assert_same(call(x, y, key=key), expected, np.int64)


def test_values_follow_elements_that_have_keys(c):
    a, b = c.array([1, -2, 3]), c.array([2, -4])
    results = c.run(*ws.set_union(a, b, key=abs, values=([10, 20, 30], [40, 50])))
    assert [each.tolist() for each in results] == [[1, -2, 3, -4], [10, 20, 30, 50]]
    with refused("isn't sorted"):
        ws.set_difference(c.array([-2, 1]), b, key=abs).numpy()


def test_a_list_that_has_keys_takes_a_dtype_as_it_does_without(c):
    ids = c.put("ids", np.array([2, 2**63 + 4], np.uint64))
    assert_same(ws.set_difference(ids, [3], key=lambda x: x >> 1), [2**63 + 4], np.uint64)
    assert_same(ws.set_union([], c.array([1, -2]), key=abs), [1, -2])


def test_keys_that_several_steps_read_are_sent_once(c):
    keys, x = list(range(300_000)), c.arange(300_000)
    for result in (
        ws.sort(keys, x, key=abs)[1],
        ws.set_union(keys, x, key=abs),
        ws.reduce_by_key(keys, x, same=operator.eq)[0],
        operator.add(*ws.scan([x, x], by=keys)),
    ):
        assert set(re.findall(r"input\d+", result.explain())) == {"input0"}


def test_a_function_reads_resident_arrays_at_each_run(c):
    values = c.put("values", [1, 2, 3, 4])
    c.put("cap", [5])
    capped = ws.scan(values, lambda a, b: ws.minimum(a + b, c["cap"] + values.min()))
    assert_same(capped, [1, 3, 6, 6])
    c.put("cap", np.array([1], np.int8))
    assert_same(capped, [1, 2, 2, 2])
    with refused("must have one element"):
        ws.scan(values, lambda a, b: a + values).numpy()


def test_a_function_that_is_not_associative_repeats(c):
    values = c.put("values", np.random.default_rng(0).normal(size=100_000))
    wrong = ws.scan(values, lambda a, b: (a / b).astype("int8") - a % b)
    assert_same(wrong, wrong.numpy())


@pytest.mark.parametrize(
    "op",
    [lambda a, b: a if a > b else b, lambda a, b: a and b, max, lambda a, b: math.sqrt(a) + b],
    ids=["if", "and", "max", "math"],
)
def test_control_flow_points_to_where(c, op):
    with pytest.raises(TypeError, match=r"ws\.where"):
        ws.scan(c.array([1.0, 2.0]), op)


@pytest.mark.parametrize(
    ("op", "message"),
    [
        (lambda a, b: a / b, "is given int64 and returns float64"),
        (lambda a, b: (a, b), "returns 2 values for rows of 1"),
        (lambda a, b: None, "must return a value"),
        (lambda a, b: a.cumsum() + b, "one row at a time"),
        (lambda a, b: a + np.arange(3), "an array of 3 elements"),
        (lambda group: group.max(), "called with two rows"),
        ("median", "scan takes a function or one of"),
    ],
    ids=["dtype", "width", "none", "cumsum", "array", "group", "statistic"],
)
def test_a_mistake_in_a_function_is_named(c, op, message):
    with refused(message):
        ws.scan(c.array([1, 2, 3]), op).numpy()


def test_the_limits_are_as_stated(c):
    x = c.array([1, 2, 4])

    def of_terms(count):
        return ws.scan(x, lambda a, b: functools.reduce(operator.or_, [b] * count, a))

    def of_constants(count):
        return ws.scan(x, lambda a, b: functools.reduce(ws.maximum, range(-count, 0), a | b))

    def of_columns(count):
        return ws.scan([x] * count, lambda f, g: [*map(operator.or_, f, g)])[-1]

    for function, limit in (of_terms, 256), (of_constants, 64), (of_columns, 16):
        assert_same(function(limit), [1, 3, 7])
        with refused(f"has {limit + 1} {function.__name__[3:]}, and the limit is {limit}"):
            function(limit + 1).numpy()


def test_a_term_reads_only_earlier_values(c, monkeypatch):
    add = {"binary": operations_pb2.BINARY_FUNCTION_ADD, "operands": [0, 2]}
    message = {"terms": [add], "results": [2]}
    monkeypatch.setattr(ws._tracing.Trace, "message", lambda *_: message)
    with refused("term 0: refers to value 2, but only 2 come before it"):
        ws.scan(c.array([1, 2]), operator.add).numpy()


def hiding_nvrtc(folder):
    """A launcher of a copy of the server. That looks for libraries in ../lib before anywhere else,
    and finds an empty file there.
    """
    program = Path(shutil.which("warpset-server")).resolve()
    for name in "bin", "lib":
        (folder / name).mkdir()
    shutil.copy(program, folder / "bin")
    (folder / "lib/libnvrtc.so.13").touch()
    for library in program.parent.parent.glob("lib/*.so*"):
        if not library.name.startswith("libnvrtc"):
            (folder / "lib" / library.name).symlink_to(library)
    return "env", f"PATH={folder / 'bin'}"


@pytest.mark.skipif(os.environ.get("WARPSET_TEST_BACKEND") != "cuda", reason="needs a GPU")
def test_a_gpu_server_without_nvrtc_refuses_only_what_it_must_compile(tmp_path, capfd):
    with Server(launcher=hiding_nvrtc(tmp_path)) as server, ws.connect(server.address) as c:
        keys, values = c.array([1, 1, 2]), c.array([-1, 2, -4])
        for compiled in ws.scan(values), ws.reduce_by_key(keys, values, operator.add)[1]:
            with refused("without NVRTC's library", grpc.StatusCode.FAILED_PRECONDITION):
                c.put("result", compiled)
        assert "result" not in c

        assert_same(ws.reduce_by_key(keys, values, same=operator.eq)[1], [1, -4])
        assert_same(ws.sort(values, key=abs, descending=True), [-4, 2, -1])
        # Large enough to be fused otherwise.
        x = c.put("x", c.arange(10**7))
        assert_same(x[x % 2 == 1].sum(), (10**7 // 2) ** 2)
    assert "no kernel can be generated without NVRTC's library" in capfd.readouterr().err
