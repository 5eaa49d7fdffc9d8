"""Precision at each recall, as pycocotools tabulates it."""

from dataclasses import dataclass

import numpy as np

from npuops._types import Array, Floats, Indices


@dataclass(slots=True)
class CurveTables:
    """npuops::CurveGrid and npuops::CurveTables, for the binding."""

    caps: Indices
    recalls: Floats
    precision: Floats  # by class, range of size, cap, threshold and recall
    scores: Floats
    recall: Floats  # without the last axis

    def block(self, label: int, size_range: int) -> "CurveTables":
        tables = (table[label, size_range] for table in (self.precision, self.scores, self.recall))
        return CurveTables(self.caps, self.recalls, *tables)


def new_tables(
    classes: int, ranges: int, caps: Array, thresholds: int, recalls: Array
) -> CurveTables:
    shape = classes, ranges, len(caps), thresholds, len(recalls)
    grid = np.array(caps, np.int64), np.array(recalls, np.float64)
    return CurveTables(*grid, np.empty(shape), np.empty(shape), np.empty(shape[:-1]))
