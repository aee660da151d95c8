"""The reducers that need more than a fold, against NumPy on each group."""

import warnings

import numpy as np
import pytest
import warpset as ws
from support import DTYPES, assert_same, refused

STATISTICS = ["var", "std", "median", "nunique", "argmin", "argmax", "any", "all"]
OTHERS = ["sum", "min", "max", "mean", "count", "first", "last"]


def random_values(rng, dtype, length):
    values = rng.integers(0, 4, length).astype(dtype)
    if dtype.kind == "f":
        odd = rng.random(length) < rng.choice([0, 0.3, 0.9])
        values[odd] = rng.choice([np.nan, np.nan, -0.0, -1.5], odd.sum())
    return values


def expected(op, values, rows, skipna, ddof):
    """For the group at these rows of `values`."""
    if skipna:
        rows = rows[values[rows] == values[rows]]
    group = values[rows]
    if op in ("argmin", "argmax"):
        return rows[getattr(np, op)(group)] if len(rows) else -1
    if op in ("min", "max", "first", "last") and not len(rows):
        return np.nan
    calls = {
        "var": lambda x: np.var(x.astype(float), ddof=ddof) if len(x) > ddof else np.nan,
        "std": lambda x: np.std(x.astype(float), ddof=ddof) if len(x) > ddof else np.nan,
        "median": lambda x: np.median(x.astype(float)),
        "nunique": lambda x: len(np.unique(x)),
        "count": len,
        "first": lambda x: x[0],
        "last": lambda x: x[-1],
    }
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)
        return (calls.get(op) or getattr(np, op))(group)


def check(op, lazy, actual, wanted):
    assert actual.dtype == lazy.dtype, op
    np.testing.assert_allclose(actual.astype(float), np.array(wanted, float), 1e-6, err_msg=op)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_groups_runs_and_whole_arrays_match_numpy(c, dtype):
    rng, ops = np.random.default_rng(dtype.num), STATISTICS + OTHERS
    for length in [0, 1, 12, 60] * (3 if dtype.kind == "f" else 1):
        keys, values = rng.integers(0, 4, length), random_values(rng, dtype, length)
        x, everything = c.array(values), np.arange(length)
        groups = [np.flatnonzero(keys == key) for key in np.unique(keys)]
        runs = np.split(everything, np.flatnonzero(np.diff(keys)) + 1) if length else []
        for skipna in False, True:
            table = ws.group_by(keys).agg(**{op: (x, op) for op in ops}, skipna=skipna)
            cases = [(ops, [table[op] for op in ops], groups, 1)]
            cases += [(ops, ws.reduce_by_key(keys, x, ops, skipna=skipna)[1], runs, 1)]
            if length:
                whole = [getattr(ws, op)(x, skipna=skipna) for op in STATISTICS]
                cases += [(STATISTICS, whole, [everything], 0)]
            for names, arrays, parts, ddof in cases:
                for op, lazy, actual in zip(names, arrays, c.run(*arrays), strict=True):
                    check(op, lazy, actual, [expected(op, values, p, skipna, ddof) for p in parts])


def test_a_variance_is_stable_around_a_large_mean(c):
    rng = np.random.default_rng(0)
    keys, noise = rng.integers(0, 5, 5000), rng.normal(size=5000)
    x = c.array(noise + 1e9)
    exact = (noise + 1e9) - 1e9
    assert ws.var(x).item() == pytest.approx(np.var(exact), rel=1e-9)
    assert ws.var(x, ddof=2).item() == pytest.approx(np.var(exact, ddof=2), rel=1e-9)
    by_key = [np.var(exact[keys == key], ddof=1) for key in range(5)]
    np.testing.assert_allclose(ws.group_by(keys).agg(v=(x, "var"))["v"], by_key, 1e-9)


def test_statistics_of_nothing(c):
    nothing = c.array([], "i4")
    assert_same(ws.concatenate([ws.var(nothing), ws.median(nothing)]), [np.nan, np.nan])
    assert_same(ws.concatenate([ws.any(nothing), ws.all(nothing)]), [False, True])
    assert_same(ws.nunique(nothing), [0])
    with refused("empty"):
        ws.argmin(nothing).numpy()


def test_statistics_take_runs_of_every_kind(c):
    times, x = c.array([0, 1, 9, 10, 30]), [1.0, 3.0, np.nan, 8.0, 2.0]
    _, folds = ws.reduce_by_key(times, [x, None], ["median", "count"], bucket=10, skipna=True)
    assert_same(folds[0], [2.0, 8.0, 2.0])
    assert_same(folds[1], [3, 1, 1])
    assert_same(ws.reduce_by_key(times, x, "argmax", gap=1)[1], [1, 2, 4])


def test_identifiers_and_rows_are_counted_and_compared(c):
    ids = c.array(["2" * 32, "1" * 32, "2" * 32], "uuid")
    assert [int(call(ids)) for call in (ws.nunique, ws.argmin, ws.argmax)] == [2, 1, 0]
    assert int(ws.nunique([ids, [1, 1, 2]])) == 3
    with refused("any takes numbers or bools, not uuid"):
        ws.any(ids)


def test_skipna_may_still_name_a_column(c):
    table = ws.group_by(c.array([1, 1])).agg(skipna=([np.nan, 1.0], "sum"))
    assert_same(table["skipna"], [np.nan])
    assert list(ws.group_by(c.array([1])).agg(n=(None, "count"), skipna=False)) == ["key", "n"]


def test_released_steps_are_used_where_they_serve(c):
    keys, x = c.array([1, 1, 2]), c.array([0.0, 1.0, 2.0])
    table = ws.group_by(keys).agg(total=(keys, "sum"), some=(keys, "any"), skipna=True)
    ordered = ws.sort([keys, x], descending=[True, True])
    plan = c.explain(*table.values(), ws.any(x), ws.all(x), ordered)
    assert "reduce_by_key(" in plan
    assert "statistics(" not in plan
    assert "sort_mixed(" not in plan


def test_measures_of_one_column_share_their_sort(c):
    keys, x = c.put("keys", [1, 1, 2]), c.put("x", [3.0, 1.0, 2.0])
    for skipna in False, True:
        median, _ = ws.reduce_by_key(keys, x, ["median", "nunique"], skipna=skipna)[1]
        assert median.explain(physical=True).count("sort {ascending, keys 2}") == 1
    assert "keys 2" not in ws.median(x).explain(physical=True)


def test_numpys_functions_and_pythons_own_are_left_alone(c):
    x = c.array([3, 1, 2])
    assert isinstance(np.var(x), np.floating)
    assert isinstance(np.std(x), np.floating)
    assert isinstance(np.argsort(x), np.ndarray)
    assert not {"any", "all"} & set(ws.__all__)
