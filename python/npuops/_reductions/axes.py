"""The shape that a reduction leaves."""

from npuops._types import Shape


def reduced_shape(shape: Shape, axes: int, keepdims: bool) -> Shape:
    """`axes` has a bit for each reduced axis."""
    result = []
    for axis, extent in enumerate(shape):
        if not axes & (1 << axis):
            result.append(extent)
        elif keepdims:
            result.append(1)
    return tuple(result)
