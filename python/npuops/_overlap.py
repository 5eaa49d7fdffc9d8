"""Dense overlaps: every box with every other, or row by row."""

import math
from typing import Any

import numpy as np

from npuops import _core
from npuops._arrays import Array, Out, like, working_dtype
from npuops._boxes import (
    INTERSECTION,
    BoxSet,
    Reading,
    as_measure,
    check_count,
    flat_places,
    overlap_dtype,
)


def paired_shape(a: tuple[int, ...], b: tuple[int, ...], aligned: bool) -> tuple[int, ...]:
    """The shape of the overlaps of sets with these axes, N last."""
    shared_a, shared_b, own = (a, b, ()) if aligned else (a[:-1], b[:-1], (a[-1], b[-1]))
    try:
        return (shared_a if shared_a == shared_b else np.broadcast_shapes(shared_a, shared_b)) + own
    except ValueError:
        what = (
            "axes that broadcast, since aligned=True" if aligned else "leading axes that broadcast"
        )
        raise ValueError(f"a holds {a} boxes and b holds {b}; expected {what}.") from None


def overlaps(a: BoxSet, b: BoxSet, measure: int, aligned: bool, out: Any = None) -> Any:
    """The overlaps in `out`, or in a new array."""
    axes_a, axes_b = a.rows.shape[:-1], b.rows.shape[:-1]
    shape = paired_shape(axes_a, axes_b, aligned)
    pairs = shape if aligned else shape[:-2]
    check_count(math.prod(pairs), "the broadcast of a and b")
    if out is None:
        result: Array = np.empty(shape, overlap_dtype(a, b))
    else:
        out = Out(out, shape, floating=True)
        result = out.destination(working_dtype(out.dtype, "out"), a.rows, b.rows)
    if aligned:
        places = flat_places(axes_a, pairs), flat_places(axes_b, pairs)
        _core.overlap_aligned(a, b, *places, measure, result)
    else:
        places = flat_places(axes_a[:-1], pairs), flat_places(axes_b[:-1], pairs)
        _core.overlap_matrices(
            a, b, math.prod(pairs), *places, shape[-2], shape[-1], measure, result
        )
    return result if out is None else out.finish(result)


def _overlap(a: Any, b: Any, reading: Reading, measure: int, aligned: bool, out: Any) -> Any:
    result = overlaps(reading.batches(a, "a"), reading.batches(b, "b"), measure, aligned, out)
    return like(a, result) if out is None else result


def box_iou(
    a: Any,
    b: Any,
    *,
    mode: str = "iou",
    aligned: bool = False,
    out: Any = None,
    degrees: bool = False,
    clockwise: bool = True,
) -> Any:
    """The overlap of each of N shapes with each of K, `(..., N, K)`; `aligned`, row by row.

    A shape is `cx, cy, w, h, angle`, or four corners as `(8,)` or `(4, 2)`. Leading axes broadcast.
    `mode` divides the intersection by the union ("iou"), by `a` ("iof") or by the smaller shape
    ("ios"). With `clockwise` the width runs along `(cos angle, sin angle)`.

    >>> box_iou([[0, 0, 4, 2, 0]], [[0, 0, 4, 2, 90], [9, 9, 4, 2, 0]], degrees=True).round(3)
    array([[0.333, 0.   ]])
    """
    return _overlap(a, b, Reading(degrees, clockwise), as_measure(mode), aligned, out)


def box_intersection(
    a: Any,
    b: Any,
    *,
    aligned: bool = False,
    out: Any = None,
    degrees: bool = False,
    clockwise: bool = True,
) -> Any:
    """The areas that the shapes share, laid out as in `box_iou`.

    >>> box_intersection([[0, 0, 4, 2, 0]], [[0, 0, 4, 0, 4, 4, 0, 4]])
    array([[2.]])
    """
    return _overlap(a, b, Reading(degrees, clockwise), INTERSECTION, aligned, out)
