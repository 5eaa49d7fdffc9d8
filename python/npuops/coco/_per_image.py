"""pycocotools' `ious` and `evalImgs`: the matches of each image and class, as dicts."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from npuops import _core
from npuops._evaluation.scoring import Numbered, scores_of
from npuops._evaluation.tables import CurveTables
from npuops._table.shapes import areas_of
from npuops._types import Array, Indices
from npuops.coco._pairing import Prepared
from npuops.coco._params import Params

_NO_ROWS = np.empty(0, np.int64)
Group = tuple[int, int]  # the places of an image and a class in the settings


def _rows_by_group(own: Numbered, rows: Indices) -> dict[Group, Indices]:
    """The places in `rows`, in their order."""
    groups = defaultdict(list)
    for place, group in enumerate(
        zip(own.images[rows].tolist(), own.classes[rows].tolist(), strict=True)
    ):
        groups[group].append(place)
    return {group: np.array(places) for group, places in groups.items()}


def _by_threshold(bits: Array, thresholds: int) -> Array:
    """`(thresholds, N)` flags."""
    shifted: Array = bits >> np.arange(thresholds, dtype=np.uint64)[:, None]
    return (shifted & np.uint64(1)).astype(bool)


class ImageMatches:
    def __init__(self, prepared: Prepared, params: Params, ranges: Array, cap: int) -> None:
        found, truth = prepared.pairing.found, prepared.pairing.truth
        verdicts, self._pair_detections, self._pair_objects, self._similarities, is_match = (
            _core.match_detections(prepared.scoring(params, cap), ranges)
        )
        self._verdicts = verdicts.reshape(len(found.table), len(ranges), 3)
        self._is_match = is_match.reshape(-1, len(ranges))
        self._ranges, self._thresholds, self._cap = ranges, len(params.iouThrs), cap
        self._scores, self._ranks = scores_of(found.table), self._verdicts[:, 0, 2].astype(np.int64)
        by_rank = np.argsort(self._ranks, kind="stable")
        self._detections = {
            group: by_rank[places[:cap]] for group, places in _rows_by_group(found, by_rank).items()
        }
        self._objects = _rows_by_group(truth, np.arange(len(truth.table)))
        self._pairs = _rows_by_group(truth, self._pair_objects)
        self._detection_ids = np.array([row["id"] for row in prepared.detections])
        self._object_ids = np.array([row["id"] for row in prepared.annotations])
        self._is_ignored = truth.table.ignore | prepared.pairing.is_left_out
        self._areas = areas_of(truth.table)

    def _rows(self, group: Group) -> tuple[Indices, Indices, Indices]:
        groups = self._detections, self._objects, self._pairs
        detections, objects, pairs = (rows.get(group, _NO_ROWS) for rows in groups)
        return detections, objects, pairs

    def similarities(self, group: Group) -> Any:
        """Detections, best first, against objects; or an empty list without both."""
        detections, objects, pairs = self._rows(group)
        if not len(detections) or not len(objects):
            return []
        matrix = np.zeros((len(detections), len(objects)))
        places = (
            self._ranks[self._pair_detections[pairs]],
            np.searchsorted(objects, self._pair_objects[pairs]),
        )
        matrix[places] = self._similarities[pairs]
        return matrix

    def matches(self, group: Group, size_range: int) -> dict[str, Any] | None:
        """The fields of an entry of `evalImgs` that depend on the data."""
        if group not in self._detections and group not in self._objects:
            return None
        detections, objects, pairs = self._rows(group)
        low, high = self._ranges[size_range]
        is_ignored = (
            self._is_ignored[objects] | (self._areas[objects] < low) | (self._areas[objects] > high)
        )
        of_detections = np.zeros((self._thresholds, len(detections)))
        of_objects = np.zeros((self._thresholds, len(objects)))
        # The pairs are best detection first, and a crowd names the last that it was matched with.
        levels, own = np.nonzero(_by_threshold(self._is_match[pairs, size_range], self._thresholds))
        found, known = self._pair_detections[pairs[own]], self._pair_objects[pairs[own]]
        of_detections[levels, self._ranks[found]] = self._object_ids[known]
        of_objects[levels, np.searchsorted(objects, known)] = self._detection_ids[found]
        order = np.argsort(is_ignored, kind="stable")
        return {
            "dtIds": self._detection_ids[detections].tolist(),
            "gtIds": self._object_ids[objects[order]].tolist(),
            "dtMatches": of_detections,
            "gtMatches": of_objects[:, order],
            "dtScores": self._scores[detections].tolist(),
            "gtIgnore": is_ignored[order].astype(int),
            "dtIgnore": ~_by_threshold(self._verdicts[detections, size_range, 1], self._thresholds),
        }


def _as_bits(flags: Array) -> Array:
    weights = np.uint64(1) << np.arange(len(flags), dtype=np.uint64)
    bits: Array = weights @ flags.astype(np.uint64)
    return bits


def sample_entries(entries: Sequence[dict[str, Any]], thresholds: int, tables: CurveTables) -> None:
    """Fills the tables of one class and range of sizes from its entries of `evalImgs`."""
    scores = np.array([score for one in entries for score in one["dtScores"]], float)
    verdicts = np.zeros((len(scores), 3), np.uint64)
    objects = 0
    if entries:
        is_counted = ~np.hstack([one["dtIgnore"] for one in entries]).astype(bool)
        is_matched = np.hstack([one["dtMatches"] for one in entries]) != 0
        verdicts[:, 0], verdicts[:, 1] = _as_bits(is_matched & is_counted), _as_bits(is_counted)
        verdicts[:, 2] = [rank for one in entries for rank in range(len(one["dtScores"]))]
        objects = int(np.sum(np.concatenate([one["gtIgnore"] for one in entries]) == 0))
    order = np.argsort(-scores, kind="stable")
    _core.sample_verdicts(verdicts[order], scores[order], objects, thresholds, tables)
