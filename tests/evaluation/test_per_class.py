"""What people look at after a score, against plain loops."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from npuops import Objects, evaluate
from reference import slow


def scene(seed):
    rng = np.random.default_rng(seed)
    boxes = np.hstack(
        [rng.uniform(0, 150, (150, 2)), rng.uniform(10, 30, (150, 2)), np.zeros((150, 1))]
    )
    images, labels = rng.integers(5, size=150), rng.integers(3, size=150)
    picks = rng.integers(150, size=400)
    guesses = np.where(rng.random(400) < 0.7, labels[picks], rng.integers(4, size=400))
    found = boxes[picks] + rng.normal(0, [2, 2, 1, 1, 0.1], (400, 5))
    return Objects(found, images[picks], guesses, rng.integers(20, size=400) / 20), Objects(
        boxes, images, labels
    )


@pytest.mark.parametrize("protocol", ["coco", "voc"])
def test_the_best_f1_is_what_its_threshold_gives(protocol):
    found, truth = scene(0)
    result = evaluate(found, truth, protocol=protocol)

    def at(label, score):
        kept = found[(found.labels == label) & (found.scores >= score)]
        correct = np.sum(evaluate(kept, truth, protocol=protocol).matches >= 0)
        objects = np.sum(truth.labels == label)
        return correct / len(kept), correct / objects, 2 * correct / (len(kept) + objects)

    for label, own in result.per_class.items():
        assert own[3:6] == pytest.approx(at(label, own.score))
        assert own.f1 == pytest.approx(
            max(at(label, score)[2] for score in set(found.scores[found.labels == label]))
        )
        assert (own.ap, own.ap50) == (
            result.ap[label],
            pytest.approx(evaluate(found, truth, protocol=protocol, iou_thresholds=0.5).ap[label]),
        )
        assert np.isnan(own.ap75) == (protocol == "voc")


def test_a_class_without_detections():
    result = evaluate(Objects([], [], []), Objects([[0, 0, 4, 2]], 0, "ship"), protocol="coco")
    assert_array_equal(result.per_class["ship"], [0, 0, 0, 0, 0, 0, np.nan])
    assert result.confusion_matrix().tolist() == [[0, 1], [0, 0]]


@pytest.mark.parametrize(("seed", "threshold"), [(0, 0.25), (1, 0), (2, 0.8)])
def test_the_confusion_matrix(seed, threshold):
    found, truth = scene(seed)
    overlaps = slow.overlap_matrix(found.shapes, truth.shapes) * (
        found.images[:, None] == truth.images
    )
    waiting = [
        row for row in np.argsort(-found.scores, kind="stable") if found.scores[row] >= threshold
    ]
    expected, is_free = np.zeros((5, 5), int), np.ones(len(truth), bool)
    for needs_own_class in (True, False):
        for row in list(waiting):
            fits = (
                overlaps[row]
                * is_free
                * ((truth.labels == found.labels[row]) | (not needs_own_class))
            )
            if fits.max() >= 0.5:
                is_free[fits.argmax()] = False
                expected[truth.labels[fits.argmax()], found.labels[row]] += 1
                waiting.remove(row)
    np.add.at(expected, (4, found.labels[waiting]), 1)
    np.add.at(expected, (truth.labels[is_free], 4), 1)
    result = evaluate(found, truth, protocol="coco")
    assert result.labels == [0, 1, 2, 3]
    assert_array_equal(result.confusion_matrix(threshold), expected)
