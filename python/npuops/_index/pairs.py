"""Sparse overlaps."""

from typing import Any, NamedTuple

from npuops import _core
from npuops._detection.detections import exact_labels
from npuops._geometry.boxes import FLAT, Reading, as_measure, overlap_dtype
from npuops._inputs.arguments import as_number
from npuops._inputs.arrays import like
from npuops._inputs.labels import label_codes


class Pairs(NamedTuple):
    i: Any
    j: Any
    overlap: Any


def box_pairs(
    a: Any,
    b: Any = None,
    *,
    threshold: float = 0.0,
    mode: str = "iou",
    labels_a: Any = None,
    labels_b: Any = None,
    degrees: bool = False,
    clockwise: bool = True,
) -> Pairs:
    """`(i, j, overlap)` for each `a[i]` and `b[j]` whose overlap exceeds `threshold`, sorted.

    Without `b`, the pairs within `a` that have `i < j`. With labels, only pairs of equal label.
    Memory is linear in boxes plus pairs. `scipy.sparse.coo_array((overlap, (i, j)))` takes the
    result as it is.

    >>> box_pairs([[0, 0, 4, 2, 0], [9, 9, 4, 2, 0], [0, 0, 2, 2, 0]])
    Pairs(i=array([0]), j=array([2]), overlap=array([0.5]))
    """
    if b is None and labels_b is not None:
        raise ValueError("labels_b came without b; expected labels_a alone for pairs within a.")
    if b is not None and (labels_a is None) != (labels_b is None):
        raise ValueError("only one of labels_a and labels_b came; expected both or neither.")
    reading = Reading(FLAT, degrees, clockwise)
    first = reading.read(a, "a")
    second = first if b is None else reading.read(b, "b")
    if labels_a is not None:
        own = exact_labels(labels_a, "labels_a", first)
        others = own if b is None else exact_labels(labels_b, "labels_b", second)
        labels_a, labels_b = label_codes(own, others)
    criterion = as_measure(mode), as_number(threshold, "threshold", 0, 1)
    found = _core.pairs(
        first,
        labels_a,
        None if b is None else second,
        labels_b,
        criterion,
        overlap_dtype(first, second),
    )
    return Pairs(*(like(a, column) for column in found))
