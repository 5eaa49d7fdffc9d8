"""nms_groups, soft_nms and merge_boxes."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import npuops
from reference import slow, workloads
from reference.hard_pairs import corners

BOX = [0.0, 0.0, 4.0, 2.0, 0.3]


@pytest.fixture(params=[(60, True), (1000, False), (1000, True)], ids=str)
def scene(request, rng):
    n, labelled = request.param
    boxes, scores = (array.astype(float) for array in workloads.detections(n))
    return boxes, scores.round(2), rng.integers(0, 3, n) if labelled else None


@pytest.mark.parametrize("mode", ["iou", "iof"])
def test_owners_are_those_of_a_greedy_loop(simd_target, scene, mode):
    boxes, scores, labels = scene
    keep, owner = slow.greedy(slow.overlap_matrix(boxes, boxes, mode), scores, 0.4, labels)
    groups = npuops.nms_groups(boxes, scores, 0.4, labels=labels, mode=mode)
    assert_array_equal(groups.keep, keep)
    assert_array_equal(groups.owner, owner, strict=True)

    options = {"labels": labels, "mode": mode, "score_threshold": 0.3, "max_output": 4}
    groups = npuops.nms_groups(boxes, scores, 0.4, **options)
    assert_array_equal(groups.keep, keep[:4])
    assert_array_equal(
        groups.owner, np.where(np.isin(owner, keep[:4]) & (scores >= 0.3), owner, -1)
    )


def plain_soft_nms(overlaps, scores, labels, factor, least):
    scores, living, keep = scores.copy(), scores >= least, []
    while living.any():
        keep.append(best := np.where(living, scores, -1).argmax())
        living[best] = False
        rivals = living if labels is None else living & (labels == labels[best])
        scores[rivals] *= factor(overlaps[rivals, best])
        living &= scores >= least
    return keep, scores[keep]


@pytest.mark.parametrize(
    ("options", "factor"),
    [
        ({}, lambda iou: np.exp(-(iou**2) / 0.5)),
        (
            {"sigma": 0.1, "mode": "iof", "score_threshold": 0.2},
            lambda iou: np.exp(-(iou**2) / 0.1),
        ),
        ({"method": "linear", "score_threshold": 0}, lambda iou: np.where(iou > 0.3, 1 - iou, 1)),
    ],
)
def test_soft_nms_agrees_with_a_plain_loop(simd_target, scene, options, factor):
    boxes, scores, labels = scene
    overlaps = slow.overlap_matrix(boxes, boxes, options.get("mode", "iou"))
    keep, lowered = plain_soft_nms(
        overlaps, scores, labels, factor, options.get("score_threshold", 0.001)
    )
    result = npuops.soft_nms(boxes, scores, labels=labels, **options)
    assert_array_equal(result.indices, keep)
    assert_allclose(result.scores, lowered, 1e-9)
    assert_array_equal(
        npuops.soft_nms(boxes, scores, labels=labels, max_output=9, **options).indices, keep[:9]
    )


def test_a_lowered_score_meets_the_threshold_as_the_caller_sees_it():
    boxes, scores = [[0, 0, 4, 2, 0], [0, 0, 2, 2, 0]], np.float32([2, 1.4])
    result = npuops.soft_nms(boxes, scores, method="linear", score_threshold=0.7)
    assert_array_equal(result.scores, np.float32([2, 0.7]))


def weighted_means(shapes, scores, groups):
    members = [groups.owner == row for row in groups.keep]
    return np.array([np.average(shapes[rows], 0, scores[rows]) for rows in members])


@pytest.mark.parametrize("degrees", [False, True])
def test_merging_sees_through_any_spelling_of_a_rectangle(simd_target, scene, degrees, rng):
    boxes, scores, labels = scene
    groups = npuops.nms_groups(boxes, scores, 0.6, labels=labels)
    boxes[:, 4] -= np.pi * np.round((boxes[:, 4] - boxes[groups.owner, 4]) / np.pi)
    quarters = np.where(groups.owner == np.arange(len(boxes)), 0, rng.integers(-9, 9, len(boxes)))
    spelled = np.where(quarters[:, None] % 2, boxes[:, [0, 1, 3, 2, 4]], boxes)
    spelled[:, 4] += quarters * np.pi / 2
    unit = [1, 1, 1, 1, 180 / np.pi if degrees else 1]
    merged = npuops.merge_boxes(spelled * unit, scores, 0.6, labels=labels, degrees=degrees)
    assert_allclose(merged.boxes / unit, weighted_means(boxes, scores, groups), 0, 1e-9)
    assert_array_equal(merged.keep, groups.keep)
    assert_array_equal(merged.scores, scores[groups.keep])


def test_merging_sees_through_any_order_of_corners(simd_target, rng):
    objects = corners(workloads.scene(30, 1e5))
    quads, scores = objects.repeat(24, axis=0) + rng.normal(0, 0.2, (720, 4, 2)), rng.random(720)
    groups = npuops.nms_groups(quads, scores, 0.5)
    orders = np.tile(list(itertools.permutations(range(4))), (30, 1))
    spelled = np.take_along_axis(quads, orders[..., None], axis=1)
    expected = np.take_along_axis(
        weighted_means(quads, scores, groups), orders[groups.keep, :, None], 1
    )
    assert_allclose(npuops.merge_boxes(spelled, scores, 0.5).boxes, expected, 0, 1e-9)
    assert npuops.merge_boxes(spelled.reshape(-1, 8), scores, 0.5).boxes.shape == (30, 8)


@pytest.mark.parametrize("method", ["mean", "union"])
@pytest.mark.parametrize("limit", [None, 0, 7])
def test_sources_rank_the_groups_by_their_fused_scores(simd_target, scene, method, limit, rng):
    boxes, _, labels = scene
    scores = rng.random(len(boxes))
    options = {"labels": labels, "score_threshold": 0.1}
    groups = npuops.nms_groups(boxes, scores, 0.6, **options)
    members = [scores[groups.owner == row] for row in groups.keep]
    fused = np.array([group.sum() / max(len(group), 3) for group in members])
    order = np.argsort(-fused)[:limit]
    plain = npuops.merge_boxes(boxes, scores, 0.6, method=method, **options)
    merged = npuops.merge_boxes(
        boxes, scores, 0.6, method=method, sources=3, max_output=limit, **options
    )
    assert_array_equal(merged.keep, groups.keep[order])
    assert_allclose(merged.scores, fused[order], 1e-14)
    assert_array_equal(merged.boxes, plain.boxes[order])


@pytest.mark.parametrize(
    ("scores", "expected"),
    [
        (np.float32([0.75, 0.5, 0.5]), np.float32([0.5, 0.375])),
        (np.int64([3, 2, 2]), np.float64([2, 1.5])),
        (np.float64([1.5e308, 1e308, 1e308]), np.float64([1e308, 0.75e308])),
    ],
)
def test_what_two_sources_found_beats_a_better_box_of_one(scores, expected):
    boxes = [[0, 0, 9, 9], [20, 0, 29, 9], [20, 0, 29, 9]]
    merged = npuops.merge_boxes(boxes, scores, 0.5, sources=2)
    assert merged.keep.tolist() == [1, 0]
    assert_array_equal(merged.scores, expected, strict=True)


def test_long_boxes_that_cross_do_not_merge_into_a_square():
    merged = npuops.merge_boxes([[0, 0, 100, 10, 0], [0, 0, 100, 10, 50]], [0, 0], 0, degrees=True)
    assert_allclose(merged.boxes, [[0, 0, 100, 10, 25]])


def test_dtypes_and_empty_input():
    boxes, scores = np.float32([BOX]), np.float16([1])
    assert [array.dtype for array in npuops.merge_boxes(boxes, scores, 0.5)] == ["f4", "f4", "i8"]
    assert [array.dtype for array in npuops.soft_nms(boxes, scores)] == ["i8", "f4"]
    assert [array.shape for array in npuops.merge_boxes([], [], 0.5)] == [(0, 5), (0,), (0,)]
    assert npuops.merge_boxes([], [], 0.5, sources=2).scores.shape == (0,)
    assert [array.shape for array in (*npuops.soft_nms([], []), *npuops.nms_groups([], [], 0))] == [
        (0,)
    ] * 4


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: npuops.soft_nms([BOX], [1], method="hard"), "method is 'hard'"),
        (lambda: npuops.soft_nms([BOX], [1], sigma=0), "sigma is 0"),
        (lambda: npuops.soft_nms([BOX], [np.inf]), r"scores\[0\] is negative or infinite"),
        (lambda: npuops.soft_nms([BOX], [np.nan]), r"scores\[0\] is NaN"),
        (lambda: npuops.soft_nms([BOX], [-1]), r"scores\[0\] is negative"),
        (lambda: npuops.merge_boxes([BOX, BOX], [1, -1], 0.5), r"scores\[1\] is negative"),
        (lambda: npuops.merge_boxes([BOX], [1], 0.5, sources=0), "sources is 0"),
        (lambda: npuops.merge_boxes([BOX], [1], 0.5, sources=2, max_output=-1), "max_output is -1"),
        (lambda: npuops.merge_boxes([BOX], [-1], 0.5, sources=2, method="union"), "negative"),
        (lambda: npuops.nms_groups([BOX], [np.nan], 0.5), r"scores\[0\] is NaN"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(ValueError, match=message):
        call()
