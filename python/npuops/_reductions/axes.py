"""What every reduction shares: the shape that is left, and the words for its parameters."""

from npuops._types import Shape


def reduced_shape(shape: Shape, axes: int, keepdims: bool) -> Shape:
    kept: Shape = ()
    for extent in shape:
        if keepdims or not axes & 1:
            kept += (1 if axes & 1 else extent,)
        axes >>= 1
    return kept
