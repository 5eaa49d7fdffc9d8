import numpy as np
import pytest
from numpy.exceptions import AxisError
from numpy.testing import assert_allclose, assert_array_equal

from npuops import npu
from reference import slow, workloads

BOX = [0.0, 0.0, 4.0, 2.0, 30.0]


def in_radians(boxes, sign=1):
    return boxes.astype(float) * [1, 1, 1, 1, sign * np.pi / 180]


def whole_boxes(n, seed):
    """Whole numbers, so that the form x1, y1, x2, y2 holds them exactly."""
    return np.round(workloads.scene(n, 150, seed) * [1, 1, 1, 1, 57]).astype(np.float32)


def as_bounds(boxes):
    centre, half = boxes[..., :2], boxes[..., 2:4] / 2
    return np.concatenate([centre - half, centre + half, boxes[..., 4:]], axis=-1)


@pytest.mark.parametrize(("ours", "theirs"), [(npu.argmin, np.argmin), (npu.argmax, np.argmax)])
def test_searches(ours, theirs, rng):
    x = rng.integers(0, 5, (3, 4, 5))
    assert_array_equal(ours(x, -2, True), theirs(x, -2, keepdims=True), strict=True)
    assert_array_equal(ours(x, keepdim=True), np.array(theirs(x)), strict=True)
    out = np.empty((4, 5), np.int64)
    assert ours(x, 0, out=out) is out
    assert_array_equal(out, theirs(x, 0))


def test_extremes_have_int32_indices(rng):
    x = rng.random((3, 4)).astype(np.float16)
    result = npu.npu_max(x, -1, True)
    values, indices = result.values, result.indices
    assert_array_equal(values, x.max(1, keepdims=True), strict=True)
    assert_array_equal(indices, x.argmax(1, keepdims=True).astype(np.int32), strict=True)


@pytest.mark.parametrize(
    ("dim", "axis"),
    [(None, None), ([], None), (np.int64(1), 1), ([0, -1], (0, 2)), (range(2), (0, 1))],
)
def test_reduce_var(dim, axis, rng):
    x = rng.random((3, 4, 5), np.float32)
    var, mean = npu.reduce_var(x, dim, keepdim=True)
    assert_allclose(var, x.var(axis, ddof=1, keepdims=True), 1e-5)
    assert_allclose(mean, x.mean(axis, keepdims=True), 1e-5)
    assert var.dtype == mean.dtype == np.float32
    assert var.shape == mean.shape == x.mean(axis, keepdims=True).shape
    assert npu.reduce_var(x, dim, is_mean_out=False)[1] is None


def test_reduce_var_of_nothing_is_nan():
    assert_array_equal(npu.reduce_var(np.empty((0, 2)), 0), np.full((2, 2), np.nan))


@pytest.mark.parametrize("trans", [False, True])
def test_overlaps_and_iou(simd_target, trans):
    a, b = whole_boxes(80, 0).reshape(2, 40, 5), whole_boxes(80, 1).reshape(2, 40, 5)
    given = (as_bounds(a), as_bounds(b), True) if trans else (a, b, False)
    results = {
        "area": npu.npu_rotated_overlaps(*given),
        "iou": npu.npu_rotated_iou(*given),
        "iof": npu.npu_rotated_iou(*given, 1),
    }
    for mode, result in results.items():
        expected = [slow.overlap_matrix(in_radians(a[k]), in_radians(b[k]), mode) for k in (0, 1)]
        assert result.dtype == np.float32
        assert_allclose(result, expected, 1e-7, 1e-9)
    paired = npu.npu_rotated_iou(*given, is_cross=False)
    assert_array_equal(paired, results["iou"].diagonal(axis1=1, axis2=2))


def test_boxes_are_rounded_to_float32_and_the_result_cast_back():
    a = np.array([[[1e9 + 30, 0, 4, 2, 0]]])
    assert_array_equal(npu.npu_rotated_overlaps(a, a - [30, 0, 0, 0, 0]), [[[8.0]]], strict=True)


def test_integer_boxes_give_float32():
    result = npu.npu_rotated_iou([[[0, 0, 4, 2, 0]]], [[[0, 0, 4, 2, 10]]])
    assert result.dtype == np.float32
    assert_allclose(result, 0.8254, atol=5e-5)


def test_padding_overlaps_nothing(simd_target):
    padding = [[0] * 5, [np.nan] * 5, [0, 0, -4, 2, 0], [0, 0, np.inf, 2, 0], [0, 0, 4, 2, 1e300]]
    boxes = np.array([[BOX, *padding, [0, 0, -4, -2, 30]]])
    expected = np.zeros((1, 7, 7))
    expected[0, 0, 0] = 1
    assert_array_equal(npu.npu_rotated_iou(boxes, boxes), expected)
    assert_array_equal(npu.npu_rotated_iou(boxes, boxes, is_cross=False), expected[:, 0])
    assert_array_equal(npu.npu_nms_rotated(boxes[0], np.ones(7), 0.5)[0], np.arange(6))


@pytest.mark.parametrize("mode", [0, 1])
def test_nms(simd_target, mode, rng):
    boxes, scores = whole_boxes(200, 0), rng.random(200, np.float32) - 0.2
    turned = in_radians(boxes, -1 if mode else 1)
    keep, _ = slow.greedy(slow.overlap_matrix(turned, turned), scores, 0.3)
    given = as_bounds(boxes) if mode else boxes
    for threshold, size in [(0, -1), (0.5, -1), (0, 5), (0, 0)]:
        expected = [row for row in keep if scores[row] >= threshold][: size if size >= 0 else None]
        indices, count = npu.npu_nms_rotated(given, scores, 0.3, threshold, size, mode)
        assert_array_equal(indices, np.int32(expected), strict=True)
        assert_array_equal(count, np.int32([len(expected)]), strict=True)
    assert npu.npu_nms_rotated([], [], 0.5)[1] == [0]


ONE = np.ones((1, 2, 5))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (
            lambda: npu.argmin(np.empty((0, 3)), 1),
            ValueError,
            "cannot reduce a tensor with no elements",
        ),
        (lambda: npu.argmin(ONE, 3), AxisError, "dim: axis 3"),
        (lambda: npu.argmin(ONE, out=np.empty((), np.int32)), TypeError, "int32; expected int64"),
        (lambda: npu.npu_min(np.broadcast_to(0, 2**31 + 1), 0), ValueError, "int32 indices"),
        (lambda: npu.reduce_var(ONE, [1, -2]), ValueError, "dim is .* duplicate"),
        (
            lambda: npu.npu_rotated_overlaps(ONE[0], ONE),
            ValueError,
            r"self .* expected \(B, N, 5\)",
        ),
        (lambda: npu.npu_rotated_overlaps(ONE, np.ones((2, 2, 5))), ValueError, "the same B"),
        (lambda: npu.npu_rotated_iou(ONE, ONE[:, :1], is_cross=False), ValueError, "B and N"),
        (
            lambda: npu.npu_rotated_overlaps(np.float16(300 * ONE), 300 * ONE),
            ValueError,
            "too large for float16; pass float32",
        ),
        (lambda: npu.npu_rotated_iou(ONE, ONE, mode=2), ValueError, "mode is 2"),
        (lambda: npu.npu_rotated_iou(ONE, ONE, e_threshold=0.1), ValueError, "e_threshold is 0.1"),
        (lambda: npu.npu_nms_rotated(ONE, [1], 0.5), ValueError, r"expected \(N, 5\)"),
        (
            lambda: npu.npu_nms_rotated(ONE[0], [1, 1], 0.5, 0, -2),
            ValueError,
            "max_output_size is -2",
        ),
    ],
)
def test_bad_arguments(call, error, message):
    with pytest.raises(error, match=message):
        call()
