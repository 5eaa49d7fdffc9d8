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

# By the number of columns, what an array may hold that no format takes as it is.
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
    """The last axes, which hold one shape."""
    if shape[-1:] != (2,):
        return shape[-1:]  # columns
    if shape[-2:] == (1, 2):
        return shape[-3:]  # an OpenCV contour
    return shape[-2:]  # points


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
    message = f"{name} has shape {shape}; expected {_expected_shapes(format, leading)}."
    if code is None:
        advice = _advice_on_columns(shape, name, format)
    elif shape == row:
        advice = f"For one shape, pass [{name}]."
    else:
        advice = "Make one call an image."
    raise ValueError(f"{message} {advice}".rstrip())


def _expected_shapes(format: str | None, leading: str) -> str:
    shapes = [f"({leading}, {columns})" for (columns,) in sorted(ROWS[format])]
    if takes_points(format):
        shapes.append(f"({leading}, P, 2)")
    if len(shapes) == 1:
        return shapes[0]
    return f"{', '.join(shapes[:-1])} or {shapes[-1]}"


def _advice_on_columns(shape: Shape, name: str, format: str | None) -> str:
    """How to slice an array that has too many columns; empty if there is nothing to suggest."""
    row = _row_of(shape)
    if len(row) != 1:
        return ""
    slicing = f"{name}[:, " if len(shape) == 2 else f"{name}[..., "
    if format is None:
        return _READINGS.get(row[0], "").format(slicing)
    [(columns,)] = ROWS[format]
    if row[0] > columns:
        return f'If the first columns are in format "{format}", pass {slicing}:{columns}].'
    return ""
