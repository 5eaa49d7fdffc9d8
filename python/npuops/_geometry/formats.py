"""The array's shape selects the format, unless the caller names one."""

from typing import Any

from npuops import _core
from npuops._inputs.arguments import as_choice
from npuops._types import Shape

# The axes before a shape's own, as messages write them.
FLAT, BATCHES, EACH = "N", "..., N", "..."
_LEADING_AXES = {FLAT: range(1, 2), BATCHES: range(1, 64), EACH: range(64)}

QUAD, POLYGON, CUBOID = (_core.FORMATS[name] for name in ("corners", "indirect", "3d"))

# For each format, the last axes of its rows, and the library's number for each.
ROWS: dict[str | None, dict[Shape, int]] = {
    name: {(_core.COLUMNS[code],): code} for name, code in _core.ROW_FORMATS.items()
}
ROWS[None] = ROWS["cxcywhr"] | ROWS["xyxy"] | ROWS["corners"]
DEFAULT_BY_COLUMNS = {columns: code for (columns,), code in ROWS[None].items()}

NAMES: dict[int, Any] = {code: name for name, code in _core.FORMATS.items()} | {POLYGON: "corners"}

# What an array with so many columns may hold, when no format takes it as it is.
_READINGS = {
    6: "For a rotated box and a score pass {0}:5]; "
    "for x1, y1, x2, y2, score and class pass {0}:4].",
    7: 'For cuboids pass format="3d"; for a box, score and class pass {0}:5]; for '
    "Ultralytics' cx, cy, w, h, score, class, angle pass {0}[0, 1, 2, 3, 6]].",
    9: "For corners and a score pass {0}:8]; for a class or score and then corners pass {0}1:].",
}


def format_pair(format: Any) -> tuple[Any, Any]:
    """The formats of two sets."""
    if not isinstance(format, (tuple, list)):
        return format, format
    if len(format) != 2:
        raise ValueError(f"format is {format!r}; expected one name, or one for each of two sets.")
    return format[0], format[1]


def takes_points(format: str | None) -> bool:
    return QUAD in as_choice(format, "format", ROWS).values()


def _row_of(shape: Shape) -> Shape:
    """Columns, points, or an OpenCV contour."""
    if shape[-1:] != (2,):
        return shape[-1:]
    return shape[-3:] if shape[-2:] == (1, 2) else shape[-2:]


def axes_of(shape: Shape) -> Shape:
    """The axes that count the shapes, in an array that some format takes."""
    return shape[: max(len(shape) - len(_row_of(shape)), 1)]


def layout_of(shape: Shape, name: str, format: str | None, leading: str) -> tuple[Shape, int]:
    """The axes that count the shapes, and their format. `leading` is FLAT, BATCHES or EACH."""
    rows = as_choice(format, "format", ROWS)
    if shape == (0,):
        return shape, next(iter(rows.values()))
    row = _row_of(shape)
    axes = shape[: len(shape) - len(row)]
    code = rows.get(row)
    if len(row) > 1 and takes_points(format):
        code = QUAD if row[0] == 4 else POLYGON
    if code is not None and len(axes) in _LEADING_AXES[leading]:
        return axes, code

    tails = [str(columns) for (columns,) in sorted(rows)] + ["P, 2"] * takes_points(format)
    *others, last = (f"({leading}, {tail})" for tail in tails)
    expected = f"{', '.join(others)} or {last}" if others else last
    columns = f"{name}[{':' if len(shape) == 2 else '...'}, "
    if code is not None:
        advice = f"For one shape, pass [{name}]." if shape == row else "Make one call an image."
    elif format is None and len(row) == 1:
        advice = _READINGS.get(row[0], "").format(columns)
    elif len(row) == 1 and row > (width := next(iter(rows))):
        advice = f'If the first columns are in format "{format}", pass {columns}:{width[0]}].'
    else:
        advice = ""
    raise ValueError(f"{name} has shape {shape}; expected {expected}. {advice}".rstrip())
