import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import npuops
from reference import slow, workloads

FOOTPRINT = [0, 1, 3, 4, 6]


def cuboids(n, rng):
    boxes = np.empty((n, 7))
    boxes[:, FOOTPRINT] = workloads.detections(n)[0]
    boxes[:, [2, 5]] = rng.uniform([-2, 0.5], [2, 4], (n, 2))
    return boxes


def by_volume(boxes, mode):
    low, high = boxes[:, 2] - boxes[:, 5] / 2, boxes[:, 2] + boxes[:, 5] / 2
    height = np.maximum(np.minimum.outer(high, high) - np.maximum.outer(low, low), 0)
    shared = height * slow.overlap_matrix(boxes[:, FOOTPRINT], boxes[:, FOOTPRINT], "area")
    volume = boxes[:, 3:6].prod(axis=1)
    return slow.ratio(shared, volume[:, None], volume, mode)


@pytest.mark.parametrize("mode", ["iou", "iof", "ios"])
@pytest.mark.parametrize("bev", [False, True])
def test_agrees_with_shapely_times_height(simd_target, mode, bev, rng):
    boxes, scores, labels = cuboids(900, rng), rng.random(900), rng.integers(0, 2, 900)
    flat = boxes[:, FOOTPRINT]
    expected = slow.overlap_matrix(flat, flat, mode) if bev else by_volume(boxes, mode)
    options = {"mode": mode, "bev": bev}
    assert_allclose(npuops.box_iou_3d(boxes, boxes, **options), expected, 0, 1e-10)
    assert_allclose(
        npuops.box_iou_3d(boxes, boxes[7:8], aligned=True, **options), expected[:, 7], 0, 1e-10
    )
    for given in (None, labels):
        keep, _ = slow.greedy(expected, scores, 0.25, given)
        assert_array_equal(npuops.nms_3d(boxes, scores, 0.25, labels=given, **options), keep)


def test_stacked_and_flat_boxes_share_no_volume(simd_target):
    boxes = [[0, 0, 1, 4, 2, 2, 0], [0, 0, 3, 4, 2, 2, 0], [0, 0, 1, 4, 2, 0, 0]]
    assert_array_equal(npuops.box_iou_3d(boxes, boxes), np.diag([1, 1, 0]))


def test_the_mapping_of_kitti_boxes_follows_their_corners(rng):
    h, w, length, x, y, z, rotation_y = rng.uniform(
        [1, 1, 3, -2, 1, 8, -3], [2, 2, 5, 2, 2, 12, 3], (40, 7)
    ).T
    u, v = np.outer(length, [1, 1, -1, -1]) / 2, np.outer(w, [1, -1, -1, 1]) / 2
    cos, sin = np.cos(rotation_y)[:, None], np.sin(rotation_y)[:, None]
    ground = np.stack([x[:, None] + u * cos + v * sin, z[:, None] - u * sin + v * cos], axis=-1)
    boxes = np.stack([x, z, y - h / 2, length, w, h, -rotation_y], axis=-1)
    assert_allclose(
        npuops.box_iou_3d(boxes, boxes, bev=True), slow.overlap_matrix(ground, ground), 0, 1e-10
    )


def test_bad_arguments():
    with pytest.raises(ValueError, match=r"a has shape \(2, 5\); expected \(..., N, 7\)"):
        npuops.box_iou_3d(np.ones((2, 5)), np.ones((2, 7)))
    with pytest.raises(ValueError, match=r"boxes\[0\] .* negative side"):
        npuops.nms_3d([[0, 0, -1, 1, 1, -1, 0]], [1], 0.5)
