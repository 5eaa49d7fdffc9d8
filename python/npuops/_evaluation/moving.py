"""The shapes of a table in another frame."""

from collections.abc import Callable

import numpy as np

from npuops._evaluation.objects import Objects
from npuops._geometry.polygons import Polygons, from_parts
from npuops._types import Array, Floats

# The columns that hold an x with a y after it: those of places, and those of sides.
_COLUMNS = {
    "xyxy": ([0, 2], []),
    "xywh": ([0], [2]),
    "cxcywh": ([0], [2]),
    "cxcywhr": ([0], [2]),
    "3d": ([0], [3]),
    "bev": ([0], [3]),
}


def moved(
    table: Objects, shifts: Array, scale: Callable[[Array, Array], Array], factors: Array
) -> Floats | Polygons:
    """`scale(point + shift, factor)` in float64, for (N, 2) shifts and factors.

    Boxes with an angle need equal factors for x and y.
    """
    if isinstance(table.shapes, Polygons):
        polygons = table.shapes
        rows = np.repeat(
            np.arange(len(table)), np.diff(polygons.ring_starts[polygons.polygon_starts])
        )
        points = scale(polygons.points + shifts[rows], factors[rows])
        return from_parts(points, polygons.ring_starts, polygons.polygon_starts)
    shapes = table.shapes.astype(np.float64)
    if table.format == "corners":
        points = shapes.reshape(len(shapes), np.prod(shapes.shape[1:]) // 2, 2)
        return scale(points + shifts[:, None], factors[:, None]).reshape(shapes.shape)
    places, sides = _COLUMNS[str(table.format)]
    for x in places + sides:
        shapes[:, x : x + 2] = scale(shapes[:, x : x + 2] + shifts * (x in places), factors)
    return shapes
