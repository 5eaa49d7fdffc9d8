import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import npuops
from reference import slow, workloads
from support import disguised


def plain_decode(image, agnostic):
    image = image.astype(np.float32)
    passing = image[:, image[4:-1].max(axis=0) >= 0.25]
    boxes, scores, labels = (
        passing[[0, 1, 2, 3, -1]].T,
        passing[4:-1].max(0),
        passing[4:-1].argmax(0),
    )
    keep, _ = slow.greedy(
        slow.overlap_matrix(boxes, boxes), scores, 0.45, None if agnostic else labels
    )
    return boxes[keep], scores[keep], labels[keep]


@pytest.mark.parametrize("dtype", ["f4", "f2", ml_dtypes.bfloat16])
@pytest.mark.parametrize(("classes", "agnostic"), [(1, False), (15, False), (15, True)])
def test_agrees_with_numpy_and_a_greedy_loop(simd_target, dtype, classes, agnostic, rng):
    head = workloads.yolo_head(3, classes, 2101, 300).astype(dtype)
    head[1, 4:-1] = 0
    expected = [plain_decode(image, agnostic) for image in head]
    for limit in (300, 5, 5):
        images = npuops.decode_obb(disguised(head, rng), agnostic=agnostic, max_output=limit)
        for image, columns in zip(images, expected, strict=True):
            for ours, theirs in zip(image, columns, strict=True):
                assert_array_equal(ours, theirs[:limit], strict=True)


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
@pytest.mark.parametrize("threshold", [0.7, 0.1, np.float64(0.7), np.float64(0.1)])
def test_the_threshold_compares_as_numpy_does(dtype, threshold):
    head = np.array([[[0, 9], [0, 9], [1, 1], [1, 1], [0.7, 0.1], [0, 0]]], dtype)
    [image] = npuops.decode_obb(head, score_threshold=threshold)
    assert len(image.scores) == np.sum(head[0, 4] >= threshold)


def test_no_images_or_no_anchors():
    assert npuops.decode_obb(np.empty((0, 20, 100))) == []
    assert npuops.decode_obb(np.empty((1, 20, 0)))[0].boxes.shape == (0, 5)


@pytest.mark.parametrize(
    ("shape", "hint"),
    [
        ((1, 8400, 20), "look swapped"),
        ((1, 5, 8400), "at least 6 channels"),
        ((20, 8400), r"head\[None\]"),
    ],
)
def test_a_misshapen_head_is_told_the_expected_shape(shape, hint):
    with pytest.raises(ValueError, match=rf"expected \(B, 4 \+ C \+ 1, A\).*{hint}"):
        npuops.decode_obb(np.zeros(shape))


@pytest.mark.parametrize(
    ("channel", "value", "message"), [(2, -1, "negative side"), (5, np.nan, "NaN class score")]
)
def test_the_first_bad_anchor_is_named(channel, value, message):
    head = np.ones((4, 7, 50))
    head[0, :, 3] = [np.nan, 0, 0, 0, 0.1, 0.1, 0]  # below the threshold, so never read
    head[1:, channel, 42:] = value
    with pytest.raises(ValueError, match=rf"head\[1\].T\[42\] .*{message}"):
        npuops.decode_obb(head)
