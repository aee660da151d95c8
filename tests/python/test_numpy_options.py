"""The options of NumPy's set routines and sorts, against NumPy."""

import collections
import itertools

import numpy as np
import pytest
import warpset as ws
from support import DTYPES, assert_same, refused


def assert_all_same(c, arrays, expected):
    for actual, wanted in zip(c.run(*arrays), expected, strict=True):
        assert_same(actual, wanted)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_unique_and_intersect1d_give_numpys_indices(c, dtype):
    rng = np.random.default_rng(dtype.num)
    for shape in [0], [1], [40], [3, 2, 4]:
        a, b = rng.integers(0, 9, shape).astype(dtype), rng.integers(4, 12, (2, 5)).astype("i2")
        if dtype != np.uint64:
            both = ws.intersect1d(a, b, return_indices=True)
            assert_all_same(c, both, np.intersect1d(a, b, return_indices=True))
        if dtype.kind == "f":
            a[a == 1], a[a == 2] = np.nan, -0.0
        for flags in filter(any, itertools.product([False, True], repeat=3)):
            assert_all_same(c, ws.unique(a, *flags), np.unique(a.ravel(), *flags))


def test_rows_have_indices_too(c):
    rng = np.random.default_rng(0)
    rows = rng.integers(-1, 2, (30, 2)).astype("i2")
    keys, *extras = ws.unique(list(rows.T), True, True, True)
    distinct, *wanted = np.unique(rows, True, True, True, axis=0)
    assert_all_same(c, [*keys, *extras], [*distinct.T, *wanted])
    _, in_a, in_b = ws.intersect1d(list(rows.T), list(distinct[::-1].T), return_indices=True)
    assert_all_same(c, [in_a, in_b], [wanted[0], np.arange(len(distinct))[::-1]])


def test_ndarrays_are_flattened_and_options_are_numpys(c):
    a, b = np.array([[9, 2], [7, 4]]).T, np.array([[[4], [5]]])
    for name, options in itertools.product(["setdiff1d", "intersect1d", "setxor1d"], [0, 1]):
        assert_all_same(c, [getattr(ws, name)(a, b, options)], [getattr(np, name)(a, b, options)])
    assert_all_same(c, [ws.union1d(a, b), ws.unique(a)], [np.union1d(a, b), np.unique(a)])
    for kind in None, "sort", "table":
        assert_same(ws.isin(c.array([4, 1]), b, True, True, kind=kind), [False, True])
    with refused("kind must be"):
        ws.isin([1], [1], kind="quicksort")
    with refused("one dimension"):
        ws.isin(a, b)
    with refused("nulls"):
        ws.unique(np.ma.masked_equal(a, 9))


def test_each_key_has_its_direction(c):
    rng = np.random.default_rng(1)
    for length, directions in itertools.product(
        [0, 50], itertools.product([False, True], repeat=3)
    ):
        floats = rng.choice([np.nan, -0.0, 0.0, 1.5, -np.inf], length)
        keys = [
            rng.choice(np.array([-128, 0, 127], "i1"), length),
            floats,
            rng.random(length) < 0.5,
        ]
        ranks = [np.unique(key, return_inverse=True)[1] for key in keys]
        rows = np.lexsort([-r if d else r for r, d in zip(ranks, directions, strict=True)][::-1])
        ordered, carried = ws.sort(keys, np.arange(length), descending=directions)
        arrays = [*ordered, carried, ws.argsort(keys, descending=list(directions))]
        assert_all_same(c, arrays, [*(key[rows] for key in keys), rows, rows])
        assert_same(np.signbit(c.run(ordered[1])[0]), np.signbit(floats[rows]))
    assert_same(ws.argsort(c.array([2, 1, 2]), descending=True), [0, 2, 1])
    with refused("one for each of the 3 keys"):
        ws.sort(keys, descending=[True, False])


def test_calls_take_numpys_keywords(c):
    values = np.array([2, 1, 2, 1])
    x = c.array(values)
    for name, options in [
        ("argsort", {"kind": "stable"}),
        ("argsort", {"stable": True}),
        ("full_like", {"fill_value": 7, "dtype": "f4"}),
        ("repeat", {"repeats": 2}),
        ("bincount", {"weights": values / 2, "minlength": 5}),
    ]:
        assert_same(getattr(ws, name)(x, **options), getattr(np, name)(values, **options))
    assert_same(ws.power(3, x), np.power(3, values))
    with refused("kind must be"):
        ws.argsort(x, kind="table")


def test_a_list_of_lazy_arrays_is_refused_without_a_download(c, server):
    x = c.array([1, 2])
    with server.counting_calls() as calls:
        for given in [x, x], (1, x), [[x], [x]], collections.deque([x]):
            for call in (
                c.array,
                ws.cumsum,
                ws.median,
                lambda items: c.put("x", items, dtype="u8"),
            ):
                with refused("ws.concatenate"):
                    call(given)
        with refused("ws.concatenate"):
            ws.sort([[x, x]])
    assert not calls
