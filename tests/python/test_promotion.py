"""Dtypes follow NumPy 2, except where that would take an ID through a float."""

import itertools
import operator

import numpy as np
import pytest
import warpset as ws
from support import DTYPES, assert_same, refused

COMPARISONS = [operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge]
SIGNED = [-(2**63), -1, 0, 2**53 + 1, 2**63 - 1]
UNSIGNED = [0, 2**53, 2**53 + 1, 2**63 - 1, 2**63, 2**64 - 1]


@pytest.mark.parametrize("compare", COMPARISONS)
def test_signed_and_unsigned_compare_exactly(c, compare):
    left, right = zip(*itertools.product(SIGNED, UNSIGNED), strict=True)
    a, b = c.array(left, np.int64), c.array(right, np.uint64)
    assert_same(compare(a, b), list(map(compare, left, right)))
    assert_same(compare(b, a), list(map(compare, right, left)))


@pytest.mark.parametrize("compare", COMPARISONS)
def test_a_number_outside_the_dtype_still_compares(c, compare):
    x = c.array([0, 255], np.uint8)
    for number in -1, 256, 2**70, -(2**70):
        assert_same(compare(x, number), [compare(0, number), compare(255, number)])


def test_isin_is_exact_across_signs(c):
    signed, unsigned = c.array(SIGNED, np.int64), c.array(UNSIGNED, np.uint64)
    assert_same(ws.isin(signed, unsigned), [n in UNSIGNED for n in SIGNED])
    assert_same(ws.isin(unsigned, signed), [n in SIGNED for n in UNSIGNED])


@pytest.mark.parametrize(
    "call",
    [operator.add, operator.and_, ws.minimum, ws.setdiff1d, ws.merge, ws.searchsorted],
)
def test_signed_with_uint64_is_otherwise_refused(c, call):
    with refused("int64 and uint64.*astype"):
        call(c.array([1], np.int64), c.array([1], np.uint64))


@pytest.mark.parametrize("call", [ws.union1d, ws.isin, lambda *parts: ws.concatenate(parts)])
def test_64_bit_keys_never_meet_floats(c, call):
    with refused("float64.*astype"):
        call(c.array([2**53 + 1], np.int64), c.array([0.5]))


def test_a_list_takes_the_dtype_of_the_ids_beside_it(c):
    ids = c.array([1, 2, 2**64 - 1], np.uint64)
    assert_same(ws.setdiff1d(ids, [2]), [1, 2**64 - 1], np.uint64)
    assert_same(ws.union1d(ids, []), [1, 2, 2**64 - 1], np.uint64)
    assert_same(ws.searchsorted(ids, 2), [1])
    assert_same(ws.isin(c.array([1.0, 1.5]), [1]), [True, False])
    with refused("astype"):
        ws.union1d(ids, [-1])


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_python_numbers_are_weak_and_numpy_scalars_are_not(c, dtype):
    array = np.ones(2, dtype)
    for number in True, 3, 0.5, np.uint16(3), np.float64(0.5):
        assert_same(c.array(array) * number, array * number)
        assert_same(number / c.array(array), number / array)
        mask = [True, False]
        assert_same(ws.where(mask, c.array(array), number), np.where(mask, array, number))


def test_a_number_that_does_not_fit_is_refused(c):
    with refused("256 doesn't fit in uint8"):
        c.array([1], np.uint8) + 256
    assert_same(c.array([128], np.uint8) / 256, [0.5])
