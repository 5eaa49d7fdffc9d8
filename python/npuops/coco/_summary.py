"""pycocotools' printed table, which looks its rows up by the labels in the settings."""

from typing import NamedTuple

import numpy as np

from npuops._types import Array
from npuops.coco._params import Params


class _Row(NamedTuple):
    is_precision: bool
    cap: int
    area: str = "all"
    threshold: float | None = None


def _rows(params: Params) -> list[_Row]:
    def block(is_precision: bool, cap: int, areas: list[str]) -> list[_Row]:
        at_thresholds = [_Row(is_precision, cap, "all", one) for one in (0.5, 0.75)]
        return [*at_thresholds, *(_Row(is_precision, cap, area) for area in areas)]

    if params.iouType == "keypoints":
        areas = ["medium", "large"]
        return [_Row(True, 20), *block(True, 20, areas), _Row(False, 20), *block(False, 20, areas)]
    areas, caps = ["small", "medium", "large"], params.maxDets[:3]
    if len(caps) < 3:
        raise ValueError(f"params.maxDets is {params.maxDets}; the table needs three.")
    recalls = [*(_Row(False, cap) for cap in caps), *(_Row(False, caps[2], one) for one in areas)]
    return [_Row(True, 100), *block(True, caps[2], areas), *recalls]  # 100 whatever the settings


def _mean(table: Array, row: _Row, params: Params) -> float:
    own = [
        table[..., a, m]
        if row.threshold is None
        else table[np.equal(params.iouThrs, row.threshold), ..., a, m]
        for a, label in enumerate(params.areaRngLbl)
        for m, cap in enumerate(params.maxDets)
        if label == row.area and cap == row.cap
    ]
    # Summed in pycocotools' order, so that a mean such as 0.6325 is rounded the same way.
    values = np.stack(own, axis=-1).ravel() if own else np.empty(0)
    values = values[values > -1]
    return float(values.mean()) if len(values) else -1.0


def summary_of(precision: Array, recall: Array, params: Params) -> tuple[list[str], Array]:
    """The lines, and their numbers."""
    lines, numbers = [], []
    every = f"{params.iouThrs[0]:0.2f}:{params.iouThrs[-1]:0.2f}"
    for row in _rows(params):
        numbers.append(_mean(precision if row.is_precision else recall, row, params))
        title = "Average Precision  (AP)" if row.is_precision else "Average Recall     (AR)"
        thresholds = every if row.threshold is None else f"{row.threshold:0.2f}"
        lines.append(
            f" {title} @[ IoU={thresholds:<9} | area={row.area:>6} | maxDets={row.cap:>3} ] = "
            f"{numbers[-1]:0.3f}"
        )
    return lines, np.array(numbers)
