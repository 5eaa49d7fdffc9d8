"""How an array is read as a set of boxes."""

import math
from typing import Any, NamedTuple

import numpy as np

from npuops import _core
from npuops._arguments import as_choice
from npuops._arrays import FLOAT32, FLOAT64, Array, DType, as_array, packed, working_dtype

# The numbers of BoxFormat and Measure in boxes.hpp.
RECTANGLE, CORNERS, CUBOID, FOOTPRINT = range(4)
INTERSECTION, OVER_UNION, OVER_FIRST, OVER_SECOND, OVER_SMALLER = range(5)

_PLANAR: dict[tuple[int, ...], int] = {(5,): RECTANGLE, (8,): CORNERS, (4, 2): CORNERS}
_MODES = {"iou": OVER_UNION, "iof": OVER_FIRST, "ios": OVER_SMALLER}


class BoxSet(NamedTuple):
    """What the binding takes. The kernels validate the values."""

    rows: Array  # (..., N, columns), packed, float32 or float64
    format: int
    degrees: bool
    clockwise: bool
    padded: bool  # invalid rows overlap nothing, instead of being an error
    name: str


class Reading(NamedTuple):
    """How a call reads its boxes."""

    degrees: bool
    clockwise: bool
    solid: int | None = None  # CUBOID or FOOTPRINT, for rows of 7
    only_indices: bool = False

    def batches(self, value: Any, name: str) -> BoxSet:
        """Boxes with any leading axes, then N."""
        return self._read(value, name, "(..., N, {})", 2, math.inf)

    def flat(self, value: Any, name: str) -> BoxSet:
        """Boxes with the axis N alone."""
        return self._read(value, name, "(N, {})", 2, 2)

    def each(self, value: Any, name: str) -> BoxSet:
        """One box or any array of them."""
        return self._read(value, name, "(..., {})", 1, math.inf)

    def _read(self, value: Any, name: str, pattern: str, fewest: int, most: float) -> BoxSet:
        array = as_array(value, name, self.only_indices)
        dtype, shape = working_dtype(array.dtype, name), array.shape
        formats = _PLANAR if self.solid is None else {(7,): self.solid}
        row = (4, 2) if shape[-2:] == (4, 2) else shape[-1:]
        leading = shape[: len(shape) - len(row)]
        if shape == (0,):
            leading, row = shape, next(iter(formats))
        if row not in formats or not fewest <= len(leading) + 1 <= most:
            options = [pattern.format(", ".join(map(str, tail))) for tail in formats]
            expected = " or ".join(filter(None, [", ".join(options[:-1]), options[-1]]))
            raise ValueError(
                f"{name} has shape {shape}; expected {expected}.{_hint(name, row, leading, formats)}"
            )
        check_count(math.prod(leading), name)
        rows = packed(array, dtype)
        if len(row) > 1 or shape == (0,):
            rows = rows.reshape(*leading, math.prod(row))
        return BoxSet(rows, formats[row], bool(self.degrees), bool(self.clockwise), False, name)


def _hint(name: str, row: tuple[int, ...], leading: tuple[int, ...], formats: Any) -> str:
    if row in formats:
        return " Make one call an image." if leading else f" For one box, pass [{name}]."
    if len(row) == 1 and (row[0] - 1,) in formats:
        return f" If the last column is the score, pass {name}[..., :{row[0] - 1}]."
    if row == (4,):
        return " Upright boxes need cx, cy, w, h and an angle of 0."
    return " For 3-D boxes, use box_iou_3d or nms_3d." if row == (7,) else ""


def check_count(count: int, name: str) -> None:
    if count > _core.MAX_BOXES:
        raise ValueError(f"{name} has {count} boxes; expected at most {_core.MAX_BOXES}.")


def as_measure(mode: str) -> int:
    return as_choice(mode, "mode", _MODES)


def overlap_dtype(a: BoxSet, b: BoxSet) -> DType:
    return FLOAT64 if a.rows.itemsize == 8 or b.rows.itemsize == 8 else FLOAT32


def flat_places(shape: tuple[int, ...], broadcast: tuple[int, ...]) -> Array | None:
    """For each item of the broadcast shape, its place in `shape`; None where that is its own."""
    if shape == broadcast:
        return None
    places = np.arange(math.prod(shape), dtype=np.uint32).reshape(shape)
    return np.broadcast_to(places, broadcast).ravel()
