"""The shape that holds each point."""

from npuops import _core
from npuops._docstrings import documented
from npuops._geometry.boxes import SHAPES_DOC, read_boxes
from npuops._geometry.formats import FLAT
from npuops._geometry.points import POINTS_DOC, read_points
from npuops._inputs.arrays import like
from npuops._types import ArrayLike, Format, Indices, ShapesLike


@documented(SHAPES_DOC, POINTS_DOC)
def points_in_boxes(
    points: ArrayLike,
    shapes: ShapesLike,
    *,
    format: Format = None,
    degrees: bool = False,
    clockwise: bool = True,
) -> Indices:
    """For each point, the first shape that holds it, in memory linear in points plus shapes.

    Returns
    -------
    rows : (M,) int64 array
        The lowest index of a shape that holds the point, or -1.

    Examples
    --------
    >>> points_in_boxes([[1, 1], [5, 1], [9, 9]], [[0, 0, 4, 2], [0, 0, 6, 2]])
    array([ 0,  1, -1])
    """
    boxes = read_boxes(shapes, "shapes", format, FLAT, degrees, clockwise, True)
    return like(points, _core.locate_points(read_points(points), boxes))
