from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest
from numpy.exceptions import AxisError
from numpy.testing import assert_allclose, assert_array_equal

import npuops
from support import disguised, random_shape

FLOATS = ["f2", ml_dtypes.bfloat16, "f4", "f8"]
LAYOUTS = {
    "flat": lambda line: (line, 0),
    "rows": lambda line: (np.tile(line, (3, 1)), 1),
    "columns": lambda line: (np.tile(line[:, None], (1, 17)), 0),
    "points": lambda line: (np.tile(line[:, None], (1, 3)), 0),
}


def exact_moments(line):
    """In integers: every double is a multiple of 2**-1074."""
    ratios = [value.as_integer_ratio() for value in line.tolist()]
    unit = max(denominator for _, denominator in ratios)
    whole = [numerator * (unit // denominator) for numerator, denominator in ratios]
    n, total = len(whole), sum(whole)
    squares = n * sum(value * value for value in whole) - total * total
    return float(Fraction(squares, (n * unit) ** 2)), float(Fraction(total, n * unit))


def assert_within_bound(actual, exact):
    actual = np.asarray(actual)
    limits = ml_dtypes.finfo(actual.dtype)
    rtol = max(float(limits.eps), 1e-11)
    assert_allclose(actual.astype(np.float64), exact, rtol, float(limits.smallest_subnormal))


@pytest.mark.parametrize("dtype", [*FLOATS, "?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"])
def test_agrees_with_numpy_on_any_layout(simd_target, dtype, rng):
    for trial in range(150):
        shape = random_shape(rng, 400_000 if trial % 10 == 0 else 30_000)
        if dtype in FLOATS:
            x = rng.normal(3, 2, shape).astype(dtype)
        else:
            x = rng.integers(0, 2**64, shape, np.uint64)
            x = (x % 2 if dtype == "?" else x).astype(dtype)
        view, wide = disguised(x, rng), x.astype(np.float64)
        for axis in [None, *(tuple(np.flatnonzero(rng.random(x.ndim) < 0.5)) for _ in range(2))]:
            keepdims = bool(rng.integers(2))
            var, mean = npuops.var_mean(view, axis, keepdims=keepdims)
            expected = wide.var(axis, keepdims=keepdims)
            assert var.shape == mean.shape == expected.shape
            assert var.dtype == mean.dtype == (dtype if dtype in FLOATS else np.float64)
            assert_within_bound(var, expected)
            assert_within_bound(npuops.std(view, axis, keepdims=keepdims), np.sqrt(expected))
            error = np.abs(mean.astype(np.float64) - wide.mean(axis, keepdims=keepdims))
            assert (
                error.max()
                <= max(float(ml_dtypes.finfo(mean.dtype).eps), 1e-12) * np.abs(wide).max()
            )


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("n", [100, 1024, 150_001])
def test_offsets_and_outliers_meet_the_bound(simd_target, layout, dtype, n, rng):
    noise = rng.standard_normal(n)
    first = np.arange(n) == 0
    lines = [1e9 + 100 * noise, 1e9 + noise, np.where(first, 1e9, noise), np.where(first, 1e7, 0.1)]
    lines += [
        np.where(np.arange(n) % 1024 == 0, -1e6, 0.3),
        1e15 + np.arange(n),
        31 + noise,
        15 + noise,
    ]
    for line in (line.astype(dtype) for line in lines):
        exact_var, exact_mean = exact_moments(line)
        var, mean = npuops.var_mean(*LAYOUTS[layout](line))
        assert_within_bound(var, exact_var)
        assert_within_bound(mean, exact_mean)
        assert_within_bound(npuops.var(*LAYOUTS[layout](line), dtype=np.float64), exact_var)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("n", [3, 100, 70_001])
def test_large_integers_keep_every_digit(simd_target, layout, n, rng):
    steps, lone = rng.integers(0, 5000, n), np.arange(n) == n // 2
    lines = [1_700_000_000_000_000_000 + np.arange(n), -(2**63) + steps, 2**62 + 2047 + lone]
    lines += [~steps.astype(np.uint64), rng.choice([-(2**63), 2**63 - 1], n), 2000 + lone]
    for line in lines:
        for ours, exact in zip(
            npuops.var_mean(*LAYOUTS[layout](line)), exact_moments(line), strict=True
        ):
            assert_within_bound(ours, exact)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("value", [0.1, -1e9 / 3, 1.7e308, 5e-324])
def test_constant_data_gives_exactly_zero(simd_target, layout, value):
    var, mean = npuops.var_mean(*LAYOUTS[layout](np.full(70_001, value)))
    assert_array_equal(var, 0)
    assert_array_equal(mean, value)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_squares_may_overflow_where_the_answer_does_not(simd_target, layout, rng):
    line = rng.standard_normal(5000)
    var, mean = npuops.var_mean(*LAYOUTS[layout](line * 2.0**510))
    assert_allclose(var, line.var() * 2.0**1020, 1e-11)
    assert_allclose(mean, line.mean() * 2.0**510, 1e-11)
    assert_allclose(npuops.std(*LAYOUTS[layout](line * 2.0**1021)), line.std() * 2.0**1021, 1e-11)
    assert_array_equal(npuops.var(*LAYOUTS[layout](line * 1e200)), np.inf)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("n", [1, 5, 300])
def test_a_value_that_is_not_finite_spoils_only_its_own_output(simd_target, dtype, bad, n):
    for place in {0, n // 2, n - 1}:
        x = np.ones((20, n), dtype)
        x[7, place] = bad
        for source, axis in [(x, 1), (x.T.copy(), 0)]:
            var, mean = npuops.var_mean(source, axis)
            assert_array_equal(var.astype(float), np.where(np.arange(20) == 7, np.nan, 0))
            assert_array_equal(mean.astype(float), np.where(np.arange(20) == 7, bad, 1))
            assert_array_equal(npuops.var(source, axis).astype(float), var.astype(float))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("shape", [(3, 2), (1, 2), (0, 2), (2, 0)])
@pytest.mark.parametrize("ddof", [0, 1, 1.5, 3, 7])
def test_few_degrees_of_freedom_give_numpys_value(shape, ddof):
    for dtype in ("f4", "f8"):
        x = (
            np.arange(np.prod(shape)).reshape(shape) ** 2 % 4 * np.arange(shape[0])[:, None]
        ).astype(dtype)
        assert_allclose(npuops.var(x, 0, ddof=ddof), np.var(x, 0, ddof=ddof), 1e-6)
        assert_allclose(npuops.std(x, 0, correction=ddof), np.std(x, 0, ddof=ddof), 1e-6)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_one_bad_row_leaves_an_infinite_one_alone(bad):
    assert_array_equal(npuops.var([[1, 2], [1, bad]], 1, ddof=2), [np.inf, np.nan])


def test_a_full_reduction_is_a_numpy_scalar():
    assert type(npuops.var(np.ones(3, np.float32))) is np.float32
    assert type(npuops.var(7)) is np.float64
    assert type(npuops.var([1, 2], dtype=np.float16)) is np.float16


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"axis": (0, -2)}, ValueError, "duplicate"),
        ({"axis": (0, 2)}, AxisError, "axis 2 is out of bounds"),
        ({"dtype": np.int32}, TypeError, "dtype is int32; expected float16"),
        ({"correction": 1, "ddof": 1}, ValueError, "expected only one"),
        ({"correction": "1"}, TypeError, "correction is '1'; expected a number"),
        ({"ddof": np.nan}, ValueError, "ddof is nan"),
    ],
)
def test_bad_arguments(options, error, message):
    with pytest.raises(error, match=message):
        npuops.var(np.ones((2, 3)), **options)
