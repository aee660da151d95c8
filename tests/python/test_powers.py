"""Roots, exponentials, logarithms and powers, against NumPy."""

import numpy as np
import pytest
import warpset as ws
from support import DTYPES, assert_same, refused

ODD_FLOATS = [0.0, -0.0, 1.0, -1.0, 0.5, -0.5, 2.0, -3.0, np.inf, -np.inf, np.nan]


def assert_close(actual, wanted):
    """A GPU's functions and NumPy's are each off by a few ulp."""
    assert actual.dtype == wanted.dtype
    np.testing.assert_allclose(actual, wanted, rtol=8 * np.finfo(wanted.dtype).eps)
    np.testing.assert_array_equal(np.signbit(actual[wanted == 0]), np.signbit(wanted[wanted == 0]))


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_roots_exponentials_and_logarithms(c, dtype):
    values = np.random.default_rng(0).uniform(0 if dtype.kind == "u" else -60, 60, 200)
    values = np.append(values, ODD_FLOATS if dtype.kind == "f" else [0, 1]).astype(dtype)
    for ufunc in np.sqrt, np.exp, np.log:
        with np.errstate(all="ignore"):
            wanted = ufunc(values.astype(np.promote_types(dtype, np.float32)))
        assert_close(ufunc(c.array(values)).numpy(), wanted)
        assert_close(getattr(ws, ufunc.__name__)(c.array(values)).numpy(), wanted)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_powers(c, dtype):
    if dtype.kind == "f":
        bases, exponents = (grid.ravel().astype(dtype) for grid in np.meshgrid(*[ODD_FLOATS] * 2))
        with np.errstate(all="ignore"):
            assert_close((c.array(bases) ** exponents).numpy(), bases**exponents)
        return
    rng = np.random.default_rng(0)
    bases, exponents = (rng.integers(low, 99, 300).astype(dtype) for low in (-99, 0))
    assert_same(c.array(bases) ** exponents, np.power(bases, exponents))
    assert_same(3 ** c.array(exponents), np.power(3, exponents))


def test_integers_have_no_negative_powers(c):
    x = c.array([-1, 0, 1, 2])
    for exponent in -1, [1, 1, 1, -1]:
        with refused("no negative powers"):
            x**exponent
    assert_same(x ** -c.full(1, 3, "i8"), [-1, 0, 1, 0])
