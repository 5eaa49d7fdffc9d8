"""torch_npu's box coders, against their formulas in NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from npuops import npu
from support import disguised

SCALES = 0.1, -0.2, 0.3, 0, 0.1, 0.15, 0.2, 0.25
MEANS, STDS = np.reshape(SCALES, (2, 4))
WEIGHTS = np.array([10, 8, 5, 4, 0.5])
SPECIAL = [0, -0.0, -1, 1, 1e-40, 3e38, -3e38, 90, -90, 800, -800, np.inf, -np.inf, np.nan]


def extents(boxes, last_pixel):
    return (boxes[:, :2] + boxes[:, 2:4]) / 2, boxes[:, 2:4] - boxes[:, :2] + last_pixel


def offsets(anchors, boxes, last_pixel):
    (origins, units), (centres, sides) = extents(anchors, last_pixel), extents(boxes, last_pixel)
    return np.hstack([(centres - origins) / units, np.log(sides / units)])


def moved(anchors, deltas, last_pixel):
    origins, units = extents(anchors, last_pixel)
    centres = origins + deltas[:, :2] * units
    halves = (units * np.exp(deltas[:, 2:4]) - last_pixel) / 2
    return np.hstack([centres - halves, centres + halves])


def slopes(boxes):
    return np.tan(np.radians(boxes[:, 4:]))


@np.errstate(all="ignore")
def assert_upright(anchors, others, rng):
    given = [disguised(rows, rng) for rows in (anchors, others)]
    expected = (offsets(anchors, others, 1) - MEANS) / STDS
    assert_allclose(npu.npu_bounding_box_encode(*given, *SCALES), expected, 1e-13, 1e-13)
    deltas = others * STDS + MEANS
    deltas[:, 2:] = deltas[:, 2:].clip(np.log(0.016), -np.log(0.016))
    expected = moved(anchors, deltas, 1).clip(0, [899, 699] * 2)
    found = npu.npu_bounding_box_decode(*given, *SCALES, (700, 900), 0.016)
    assert_allclose(found, expected, 1e-13, 1e-10)


@np.errstate(all="ignore")
def assert_rotated(anchors, others, rng):
    """All arrays are (B, 5, N)."""
    given, weights = [disguised(planes, rng) for planes in (anchors, others)], WEIGHTS[:, None]
    expected = np.hstack([offsets(anchors, others, 0), slopes(others) - slopes(anchors)]) * weights
    assert_allclose(npu.npu_rotated_box_encode(*given, WEIGHTS), expected, 1e-9, 1e-12)
    deltas = others / weights
    angles = np.degrees(np.arctan(slopes(anchors) + deltas[:, 4:]))
    expected = np.hstack([moved(anchors, deltas, 0), angles])
    assert_allclose(npu.npu_rotated_box_decode(*given, WEIGHTS), expected, 1e-12, 1e-10)


def as_the_device_holds(values):
    return np.float32(values).astype(float)


@pytest.mark.parametrize("count", [0, 1, 2, 3, 7, 8, 9, 1025, 2500])
def test_any_number_of_boxes(simd_target, count, rng):
    corners = rng.uniform(0, 600, (2, 3, 2, count))
    sides, angles = np.exp(rng.normal(3, 2, corners.shape)), rng.normal(0, 99, (2, 3, 1, count))
    anchors, boxes = as_the_device_holds(np.concatenate([corners, corners + sides, angles], 2))
    for others in (boxes / 64, boxes, as_the_device_holds(rng.normal(0, 3, boxes.shape))):
        assert_upright(anchors[0, :4].T, others[0, :4].T, rng)
        assert_rotated(anchors, others, rng)


def test_values_at_the_ends_of_the_range(simd_target, rng):
    anchors, others = as_the_device_holds(rng.choice(SPECIAL, (2, 1, 5, 4000)))
    others[:, :2] = rng.choice([0, 1, np.nan], (1, 2, 4000))  # huge shifts cancel, to any rounding
    anchors[:, :2] = 0
    anchors[:, 4] = rng.choice([0, 45, 90, -90, np.inf, np.nan], 4000)
    others[:, 4] = rng.choice([0, -30, 90, 1e5, -np.inf, np.nan], 4000)
    assert_upright(anchors[0, :4].T, others[0, :4].T, rng)
    assert_rotated(anchors, others, rng)


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
def test_a_box_has_no_offset_from_itself(simd_target, dtype, rng):
    boxes = (rng.uniform(0, 99, (2, 5, 21)) + np.array([[0], [0], [99], [99], [0]])).astype(dtype)
    deltas = npu.npu_rotated_box_encode(boxes, boxes, WEIGHTS)
    assert_array_equal(deltas, np.zeros_like(boxes), strict=True)


def test_numbers_that_no_coder_has():
    box, planes = [[0, 0, 3, 1]], np.ones((1, 5, 1))
    with pytest.raises(ValueError, match="a 0 in the stds"):
        npu.npu_bounding_box_encode(box, box, *[0] * 8)
    with pytest.raises(ValueError, match="a 0 in weight"):
        npu.npu_rotated_box_decode(planes, planes, [1, 1, 1, 1, 0])
    with pytest.raises(ValueError, match="wh_ratio_clip is 0"):
        npu.npu_bounding_box_decode(box, box, *SCALES, (9, 9), 0)
    with pytest.raises(ValueError, match="a side of max_shape is 0"):
        npu.npu_bounding_box_decode(box, box, *SCALES, (9, 0), 0.016)
