"""The checked arguments that every kind of suppression shares."""

from typing import Any, NamedTuple

import numpy as np

from npuops import _core
from npuops._geometry.boxes import BoxSet, as_measure
from npuops._inputs.arguments import as_integer, as_number
from npuops._inputs.arrays import (
    FLOAT32,
    FLOAT64,
    Array,
    DType,
    as_array,
    cast,
    element_code,
    floating_dtype,
    native,
    packed,
    working_dtype,
)
from npuops._inputs.labels import as_labels, label_codes
from npuops._inputs.tensors import TENSOR_BFLOAT16


class Detections(NamedTuple):
    """What the binding takes."""

    boxes: BoxSet
    scores: Array
    score_code: int
    labels: Array | None
    rows: Array | None  # those that pass the score threshold


def one_a_box(array: Array, name: str, boxes: BoxSet) -> Array:
    if array.shape != boxes.rows.shape[:1]:
        raise ValueError(
            f"{name} has shape {array.shape}; expected ({len(boxes.rows)},), "
            f"one for each row of {boxes.name}."
        )
    return array


def exact_labels(value: Any, name: str, boxes: BoxSet) -> Array:
    return one_a_box(as_labels(value, name), name, boxes)


def _at_least(scores: Array, threshold: Any) -> Array:
    """`scores >= threshold`, as NumPy compares them: a Python number takes the scores' dtype."""
    number = as_number(threshold, "score_threshold")
    if not isinstance(threshold, (int, np.generic, np.ndarray)) or scores.dtype.kind == "b":
        threshold = number
    if scores.dtype == TENSOR_BFLOAT16:
        threshold = cast(cast(np.array(number), TENSOR_BFLOAT16), FLOAT32)
        scores = cast(scores, FLOAT32)
    with np.errstate(over="ignore", invalid="ignore"):
        return np.asarray(scores >= threshold)


def least_passing(dtype: DType, threshold: Any) -> float:
    """A float64 threshold that passes the same scores of this dtype as `threshold` does."""
    number = as_number(threshold, "score_threshold")
    with np.errstate(over="ignore"):
        nearest = cast(np.array([number]), floating_dtype(dtype, "scores"))
    return float(cast(nearest, FLOAT64)[0]) if _at_least(nearest, threshold)[0] else number


def as_detections(
    boxes: BoxSet, scores: Any, labels: Any, score_threshold: Any, only_indices: bool = True
) -> Detections:
    array = one_a_box(as_array(scores, "scores", only_indices), "scores", boxes)
    dtype = working_dtype(array.dtype, "scores")
    if array.itemsize == 8:  # float64 would round 64-bit integers together
        dtype = native(array.dtype)
    rows = None if score_threshold is None else np.flatnonzero(_at_least(array, score_threshold))
    code = element_code(dtype, "scores")
    if labels is not None:
        [labels] = label_codes(exact_labels(labels, "labels", boxes))
    return Detections(boxes, packed(array, dtype), code, labels, rows)


def as_criterion(mode: str, iou_threshold: Any) -> tuple[int, float]:
    """The measure from the kept box's side, where "iof" divides by the box being dropped."""
    measure = as_measure(mode)
    threshold = as_number(iou_threshold, "iou_threshold", 0, 1)
    return _core.MEASURES["second"] if mode == "iof" else measure, threshold


def as_limit(max_output: Any) -> int:
    if max_output is None:
        return _core.MAX_BOXES
    return min(as_integer(max_output, "max_output", 0), _core.MAX_BOXES)
