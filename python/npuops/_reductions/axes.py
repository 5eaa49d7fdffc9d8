"""What every reduction shares: the shape that is left, and the words for its parameters."""

from npuops._types import Shape

REDUCTION_DOC = """
Parameters
----------
x : array_like
    Of any layout, and any real dtype or bool. It is never copied.
keepdims : bool
    Keep the reduced axes, with length 1.

Raises
------
numpy.exceptions.AxisError
    If `x` has no such axis.
"""


def reduced_shape(shape: Shape, axes: int, keepdims: bool) -> Shape:
    kept: Shape = ()
    for extent in shape:
        if keepdims or not axes & 1:
            kept += (1 if axes & 1 else extent,)
        axes >>= 1
    return kept
