"""Between rectangles, corners and angle conventions."""

from typing import Any

import numpy as np

from npuops import _core
from npuops._geometry.boxes import EACH, QUADS, RECTANGLES, BoxSet, Reading
from npuops._inputs.arguments import as_choice
from npuops._inputs.arrays import Array, like


def _one_each(shapes: BoxSet, *row: int) -> Array:
    return np.empty(shapes.rows.shape[:-1] + row, shapes.rows.dtype)


def box_corners(boxes: Any, *, degrees: bool = False, clockwise: bool = True) -> Any:
    """The `(..., 4, 2)` corners of rectangles, from `(-w/2, -h/2)`; the first edge is the width.

    >>> box_corners([5, 3, 4, 2, 90], degrees=True).tolist()
    [[6.0, 1.0], [6.0, 5.0], [4.0, 5.0], [4.0, 1.0]]
    """
    rectangles = Reading(EACH, degrees, clockwise, RECTANGLES).read(boxes, "boxes")
    _core.to_corners(rectangles, result := _one_each(rectangles, 4, 2))
    return like(boxes, result)


def box_from_corners(corners: Any, *, degrees: bool = False, clockwise: bool = True) -> Any:
    """The `(..., 5)` rectangles of least area around corners. It inverts `box_corners`.

    The width is the side nearest in direction to the first edge; the angle is within half a turn.

    >>> box_from_corners([[6, 1], [6, 5], [4, 5], [4, 1]], degrees=True)
    array([ 5.,  3.,  4.,  2., 90.])
    """
    quads = Reading(EACH, degrees, clockwise, QUADS).read(corners, "corners")
    _core.to_rectangles(quads, result := _one_each(quads, 5))
    return like(corners, result)


def box_normalize(
    boxes: Any, convention: str, *, degrees: bool = False, clockwise: bool = True
) -> Any:
    """The same rectangles in one of mmrotate's conventions.

    "le90" and "le135" have `w >= h`, and angles in [-90, 90) and [-45, 135) degrees; "oc" has
    angles in (0, 90], as mmrotate's manual defines it, and "oc-90" in [-90, 0), as OpenCV 5 gives
    them. The range is that of the number returned, whichever way angles run.

    >>> box_normalize([0, 0, 2, 4, 30], "le90", degrees=True)
    array([  0.,   0.,   4.,   2., -60.])
    """
    rectangles = Reading(EACH, degrees, clockwise, RECTANGLES).read(boxes, "boxes")
    code = as_choice(convention, "convention", _core.CONVENTIONS)
    _core.normalize(rectangles, code, result := _one_each(rectangles, 5))
    return like(boxes, result)
