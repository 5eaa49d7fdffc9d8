import itertools

import numpy as np
import pytest
from numpy.exceptions import AxisError
from numpy.testing import assert_array_equal

import npuops
from elements import DTYPES, tricky_values
from support import disguised, random_shape

SEARCHES = [
    (npuops.argmax, npuops.max_with_index, np.argmax),
    (npuops.argmin, npuops.min_with_index, np.argmin),
]


def numpy_index(search, x, axis, last):
    x = x.astype(np.float32) if x.dtype.name == "bfloat16" else x
    if not last:
        return search(x, axis)
    return (x.size if axis is None else x.shape[axis]) - 1 - search(np.flip(x, axis), axis)


@pytest.mark.parametrize("dtype", DTYPES)
def test_agrees_with_numpy_on_any_layout(simd_target, dtype, rng):
    for trial in range(150):
        x = tricky_values(rng, random_shape(rng, 400_000 if trial % 10 == 0 else 30_000), dtype)
        view = disguised(x, rng)
        for axis in [None, *range(x.ndim)]:
            ours, with_index, theirs = SEARCHES[rng.integers(2)]
            last = bool(rng.integers(2))
            expected = numpy_index(theirs, x, axis, last)
            case = f"{view.shape} {view.strides} {axis=} {last=} {theirs.__name__}"
            assert_array_equal(ours(view, axis, last=last), expected, case, strict=True)
            values, indices = with_index(view, axis, last=last, keepdims=True)
            source, places = (x.ravel(), indices.ravel()) if axis is None else (x, indices)
            assert_array_equal(indices.ravel(), np.ravel(expected), case)
            assert values.tobytes() == np.take_along_axis(source, places, axis or 0).tobytes()


@pytest.mark.parametrize("dtype", DTYPES)
def test_finds_a_lone_extreme_at_every_place(simd_target, dtype):
    for n in [*range(1, 70), 127, 129, 255, 257, 513, 1025]:
        x = np.eye(n).astype(dtype)
        for axis in (0, 1):
            assert_array_equal(npuops.argmax(x, axis), np.arange(n))
            assert_array_equal(npuops.argmax(x, axis, last=True), np.arange(n))


@pytest.mark.parametrize("dtype", ["?", "u1", "f4"])
def test_the_first_unbeatable_element_wins_across_threads(simd_target, dtype):
    x = np.zeros(30_000_000, dtype)
    for place in (29_000_000, 15_000_001, 14_999_999, 3):
        x[place] = np.nan if dtype == "f4" else 255
        assert npuops.argmax(x) == place
        assert npuops.argmax(x, last=True) == 29_000_000


@pytest.mark.parametrize("dtype", ["?", "u1", "f4"])
@pytest.mark.parametrize("shape", [(10_000, 40), (3000, 7, 20), (4000, 300), (100_000, 5)])
def test_an_early_exit_goes_by_index_and_not_by_memory(simd_target, dtype, shape):
    x = np.zeros(shape, dtype)
    x.flat[[1, -shape[-1]]] = np.nan if dtype == "f4" else 255
    for axes in itertools.permutations(range(x.ndim)):
        for view in (x.transpose(axes), x[::-1].transpose(axes), x[..., ::-1].transpose(axes)):
            assert npuops.argmax(view) == view.argmax()


def test_any_nonzero_byte_is_true(simd_target):
    x = np.tile(np.uint8([0, 1, 200, 2]), 50).view(bool)
    assert npuops.argmax(x) == 1
    assert npuops.var(x) == 0.1875


def test_broadcast_views(simd_target):
    x = np.broadcast_to(np.float32([[1], [5], [5]]), (70, 3, 90))
    for axis in (None, 0, 1, 2):
        assert_array_equal(npuops.argmax(x, axis), x.argmax(axis))


@pytest.mark.parametrize("shape", [(), (1,), (2, 3), (2, 1, 4)])
@pytest.mark.parametrize("axis", [None, 0, -1])
@pytest.mark.parametrize("keepdims", [False, True])
def test_shapes_and_scalars_are_numpys(shape, axis, keepdims):
    x = np.ones(shape)
    ours, theirs = npuops.argmin(x, axis, keepdims=keepdims), np.argmin(x, axis, keepdims=keepdims)
    assert type(ours) is type(theirs)
    assert ours.shape == theirs.shape


def test_only_an_empty_reduced_axis_is_an_error():
    assert npuops.argmax(np.empty((0, 3)), 1).shape == (0,)
    assert npuops.min_with_index(np.empty((0, 3)), 1).values.shape == (0,)
    for axis in (None, 0):
        with pytest.raises(ValueError, match=r"no elements .* argmax of an empty sequence"):
            npuops.argmax(np.empty((0, 3)), axis)


@pytest.mark.parametrize(
    ("axis", "error", "message"),
    [
        (2, AxisError, "axis 2 is out of bounds"),
        (-3, AxisError, "axis -3 is out of bounds"),
        (1.0, TypeError, "axis is 1.0; expected an integer"),
        (True, TypeError, "axis is True"),
        ((0, 1), TypeError, r"axis is \(0, 1\)"),
    ],
)
def test_bad_axis(axis, error, message):
    with pytest.raises(error, match=message):
        npuops.argmax(np.ones((2, 3)), axis)
