"""Reading what the caller gives as a column, and joining columns."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from npuops._geometry.masks import Masks
from npuops._geometry.polygons import Polygons, is_geometry, joined
from npuops._inputs.arrays import INT64, as_array, cast, element_code, working_dtype
from npuops._inputs.labels import as_labels
from npuops._inputs.tensors import is_tensor
from npuops._types import Array

Column: TypeAlias = Array | Polygons | Masks

_FEWEST_NUMBERS = 6  # of a ring
_MOST_PARTS = 4  # of an outline, whose flat rings then pass for the rows of a mask


def on_host(value: Any) -> Any:
    return value.detach().cpu() if is_tensor(value) else value


def as_names(value: Any, name: str) -> Array:
    """A copy, as strings or int64."""
    array = as_labels(on_host(value), name)
    if array.dtype.kind == "U":
        return array.copy()
    if array.size and not -(2**63) <= int(array.min()) <= int(array.max()) < 2**63:
        raise ValueError(f"{name} holds an integer beyond 64 bits; pass such names as strings.")
    return array.astype(INT64)


def as_numbers(value: Any, name: str) -> Array:
    """A copy, as float32 or float64."""
    array = as_array(on_host(value), name)
    element_code(array.dtype, name)
    array = np.array(cast(array, working_dtype(array.dtype, name)))
    if (missing := np.isnan(array)).any():
        raise ValueError(f"{name}[{missing.argmax()}] is NaN; expected a number.")
    return array


def one_a_shape(array: Array, name: str, rows: int) -> Array:
    """From `(N,)`, `(N, 1)`, or one value for all."""
    if array.shape in ((rows,), (rows, 1)):
        return array.reshape(rows)
    if array.ndim == 0:
        return np.full(rows, array)
    raise ValueError(f"{name} has shape {array.shape}; expected ({rows},), one for each shape.")


def joined_column(parts: Sequence[Array], name: str) -> Array:
    filled = [part for part in parts if len(part)] or parts[:1]
    if len({part.dtype.kind == "U" for part in filled}) > 1:
        raise TypeError(f"some {name} are strings and others integers; expected one kind.")
    return np.concatenate(filled)


def joined_shapes(parts: Sequence[Column]) -> Column:
    if masks := [part for part in parts if isinstance(part, Masks)]:
        return Masks.concatenate(masks)  # tables of other shapes differ in format, and are refused
    arrays = [part for part in parts if isinstance(part, np.ndarray)]
    if len(arrays) == len(parts) and len({array.shape[1:] for array in arrays}) == 1:
        return np.concatenate(arrays)
    return joined([Polygons(part) for part in parts])


def _looks_like_polygon(item: Any) -> bool:
    """Whether it is one flat ring, pairs of x and y, a contour, or a few rings."""
    if not hasattr(item, "__len__") or isinstance(item, (Mapping, str)):
        return is_geometry(item)
    try:
        shape = np.shape(item)
    except ValueError:  # parts of different lengths
        return True
    if shape[-1:] == (2,):
        return math.prod(shape) >= _FEWEST_NUMBERS
    is_flat = len(shape) == 1 or (len(shape) == 2 and shape[0] <= _MOST_PARTS)
    return is_flat and shape[-1] >= _FEWEST_NUMBERS and shape[-1] % 2 == 0


def as_mask_column(value: Any) -> Masks:
    """Polygons may be laid out as small masks are, but need other advice than bad masks do."""
    value = on_host(value)
    try:
        return Masks(value)
    except (TypeError, ValueError):
        is_list = isinstance(value, (list, tuple, Polygons)) or getattr(value, "ndim", 0) == 3
        if is_list and all(map(_looks_like_polygon, value)):
            raise ValueError(
                "masks seems to hold polygons; expected pixels or RLE dicts. Pass "
                "Masks.from_polygons(polygons, (h, w)), with the polygons in pixels and the size "
                "of their image."
            ) from None
        raise
