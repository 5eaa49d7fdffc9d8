"""KITTI's objects in a table: the 2-D box is the shape, and the rest are further columns."""

import numpy as np

from npuops._table.objects import Objects
from npuops._table.shapes import bounds_of
from npuops._types import Floats

# Where each column's numbers are on a line, after the class; and their value where unknown.
COLUMNS: dict[str, tuple[int | slice, int]] = {
    "truncation": (0, -1),
    "occlusion": (1, -1),
    "alpha": (2, -10),
    "dimensions": (slice(7, 10), -1),  # height, width, length
    "location": (slice(10, 13), -1000),  # x, y, z
    "rotation_y": (13, -10),
}
BOX = slice(3, 7)
NUMBERS = 14


def kitti_rows(table: Objects) -> Floats:
    """The numbers of each row's line."""
    rows, columns = np.empty((len(table), NUMBERS)), table.columns
    rows[:, BOX] = bounds_of(table)
    for name, (place, unknown) in COLUMNS.items():
        if name in columns and (
            columns[name].shape != rows[:, place].shape or not np.isfinite(columns[name]).all()
        ):
            raise ValueError(
                f"the column {name!r} must be finite, and of shape {rows[:, place].shape}."
            )
        rows[:, place] = columns.get(name, unknown)
    return rows
