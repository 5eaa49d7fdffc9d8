"""Dense overlaps: every box with every other, or row by row."""

import math
from itertools import zip_longest
from typing import Any

import numpy as np

from npuops import _core
from npuops._geometry.boxes import (
    BATCHES,
    CUBOIDS,
    FOOTPRINTS,
    INTERSECTION,
    BoxSet,
    Reading,
    Shape,
    as_measure,
    check_count,
    overlap_dtype,
)
from npuops._inputs.arrays import Array, Out, like, working_dtype


def paired_shape(a: Shape, b: Shape, aligned: bool) -> Shape:
    """The shape of the overlaps of sets with these axes, N last."""
    shared_a, shared_b, own = (a, b, ()) if aligned else (a[:-1], b[:-1], (a[-1], b[-1]))
    # np.broadcast_shapes stops at 32 axes.
    extents = list(zip_longest(shared_a[::-1], shared_b[::-1], fillvalue=1))[::-1]
    if any(m != n and 1 not in (m, n) for m, n in extents):
        what = (
            "axes that broadcast, since aligned=True" if aligned else "leading axes that broadcast"
        )
        raise ValueError(f"a holds {a} boxes and b holds {b}; expected {what}.")
    return (*(n if m == 1 else m for m, n in extents), *own)


def _pairing(a: Shape, b: Shape, aligned: bool) -> tuple[Shape, Array | None, Array | None]:
    """That shape, and which batch (or with `aligned` which row) of each set goes into each place.
    None stands for one to one."""
    shared_a, shared_b = (a, b) if aligned else (a[:-1], b[:-1])
    if shared_a == shared_b:
        return a if aligned else a + b[-1:], None, None
    shape = paired_shape(a, b, aligned)
    shared = shape if aligned else shape[:-2]
    check_count(math.prod(shared), "the broadcast of a and b")
    places_a, places_b = (
        np.broadcast_to(_numbered(axes), shared).ravel() for axes in (shared_a, shared_b)
    )
    return shape, places_a, places_b


def _numbered(shape: Shape) -> Array:
    return np.arange(math.prod(shape), dtype=np.uint32).reshape(shape)


def overlaps(a: BoxSet, b: BoxSet, measure: int, aligned: bool, out: Any = None) -> Any:
    """The overlaps in `out`, or in a new array."""
    axes_a, axes_b = a.rows.shape[:-1], b.rows.shape[:-1]
    shape, places_a, places_b = _pairing(axes_a, axes_b, aligned)
    if out is None:
        result: Array = np.empty(shape, overlap_dtype(a, b))
    else:
        out = Out(out, shape, floating=True)
        result = out.destination(working_dtype(out.dtype, "out"), a.rows, b.rows)
    compute = _core.overlap_aligned if aligned else _core.overlap_matrices
    compute(a, b, places_a, places_b, measure, result)
    return result if out is None else out.finish(result)


def overlap_gradients(
    a: BoxSet, b: BoxSet, measure: int, aligned: bool, weights: Array
) -> list[Array]:
    """The float64 gradients of `sum(weights * overlaps)`, shaped as the rows of a and of b."""
    rows = [_numbered(side.rows.shape[:-1]) for side in (a, b)]
    if not aligned:
        rows = [rows[0][..., :, None], rows[1][..., None, :]]
    counted = weights != 0
    rows_a, rows_b = (np.broadcast_to(numbers, weights.shape)[counted] for numbers in rows)
    slopes = _core.overlap_gradients(a, b, rows_a, rows_b, measure)
    gradients = []
    for side, numbers, slope in zip((a, b), (rows_a, rows_b), slopes, strict=True):
        count, weighted = math.prod(side.rows.shape[:-1]), slope.T * weights[counted]
        columns = [np.bincount(numbers, column, count) for column in weighted]
        gradients.append(np.stack(columns, axis=-1, dtype=np.float64).reshape(side.rows.shape))
    return gradients


def _overlap(a: Any, b: Any, reading: Reading, measure: int, aligned: bool, out: Any) -> Any:
    result = overlaps(reading.read(a, "a"), reading.read(b, "b"), measure, aligned, out)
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
    return _overlap(a, b, Reading(BATCHES, degrees, clockwise), as_measure(mode), aligned, out)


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
    return _overlap(a, b, Reading(BATCHES, degrees, clockwise), INTERSECTION, aligned, out)


def box_iou_3d(
    a: Any,
    b: Any,
    *,
    mode: str = "iou",
    aligned: bool = False,
    bev: bool = False,
    out: Any = None,
    degrees: bool = False,
    clockwise: bool = True,
) -> Any:
    """As `box_iou`, by volume, for rows of `cx, cy, cz, dx, dy, dz, yaw`; `bev`: seen from above.

    `cz` is the middle of the box, and `yaw` turns it about the z axis.

    >>> box_iou_3d([[0, 0, 0, 4, 2, 2, 0]], [[0, 0, 1, 4, 2, 2, 0]]).round(3)
    array([[0.333]])
    """
    reading = Reading(BATCHES, degrees, clockwise, FOOTPRINTS if bev else CUBOIDS)
    return _overlap(a, b, reading, as_measure(mode), aligned, out)
