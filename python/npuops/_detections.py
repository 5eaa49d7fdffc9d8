"""The checked arguments that every kind of suppression shares."""

from typing import Any, NamedTuple

import numpy as np

from npuops import _core
from npuops._arguments import as_integer, as_number
from npuops._arrays import (
    FLOAT32,
    FLOAT64,
    INT64,
    Array,
    DType,
    as_array,
    cast,
    element_code,
    floating_dtype,
    is_floating,
    native,
    packed,
    working_dtype,
)
from npuops._boxes import BoxSet, as_measure
from npuops._tensors import TENSOR_BFLOAT16


class Detections(NamedTuple):
    """What the binding takes."""

    boxes: BoxSet
    scores: Array
    score_code: int
    labels: Array | None
    rows: Array | None  # those that pass the score threshold


def one_a_box(value: Any, name: str, boxes: BoxSet, only_indices: bool) -> Array:
    array = as_array(value, name, only_indices)
    if array.shape != boxes.rows.shape[:1]:
        raise ValueError(
            f"{name} has shape {array.shape}; expected ({len(boxes.rows)},), "
            f"one for each row of {boxes.name}."
        )
    return array


def exact_labels(value: Any, name: str, boxes: BoxSet) -> Array:
    """Integers of any dtype. Whole floats pass too, as a column of a detector's output has them."""
    array = one_a_box(value, name, boxes, True)
    if (
        isinstance(value, (list, tuple))
        and array.dtype.kind in "fO"
        and all(isinstance(label, (int, np.integer)) for label in value)
    ):
        # NumPy rounds a list that no integer dtype holds.
        return np.array([*map(int, value)], object)
    if not is_floating(array.dtype, name):
        return array
    array = cast(array, working_dtype(array.dtype, name))
    whole = (np.trunc(array) == array) & (np.abs(array) < 2.0**63)
    if not whole.all():
        row = whole.argmin()
        raise ValueError(f"{name}[{row}] is {array[row]}; expected an integer.")
    return array.astype(INT64)


def as_int64_labels(*sets: Array) -> list[Array]:
    """Int64 labels that are equal exactly where the given ones are."""
    if np.result_type(*sets).kind in "biu":
        return [packed(labels, INT64) for labels in sets]
    numbers = np.unique(
        np.concatenate([labels.astype(object) for labels in sets]), return_inverse=True
    )[1]
    return np.split(numbers, np.cumsum([len(labels) for labels in sets[:-1]], dtype=INT64))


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
    array = one_a_box(scores, "scores", boxes, only_indices)
    dtype = working_dtype(array.dtype, "scores")
    if array.itemsize == 8:  # float64 would round 64-bit integers together
        dtype = native(array.dtype)
    rows = None if score_threshold is None else np.flatnonzero(_at_least(array, score_threshold))
    code = element_code(dtype, "scores")
    if labels is not None:
        [labels] = as_int64_labels(exact_labels(labels, "labels", boxes))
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
