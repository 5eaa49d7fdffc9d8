"""How an array is read as a set of boxes."""

import math
import numbers
from typing import Any, NamedTuple

import numpy as np

from npuops import _core
from npuops._inputs.arguments import as_choice, as_flag
from npuops._inputs.arrays import FLOAT32, FLOAT64, Array, DType, as_array, packed, working_dtype

RECTANGLE = _core.FORMATS["rectangle"]

# The axes before a box's own.
FLAT, BATCHES, EACH = "N", "..., N", "..."
_LEADING_AXES = {FLAT: range(1, 2), BATCHES: range(1, 64), EACH: range(64)}

Shape = tuple[int, ...]
Formats = dict[Shape, int]
_HINTS: dict[Shape, str] = {
    (4,): " Upright boxes need cx, cy, w, h and an angle of 0.",
    (7,): " For 3-D boxes, use box_iou_3d or nms_3d.",
}
RECTANGLES: Formats = {(5,): RECTANGLE}
QUADS: Formats = dict.fromkeys([(8,), (4, 2)], _core.FORMATS["corners"])
PLANAR = RECTANGLES | QUADS
CUBOIDS: Formats = {(7,): _core.FORMATS["cuboid"]}
FOOTPRINTS: Formats = {(7,): _core.FORMATS["footprint"]}

INTERSECTION = _core.MEASURES["intersection"]
_WORKING = (FLOAT32, FLOAT64)
_MODES = {
    mode: _core.MEASURES[divisor]
    for mode, divisor in {"iou": "union", "iof": "first", "ios": "smaller"}.items()
}


class BoxSet(NamedTuple):
    """What the binding takes. The kernels validate the values."""

    rows: Array  # (..., N, columns), packed, float32 or float64
    format: int
    degrees: bool
    clockwise: bool
    name: str
    padded: bool = False  # invalid rows overlap nothing, instead of being an error


class Reading:
    """How a call reads its boxes. `axes` is FLAT, BATCHES or EACH."""

    def __init__(
        self,
        axes: str,
        degrees: bool,
        clockwise: bool,
        formats: Formats = PLANAR,
        only_indices: bool = False,
    ) -> None:
        if type(degrees) is not bool or type(clockwise) is not bool:
            degrees, clockwise = as_flag(degrees, "degrees"), as_flag(clockwise, "clockwise")
        self.axes, self.degrees, self.clockwise = axes, degrees, clockwise
        self.formats, self.only_indices = formats, only_indices

    def layout(self, shape: Shape, name: str) -> tuple[Shape, int]:
        """The axes that count the boxes, and their format."""
        row = shape[-1:]
        if row == (2,):
            row = shape[-2:]
        elif shape == (0,):
            return shape, next(iter(self.formats.values()))
        axes = shape[: len(shape) - len(row)]
        if row not in self.formats or len(axes) not in _LEADING_AXES[self.axes]:
            raise ValueError(self._misfit(name, shape, row))
        return axes, self.formats[row]

    def read(self, value: Any, name: str) -> BoxSet:
        # Most sets need no work, and for a few dozen boxes finding that out is most of the call.
        if type(value) is np.ndarray and value.dtype in _WORKING and value.flags.c_contiguous:
            form = self.formats.get(value.shape[1:])
            if form is not None and value.ndim == 2 and len(value) <= _core.MAX_BOXES:
                return BoxSet(value, form, self.degrees, self.clockwise, name)
        array = as_array(self._from_opencv(value), name, self.only_indices)
        dtype = working_dtype(array.dtype, name)
        axes, form = self.layout(array.shape, name)
        if array.size > _core.MAX_BOXES:
            check_count(math.prod(axes), name)
        rows = packed(array, dtype)
        if rows.ndim != len(axes) + 1:
            rows = rows.reshape(*axes, _core.columns_of(form))
        return BoxSet(rows, form, self.degrees, self.clockwise, name)

    def _from_opencv(self, value: Any) -> Any:
        """OpenCV's rectangles, which are in degrees and clockwise, in this call's angles."""
        is_one = _is_opencv_rectangle(value)
        if not is_one and not (
            isinstance(value, (list, tuple)) and value and all(map(_is_opencv_rectangle, value))
        ):
            return value
        unit = (1 if self.clockwise else -1) * (1 if self.degrees else math.pi / 180)
        rows = [[*at, *sides, unit * angle] for at, sides, angle in ([value] if is_one else value)]
        return rows[0] if is_one else rows

    def _misfit(self, name: str, shape: Shape, row: Shape) -> str:
        formats = self.formats
        *others, last = (f"({self.axes}, {', '.join(map(str, tail))})" for tail in formats)
        expected = f"{', '.join(others)} or {last}" if others else last
        if row in formats:
            hint = f" For one box, pass [{name}]." if shape == row else " Make one call an image."
        elif len(row) == 1 and (row[0] - 1,) in formats:
            columns = f"{':' if len(shape) == 2 else '...'}, :{row[0] - 1}"
            hint = f" If the last column is the score, pass {name}[{columns}]."
        else:
            hint = _HINTS.get(row, "") if formats is PLANAR else ""
        return f"{name} has shape {shape}; expected {expected}.{hint}"


def _is_opencv_rectangle(value: Any) -> bool:
    match value:
        case ((_, _), (_, _), numbers.Real()):
            return True
    return False


def check_count(count: int, name: str) -> None:
    if count > _core.MAX_BOXES:
        raise ValueError(f"{name} has {count} boxes; expected at most {_core.MAX_BOXES}.")


def as_measure(mode: str) -> int:
    return as_choice(mode, "mode", _MODES)


def overlap_dtype(a: BoxSet, b: BoxSet) -> DType:
    return FLOAT64 if a.rows.itemsize == 8 or b.rows.itemsize == 8 else FLOAT32
