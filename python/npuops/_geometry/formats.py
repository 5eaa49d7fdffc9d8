"""The array's shape selects the format, unless the caller names one."""

from npuops import _core
from npuops._inputs.arguments import as_choice
from npuops._types import Shape

# The axes before a shape's own, as messages write them.
FLAT, BATCHES, EACH = "N", "..., N", "..."
_LEADING_AXES = {FLAT: range(1, 2), BATCHES: range(1, 64), EACH: range(64)}

# For each format, the last axes that it takes, and the library's number for each.
ROWS: dict[str | None, dict[Shape, int]] = {
    name: {(_core.COLUMNS[code],): code} for name, code in _core.FORMATS.items()
}
ROWS["corners"][4, 2] = _core.FORMATS["corners"]
ROWS[None] = ROWS["cxcywhr"] | ROWS["corners"]

# What an array with so many columns may hold, when no format takes it as it is.
_READINGS = {
    4: "Upright boxes need cx, cy, w, h and an angle of 0.",
    6: "For a rotated box and a score pass {0}:5]; x1, y1, x2, y2, score and class is "
    "not a rotated box.",
    7: "For cuboids use box_iou_3d or nms_3d; for a box, score and class pass {0}:5]; for "
    "Ultralytics' cx, cy, w, h, score, class, angle pass {0}[0, 1, 2, 3, 6]].",
    9: "For corners and a score pass {0}:8]; for a class or score and then corners pass {0}1:].",
}


def layout_of(shape: Shape, name: str, format: str | None, leading: str) -> tuple[Shape, int]:
    """The axes that count the shapes, and their format. `leading` is FLAT, BATCHES or EACH."""
    rows = as_choice(format, "format", ROWS)
    if shape == (0,):
        return shape, next(iter(rows.values()))
    row = shape[-2:] if shape[-1:] == (2,) else shape[-1:]
    axes = shape[: len(shape) - len(row)]
    if row in rows and len(axes) in _LEADING_AXES[leading]:
        return axes, rows[row]

    *others, last = (f"({leading}, {', '.join(map(str, tail))})" for tail in rows)
    expected = f"{', '.join(others)} or {last}" if others else last
    columns = f"{name}[{':' if len(shape) == 2 else '...'}, "
    if row in rows:
        advice = f"For one box, pass [{name}]." if shape == row else "Make one call an image."
    elif format is None and len(row) == 1:
        advice = _READINGS.get(row[0], "").format(columns)
    elif len(row) == 1 and row > (width := next(iter(rows))):
        advice = f'If the first columns are in format "{format}", pass {columns}:{width[0]}].'
    else:
        advice = ""
    raise ValueError(f"{name} has shape {shape}; expected {expected}. {advice}".rstrip())
