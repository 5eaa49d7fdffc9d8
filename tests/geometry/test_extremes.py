"""The far ends of every range: each gives the right answer or a clear error."""

import ctypes
import platform
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import npuops
from reference import workloads
from reference.hard_pairs import corners

BOX = [0.0, 0.0, 4.0, 2.0, 0.3]


@pytest.mark.parametrize("exponent", [-195, -140, -100, 100, 140, 185])
@pytest.mark.parametrize("as_corners", [False, True])
def test_scaling_by_a_power_of_two_changes_nothing(simd_target, exponent, as_corners):
    boxes, scores = workloads.detections(1000)
    shapes = corners(boxes) if as_corners else boxes.astype(float)
    scaled = shapes * (2.0**exponent if as_corners else [2.0**exponent] * 4 + [1])
    assert_allclose(npuops.box_iou(scaled, scaled), npuops.box_iou(shapes, shapes), 0, 1e-14)
    assert_array_equal(npuops.nms(scaled, scores, 0.5), npuops.nms(shapes, scores, 0.5))


def test_all_of_float32_is_in_range(simd_target):
    for unit in (np.finfo(np.float32).smallest_subnormal, np.finfo(np.float32).max / 4):
        a, b = np.float32([[3, 3, 4, 4, 0]]) * unit, np.float32([[3, 3, 2, 4, 0]]) * unit
        assert npuops.box_iou(a, b) == 0.5
        assert len(npuops.nms(np.concatenate([a, b]), [2, 1], 0.4)) == 1


@pytest.mark.skipif((sys.platform, platform.machine()) != ("linux", "x86_64"), reason="sets MXCSR")
def test_flush_to_zero_set_by_another_library(simd_target):
    tiny = np.zeros(3_000_000, np.float32)
    tiny[-7] = 1e-44
    boxes = np.float32([[0, 0, 4e-44, 4e-44, 0], [0, 0, 4e-44, 4e-44, 0]])
    scores = np.float32([1e-44, 2e-44])

    def results():
        found = (
            npuops.argmax(tiny),
            npuops.var(tiny, dtype=np.float64),
            npuops.box_iou(boxes, boxes),
        )
        return [array.tobytes() for array in (*found, npuops.nms(boxes, scores, 0.5))]

    expected = results()
    libm, environment = ctypes.CDLL("libm.so.6"), (ctypes.c_uint32 * 8)()
    libm.fegetenv(environment)
    environment[7] ^= 0x8040
    libm.fesetenv(environment)
    try:
        flushed = results()
        still_flushing = tiny[-7] * np.float32(2) == 0
    finally:
        environment[7] ^= 0x8040
        libm.fesetenv(environment)
    assert flushed == expected
    assert still_flushing


def test_as_many_dimensions_as_numpy_has(rng):
    ndim = 64 if np.lib.NumpyVersion(np.__version__) >= "2.0.0" else 32
    compact = rng.random((2,) * 12).transpose(rng.permutation(12))
    x = compact.reshape(compact.shape[:6] + (1,) * (ndim - 12) + compact.shape[6:])
    assert npuops.argmax(x) == compact.argmax()
    assert_array_equal(npuops.argmin(x, -1, keepdims=True).squeeze(), compact.argmin(-1))
    assert_allclose(npuops.var(x, (0, ndim - 1)).squeeze(), compact.var((0, 11)))
    boxes = np.reshape(BOX, (1,) * (ndim - 1) + (5,))
    assert npuops.box_iou(boxes, boxes).item() == 1
    assert npuops.box_iou(boxes, [BOX, BOX]).squeeze().tolist() == [1, 1]


def test_more_than_two_billion_elements():
    x = np.zeros(2**32 + 1000, np.uint8)  # untouched pages take no memory
    x[-3] = 9
    assert npuops.argmax(x) == 2**32 + 997
    assert npuops.argmin(x, last=True) == 2**32 + 999
    assert npuops.argmax(x.reshape(-1, 2), 0).tolist() == [0, 2**31 + 498]
    assert_allclose(npuops.var(x), 81 / x.size * (1 - 1 / x.size), 1e-11)


def test_too_much_is_refused_at_once():
    for reduction in (npuops.argmax, npuops.var):
        with pytest.raises(
            ValueError, match=r"shape \(9223372036854775807,\); expected at most 2\*\*53"
        ):
            reduction(np.broadcast_to(np.int8(1), 2**63 - 1))
    with pytest.raises(ValueError, match="boxes has 2147483648 boxes; expected at most 2147483647"):
        npuops.nms(np.broadcast_to(BOX, (2**31, 5)), np.broadcast_to(1, 2**31), 0.5)
    with pytest.raises(ValueError, match="the broadcast of a and b has"):
        npuops.box_iou(np.ones((2**16, 1, 5)), np.ones((2**16, 5)), aligned=True)


@pytest.mark.parametrize("shape", [(0,), (0, 4), (4, 0), (3, 0, 2)])
def test_zero_sized_axes(shape):
    x = np.empty(shape, np.float32)
    for axis, extent in enumerate(shape):
        expected = shape[:axis] + shape[axis + 1 :]
        assert_array_equal(npuops.var(x, axis), np.full(expected, np.nan, np.float32), strict=True)
        assert extent == 0 or npuops.argmax(x, axis).shape == expected


def test_labels_beyond_int64_do_not_meet_negative_ones():
    labels = {"labels_a": np.uint64([2**64 - 1, 5]), "labels_b": np.int64([-1, 5])}
    assert npuops.box_pairs([BOX, BOX], [BOX, BOX], **labels).i.tolist() == [1]


def test_labels_of_any_size():
    assert npuops.nms([BOX] * 3, [3, 2, 1], 0.5, labels=[2**70, 2**70 + 1, 2**70]).tolist() == [
        0,
        1,
    ]
    assert npuops.nms(
        [BOX] * 3, [3, 2, 1], 0.5, labels=[-1, np.uint64(2**63 + 1), 2**63]
    ).tolist() == [
        0,
        1,
        2,
    ]
