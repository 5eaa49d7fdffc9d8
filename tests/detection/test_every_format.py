"""Suppression and merging in each format."""

import numpy as np
import pytest
import shapely
from numpy.testing import assert_allclose, assert_array_equal

import npuops
from formats import ALL, Scene
from reference import slow


@pytest.mark.parametrize("kind", ALL)
@pytest.mark.parametrize(
    ("count", "mode"), [(50, "iof"), (300, "iou"), (300, "ios"), (1200, "iou")]
)
def test_suppression_is_the_greedy_loop(simd_target, kind, count, mode, rng):
    scene = Scene(kind, count)
    overlaps = scene.overlaps(scene, mode)
    for labels in (None, rng.integers(3, size=count)):
        keep, owner = slow.greedy(overlaps, scene.scores, 0.4, labels)
        options = {"format": scene.format, "labels": labels, "mode": mode}
        assert npuops.nms(scene.shapes, scene.scores, 0.4, **options).tolist() == keep
        assert_array_equal(
            npuops.nms_groups(scene.shapes, scene.scores, 0.4, **options).owner, owner
        )


@pytest.mark.parametrize("kind", ALL)
def test_soft_nms_is_the_plain_loop(simd_target, kind):
    scene = Scene(kind)
    overlaps, scores, expected = scene.overlaps(scene), scene.scores.astype(float), {}
    result = npuops.soft_nms(scene.shapes, scores, format=scene.format)
    while scores[best := scores.argmax()] >= 0.001:
        expected[best] = scores[best]
        scores = scores * np.exp(-(overlaps[best] ** 2) / 0.5)
        scores[best] = 0
    assert result.indices.tolist() == list(expected)
    assert_allclose(result.scores, list(expected.values()), 1e-9)


@pytest.mark.parametrize("kind", ["xyxy", "xywh", "cxcywh", "3d", "bev"])
def test_means_of_upright_boxes_and_cuboids(kind):
    scene = Scene(kind)
    keep, owner = npuops.nms_groups(scene.shapes, scene.scores, 0.6, format=kind)
    expected = [
        np.average(scene.shapes[owner == k], 0, scene.scores[owner == k].astype(float))
        for k in keep
    ]
    if kind in ("3d", "bev"):  # the same cuboids, written otherwise
        others = owner != np.arange(len(owner))
        scene.shapes[others] = (
            scene.shapes[others][:, [0, 1, 2, 4, 3, 5, 6]] + np.eye(7)[6] * np.pi / 2
        )
    assert_allclose(
        npuops.merge_boxes(scene.shapes, scene.scores, 0.6, format=kind).boxes, expected, 1e-9
    )


@pytest.mark.parametrize("kind", ALL)
def test_a_union_is_the_least_shape_around_its_group(kind):
    scene = Scene(kind)
    options = {"format": scene.format}
    keep, owner = npuops.nms_groups(scene.shapes, -scene.scores, 0.3, **options)
    merged = npuops.merge_boxes(scene.shapes, -scene.scores, 0.3, method="union", **options)
    assert_array_equal(merged.keep, keep)
    covered = npuops.box_iou(scene.shapes, merged.boxes, mode="iof", **options)
    assert_allclose(covered[owner[:, None] == keep], 1, 0, 1e-10)
    groups = [shapely.geometrycollections(scene.geometries[owner == k]) for k in keep]
    around = shapely.oriented_envelope
    around = shapely.envelope if "xy" in kind or kind == "cxcywh" else around
    around = shapely.convex_hull if kind in ("rings", "ragged") else around
    depths = [scene.ceiling[owner == k].max() - scene.floor[owner == k].min() for k in keep]
    assert_allclose(
        npuops.box_area(merged.boxes, **options), shapely.area(around(groups)) * depths, 1e-9
    )


def test_a_ship_and_its_fragment_are_the_ship():
    pieces = np.array([[50, 0, 100, 20, 3.14], [85, 0, 20, 30, -np.pi / 2 + 3.14]])
    pieces[1, 1] = 35 * np.tan(3.14)
    merged = npuops.merge_boxes(pieces, [0.9, 0.8], 0.5, mode="ios", method="union").boxes
    assert_allclose(merged, pieces[:1], 0, 1e-3)
    trapezoid, inner = [9, 0, 0, 0, 2, 5, 7, 5], [3, 1, 6, 1, 6, 4, 3, 4]
    merged = npuops.merge_boxes([trapezoid, inner], [2, 1], 0.5, mode="ios", method="union").boxes
    assert merged.tolist() == [trapezoid]


def test_polygons_cannot_be_averaged():
    with pytest.raises(ValueError, match='pass method="union"'):
        npuops.merge_boxes(np.ones((1, 5, 2)), [1], 0.5)
