"""What `evaluate` gives."""

import functools
from typing import NamedTuple

import numpy as np

from npuops import _core
from npuops._evaluation.comparing import IOU_TYPES, IouType
from npuops._geometry.boxes import as_mode
from npuops._table.names import Name, printable
from npuops._table.objects import Objects
from npuops._table.shapes import boxes_of
from npuops._types import Array, Floats, Indices, Mask

_NEAR = 0.1  # a false detection that overlaps an object of its class by more is a poor fit
_AP, _RECALL, _RECALL_OF_1, _RECALL_OF_10 = range(4)  # the fields of npuops::ClassScore
_SIZES = ("small", "medium", "large")


class Matched(NamedTuple):
    """A table, with its images and classes as numbers that both sides share."""

    table: Objects
    images: Indices
    classes: Indices


class Curve(NamedTuple):
    """After each detection that counts, best first."""

    precision: Floats
    recall: Floats
    scores: Floats


class Errors(NamedTuple):
    """The false detections of a class, each under the first cause that fits; and its misses."""

    duplicates: int
    wrong_class: int
    poor_fit: int
    background: int
    missed: int


def _mean(values: Array) -> float:
    known = values[~np.isnan(values)]
    return float(known.mean()) if known.size else -1.0


class Evaluation:
    """The result of `evaluate`. It prints as a table.

    Attributes
    ----------
    protocol : str
    iou_type : str
        What was compared.
    map : float
        The mean of `ap`.
    ap : dict
        The average precision of each class that has objects.
    summary : dict
        The protocol's headline numbers, in its order; -1 where there is nothing to measure.
    matches : int64 array
        For each detection, the row of its object in the truth, `FALSE` (-1) or `IGNORED` (-2).
        This and the rest are at the first threshold.
    detections, truth : Objects
        As they were compared: as bounds for "bbox", and in the same units.
    missed : bool array
        For each object, whether it had to be found and was not.
    curves : dict
        The `precision`, `recall` and `scores` of each class.
    errors : dict
        Each class's counts of `duplicates` (the object was taken), `wrong_class` (it fits an object
        of another class), `poor_fit` (it overlaps one of its own by over 0.1), `background`, and
        `missed` objects.
    """

    FALSE, IGNORED = _core.FALSE, _core.IGNORED

    def __init__(
        self,
        protocol: str,
        iou_type: IouType,
        cap: int | None,
        labels: list[Name],
        found: Matched,
        truth: Matched,
        thresholds: Floats,
        scores: Floats,
        matches: Indices,
        order: Indices,
    ) -> None:
        self.protocol, self.thresholds, self.matches = protocol, thresholds, matches
        self._found, self._truth, self._order, self._labels = found, truth, order, labels
        self.iou_type, self.detections, self.truth = iou_type, found.table, truth.table
        self._objects = self._counts(truth.classes[~truth.table.ignore])
        self._scored = {labels[k]: k for k in np.flatnonzero(self._objects).tolist()}
        self.ap = {label: float(scores[k, 0, :, _AP].mean()) for label, k in self._scored.items()}
        self.map = _mean(scores[:, 0, :, _AP])
        self.summary = self._coco_summary(scores, cap) if protocol == "coco" else {"mAP": self.map}

    def _counts(self, classes: Indices) -> Array:
        return np.bincount(classes, minlength=len(self._labels))

    def _coco_summary(self, scores: Floats, cap: int | None) -> dict[str, float]:
        if self._truth.table.normalized:  # sizes in pixels are not known
            scores[:, 1:] = np.nan
        summary = {"AP": self.map}
        for percent in (50, 75):
            summary[f"AP{percent}"] = _mean(
                scores[:, 0, np.isclose(self.thresholds, percent / 100), _AP]
            )
        summary |= {f"AP_{size}": _mean(scores[:, k, :, _AP]) for k, size in enumerate(_SIZES, 1)}
        most = "AR_all" if cap in (None, 1, 10) else f"AR{cap}"
        for name, field in (("AR1", _RECALL_OF_1), ("AR10", _RECALL_OF_10), (most, _RECALL)):
            summary[name] = _mean(scores[:, 0, :, field])
        return summary | {
            f"AR_{size}": _mean(scores[:, k, :, _RECALL]) for k, size in enumerate(_SIZES, 1)
        }

    @functools.cached_property
    def missed(self) -> Mask:
        missed = ~self._truth.table.ignore
        missed[self.matches[self.matches >= 0]] = False
        return missed

    @functools.cached_property
    def curves(self) -> dict[Name, Curve]:
        counted = self._order[self.matches[self._order] != self.IGNORED]
        by_class = np.split(counted, np.cumsum(self._counts(self._found.classes[counted])))
        scores = np.empty(0) if self._found.table.scores is None else self._found.table.scores
        curves = {}
        for label, k in self._scored.items():
            hits = np.cumsum(self.matches[by_class[k]] >= 0)
            curves[label] = Curve(
                hits / np.arange(1, len(hits) + 1), hits / self._objects[k], scores[by_class[k]]
            )
        return curves

    @functools.cached_property
    def errors(self) -> dict[Name, Errors]:
        false = np.flatnonzero(self.matches == self.FALSE)
        causes, classes = (
            np.full(len(false), Errors._fields.index("background")),
            self._found.classes[false],
        )
        if len(false):
            found, truth = (
                boxes_of(self._found.table[false], "found"),
                boxes_of(self._truth.table, "truth"),
            )
            images, least = self._found.images[false], min(_NEAR, self.thresholds[0] / 2)
            i, j, overlap = _core.pairs(
                found, images, truth, self._truth.images, least, as_mode("iou")
            )
            same = classes[i] == self._truth.classes[j]
            fits = overlap > self.thresholds[0] + (-1e-12 if self.protocol == "coco" else 1e-12)
            for cause, pairs in (
                ("poor_fit", same),
                ("wrong_class", fits & ~same),
                ("duplicates", fits & same),
            ):
                causes[i[pairs]] = Errors._fields.index(cause)
        columns = [self._counts(classes[causes == cause]) for cause in range(4)]
        table = np.stack([*columns, self._counts(self._truth.classes[self.missed])], axis=1)
        return {label: Errors(*table[k].tolist()) for label, k in self._scored.items()}

    def name_of(self, label: Name) -> str:
        """As it is shown."""
        return str(self._truth.table.names.get(label, label))

    def __repr__(self) -> str:
        found = self._counts(self._found.classes[self._found.classes >= 0])
        lines = [
            (
                printable(self.name_of(label)),
                self.ap[label],
                [self._objects[k], found[k], *self.errors[label]],
            )
            for label, k in self._scored.items()
        ]
        lines.append(("all", self.map, np.sum([line[2] for line in lines], axis=0).tolist()))
        cells = [
            [
                "class",
                "objects",
                "detections",
                "recall",
                "AP",
                *(f.replace("_", " ") for f in Errors._fields),
            ]
        ]
        for name, ap, (objects, detections, *errors) in lines:
            recall = 1 - errors[-1] / objects
            cells.append(
                [
                    name,
                    str(objects),
                    str(detections),
                    f"{recall:.3f}",
                    f"{ap:.4f}",
                    *map(str, errors),
                ]
            )
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        text = [
            "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])])
            for row in cells
        ]
        text.append(f'IoU is that of {IOU_TYPES[self.iou_type]} ("{self.iou_type}").')
        text.append(f"Recall and errors are at IoU {self.thresholds[0]:g}.")
        if skipped := np.sum(self._found.classes < 0):
            text.append(f"{skipped} detections on unknown images are skipped.")
        if strays := np.flatnonzero(found * (self._objects == 0)).tolist():
            names = ", ".join(printable(self.name_of(self._labels[k])) for k in strays[:10])
            text.append(
                f"{found[strays].sum()} detections are of classes without objects: {names}."
            )
        digits = 3 if self.protocol == "coco" else 4
        return "\n".join(
            [*text, "", *(f"{name:10}{value:.{digits}f}" for name, value in self.summary.items())]
        )
