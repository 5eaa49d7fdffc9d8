"""Between rectangles, corners and angle conventions."""

from typing import Literal

import numpy as np

from npuops import _core
from npuops._docstrings import documented
from npuops._geometry.boxes import SHAPES_DOC, BoxSet, read_boxes
from npuops._geometry.formats import EACH
from npuops._inputs.arguments import as_choice
from npuops._inputs.arrays import like
from npuops._types import Array, ArrayLike, Floats

_RECTANGLES_DOC = """
Parameters
----------
boxes : array_like
    `(..., 5)` rows of `cx, cy, w, h, angle`.
"""


def _one_each(shapes: BoxSet, *row: int) -> Array:
    return np.empty(shapes.axes + row, shapes.rows.dtype)


@documented(SHAPES_DOC, _RECTANGLES_DOC)
def box_corners(boxes: ArrayLike, *, degrees: bool = False, clockwise: bool = True) -> Floats:
    """The corners of boxes.

    Returns
    -------
    corners : (..., 4, 2) floating array
        From `(-w/2, -h/2)`; the first edge is the width.

    Examples
    --------
    >>> box_corners([5, 3, 4, 2, 90], degrees=True).tolist()
    [[6.0, 1.0], [6.0, 5.0], [4.0, 5.0], [4.0, 1.0]]
    """
    rectangles = read_boxes(boxes, "boxes", "cxcywhr", EACH, degrees, clockwise)
    _core.to_corners(rectangles, result := _one_each(rectangles, 4, 2))
    return like(boxes, result)


@documented(SHAPES_DOC)
def box_from_corners(
    corners: ArrayLike, *, degrees: bool = False, clockwise: bool = True
) -> Floats:
    """The rectangles of least area around corners. It inverts `box_corners`.

    Parameters
    ----------
    corners : array_like
        `(..., 4, 2)` or `(..., 8)`.

    Returns
    -------
    boxes : (..., 5) floating array
        The width is the side nearest in direction to the first edge, and the angle is within half
        a turn.

    Examples
    --------
    >>> box_from_corners([[6, 1], [6, 5], [4, 5], [4, 1]], degrees=True)
    array([ 5.,  3.,  4.,  2., 90.])
    """
    quads = read_boxes(corners, "corners", "corners", EACH, degrees, clockwise)
    _core.to_rectangles(quads, result := _one_each(quads, 5))
    return like(corners, result)


@documented(SHAPES_DOC, _RECTANGLES_DOC)
def box_normalize(
    boxes: ArrayLike,
    convention: Literal["le90", "le135", "oc", "oc-90"],
    *,
    degrees: bool = False,
    clockwise: bool = True,
) -> Floats:
    """The same rectangles in one of mmrotate's conventions.

    Parameters
    ----------
    convention : {"le90", "le135", "oc", "oc-90"}
        "le90" and "le135" have `w >= h`, and angles in [-90, 90) and [-45, 135) degrees. "oc" has
        angles in (0, 90], as mmrotate's manual defines it, and "oc-90" in [-90, 0), as OpenCV 5
        gives them. The range is that of the number returned, whichever way angles run.

    Returns
    -------
    boxes : (..., 5) floating array

    Examples
    --------
    >>> box_normalize([0, 0, 2, 4, 30], "le90", degrees=True)
    array([  0.,   0.,   4.,   2., -60.])
    """
    rectangles = read_boxes(boxes, "boxes", "cxcywhr", EACH, degrees, clockwise)
    code = as_choice(convention, "convention", _core.CONVENTIONS)
    _core.normalize(rectangles, result := _one_each(rectangles, 5), code)
    return like(boxes, result)
