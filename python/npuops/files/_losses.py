"""What a table has, and a file format may be unable to hold."""

import warnings

import numpy as np

from npuops._table.objects import Objects, derived
from npuops._table.shapes import areas_of, outlines_of
from npuops.files._format import FileFormat


def _has_other_areas(table: Objects) -> bool:
    if table.areas is None:
        return False
    return not np.allclose(table.areas, areas_of(derived(table, {"areas": None})), rtol=1e-3)


def warn_of_losses(table: Objects, format: FileFormat) -> None:
    lost = sorted(table._origin.unread)
    if outlines_of(table) is not None and "outlines" not in format.holds:
        lost.append("outlines")
    if "areas" not in format.holds and _has_other_areas(table):
        lost.append("areas")
    lost += [f"column {name!r}" for name in table.columns]
    if "empty images" not in format.holds and np.setdiff1d(table.all_images, table.images).size:
        lost.append("images without objects")
    notes = [f"the {', the '.join(lost)} are left out"] if lost else []
    if "ignore" not in format.holds and table.ignore.any():
        notes.append(f"{table.ignore.sum()} ignored objects become ordinary ones")
    if notes:
        warnings.warn(f'in "{format.name}" files, {", and ".join(notes)}.', stacklevel=3)
