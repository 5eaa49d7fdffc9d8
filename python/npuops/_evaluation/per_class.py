"""What people look at for each class: its curve, and the best place on it to deploy at."""

import math
from typing import NamedTuple

import numpy as np

from npuops._types import Floats


class Curve(NamedTuple):
    """A class's precision-recall curve: a point for each detection that counts, best first."""

    precision: Floats
    recall: Floats
    scores: Floats


class ClassScores(NamedTuple):
    """The AP of a class, and its precision and recall at the score with the best F1.

    Keeping `scores >= score` gives that precision and recall. `score` is NaN without detections.
    `ap50` and `ap75` are NaN unless those IoU thresholds were scored.
    """

    ap: float
    ap50: float
    ap75: float
    precision: float
    recall: float
    f1: float
    score: float


def interpolated_precision(curve: Curve) -> Floats:
    """The best precision from each point on, and then 0 for the recall that is not reached."""
    return np.maximum.accumulate(np.append(curve.precision, 0)[::-1])[::-1]


def _at_best_f1(curve: Curve) -> tuple[float, float, float, float]:
    # No threshold parts equal scores.
    ends = np.flatnonzero(np.append(curve.scores[1:] != curve.scores[:-1], len(curve.scores) > 0))
    if not len(ends):
        return 0.0, 0.0, 0.0, math.nan
    precision, recall = curve.precision[ends], curve.recall[ends]
    f1 = 2 * precision * recall / np.maximum(precision + recall, np.finfo(float).tiny)
    best = f1.argmax()
    return (
        float(precision[best]),
        float(recall[best]),
        float(f1[best]),
        float(curve.scores[ends[best]]),
    )


def class_scores(ap: float, by_threshold: Floats, thresholds: Floats, curve: Curve) -> ClassScores:
    def ap_at(threshold: float) -> float:
        own = by_threshold[np.isclose(thresholds, threshold)]
        return float(own[0]) if len(own) else math.nan

    return ClassScores(ap, ap_at(0.5), ap_at(0.75), *_at_best_f1(curve))
