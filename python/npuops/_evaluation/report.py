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

_POOR_FIT = 0.1  # a false positive that overlaps an object of its class by more is a poor fit
_MOST_CLASSES_NAMED = 10  # in a note below the table


class Matched(NamedTuple):
    """A table, with its images and classes as numbers that both sides share."""

    table: Objects
    images: Indices
    classes: Indices


class Scores(NamedTuple):
    """npuops::Evaluation, from the binding."""

    thresholds: Floats
    by_class: Floats  # (class, range of size, threshold, the fields of npuops::ClassScore)
    matches: Indices
    order: Indices
    summary: list[tuple[str, float]]
    least_overlap: float


class Curve(NamedTuple):
    """After each detection that counts, best first."""

    precision: Floats
    recall: Floats
    scores: Floats


class Errors(NamedTuple):
    """The false positives of a class, each under the first kind that fits; and its misses."""

    duplicates: int
    wrong_class: int
    poor_fit: int
    background: int
    missed: int


def rules_of(protocol: str) -> _core.Rules:
    return _core.rules_of(_core.PROTOCOLS[protocol])


def _aligned(rows: list[list[str]]) -> list[str]:
    """The first column to the left, and the others to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in rows
    ]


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
        For each detection, the row of its object in the ground truth, `FALSE` (-1) or `IGNORED`
        (-2). This and the rest are at the first threshold.
    detections, truth : Objects
        As they were compared: as bounds for "bbox", and in the same units.
    missed : bool array
        For each object, whether it had to be found and was not.
    curves : dict
        The `precision`, `recall` and `scores` of each class.
    errors : dict
        Each class's counts of `duplicates` (the object was already matched), `wrong_class` (it fits
        an object of another class), `poor_fit` (it overlaps one of its own by over 0.1),
        `background`, and `missed` objects.
    """

    FALSE, IGNORED = _core.FALSE, _core.IGNORED

    def __init__(
        self,
        protocol: str,
        iou_type: IouType,
        labels: list[Name],
        found: Matched,
        truth: Matched,
        scores: Scores,
    ) -> None:
        self.protocol, self.iou_type = protocol, iou_type
        self.detections, self.truth = found.table, truth.table
        self.thresholds, self.matches = scores.thresholds, scores.matches
        self._found, self._truth, self._scores, self._labels = found, truth, scores, labels
        self._objects = self._counts(truth.classes[~truth.table.ignore])
        self._scored = {labels[k]: k for k in np.flatnonzero(self._objects).tolist()}
        precisions = scores.by_class[:, 0, :, 0].mean(axis=1).tolist()
        self.ap: dict[Name, float] = {label: precisions[k] for label, k in self._scored.items()}
        self.summary = dict(scores.summary)
        self.map = scores.summary[0][1]

    def _counts(self, classes: Indices) -> Array:
        return np.bincount(classes, minlength=len(self._labels))

    @functools.cached_property
    def missed(self) -> Mask:
        missed = ~self.truth.ignore
        missed[self.matches[self.matches >= 0]] = False
        return missed

    @functools.cached_property
    def curves(self) -> dict[Name, Curve]:
        order = self._scores.order
        counted = order[self.matches[order] != self.IGNORED]
        by_class = np.split(counted, np.cumsum(self._counts(self._found.classes[counted])))
        scores = np.empty(0) if self.detections.scores is None else self.detections.scores
        curves = {}
        for label, k in self._scored.items():
            true_positives = np.cumsum(self.matches[by_class[k]] >= 0)
            precision = true_positives / np.arange(1, len(true_positives) + 1)
            curves[label] = Curve(precision, true_positives / self._objects[k], scores[by_class[k]])
        return curves

    def _kinds_of_error(self, false: Indices) -> Indices:
        """For these false positives, the place of their kind among the fields of Errors."""
        kinds = np.full(len(false), Errors._fields.index("background"))
        if not len(false):
            return kinds
        i, j, overlap = _core.pairs(
            boxes_of(self.detections[false], "detections"),
            self._found.images[false],
            boxes_of(self.truth, "truth"),
            self._truth.images,
            min(_POOR_FIT, self.thresholds[0] / 2),
            as_mode("iou"),
        )
        is_own_class = self._found.classes[false][i] == self._truth.classes[j]
        fits = overlap >= self._scores.least_overlap
        kinds[i[is_own_class]] = Errors._fields.index("poor_fit")
        kinds[i[fits & ~is_own_class]] = Errors._fields.index("wrong_class")
        kinds[i[fits & is_own_class]] = Errors._fields.index("duplicates")
        return kinds

    @functools.cached_property
    def errors(self) -> dict[Name, Errors]:
        false = np.flatnonzero(self.matches == self.FALSE)
        counts = np.zeros((len(self._labels), len(Errors._fields)), np.int64)
        np.add.at(counts, (self._found.classes[false], self._kinds_of_error(false)), 1)
        counts[:, Errors._fields.index("missed")] = self._counts(self._truth.classes[self.missed])
        return {label: Errors(*counts[k].tolist()) for label, k in self._scored.items()}

    def name_of(self, label: Name) -> str:
        """As it is shown."""
        return str(self.truth.names.get(label, label))

    def _table(self, found: Array) -> list[str]:
        names = [printable(self.name_of(label)) for label in self._scored]
        counts = [[self._objects[k], found[k], *self.errors[c]] for c, k in self._scored.items()]
        rows = [["class", "objects", "detections", "recall", "AP"]]
        rows[0] += [field.replace("_", " ") for field in Errors._fields]
        for name, ap, (objects, detections, *errors) in zip(
            [*names, "all"],
            [*self.ap.values(), self.map],
            [*counts, np.sum(counts, axis=0).tolist()],
            strict=True,
        ):
            recall = 1 - Errors(*errors).missed / objects
            cells = name, objects, detections, f"{recall:.3f}", f"{ap:.4f}", *errors
            rows.append([*map(str, cells)])
        return _aligned(rows)

    def _notes(self, found: Array) -> list[str]:
        notes = [
            f'IoU is that of {IOU_TYPES[self.iou_type]} ("{self.iou_type}").',
            f"Recall and errors are at IoU {self.thresholds[0]:g}.",
        ]
        if skipped := np.sum(self._found.classes < 0):
            notes.append(f"{skipped} detections on unknown images are skipped.")
        if strays := np.flatnonzero((found > 0) & (self._objects == 0)).tolist():
            labels = [self._labels[k] for k in strays[:_MOST_CLASSES_NAMED]]
            names = ", ".join(printable(self.name_of(label)) for label in labels)
            notes.append(
                f"{found[strays].sum()} detections are of classes without objects: {names}."
            )
        return notes

    def __repr__(self) -> str:
        found = self._counts(self._found.classes[self._found.classes >= 0])
        digits = rules_of(self.protocol).digits
        summary = [f"{name:10}{value:.{digits}f}" for name, value in self.summary.items()]
        return "\n".join([*self._table(found), *self._notes(found), "", *summary])
