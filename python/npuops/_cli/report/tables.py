"""The report's tables: classes, kinds of error, and confusion."""

import math

import numpy as np

from npuops._cli.report.markup import Html, element
from npuops._evaluation.report import Errors, Evaluation

_FEWEST_TO_FILTER = 15  # classes
_MOST_IN_MATRIX = 24
_ERRORS = [field.replace("_", " ") for field in Errors._fields]


def _number(value: float) -> str:
    return f"{value:.3f}" if math.isfinite(value) else "-"


def class_table(result: Evaluation) -> list[Html]:
    titles = ["class", "objects", "AP", "AP50", "AP75", "precision", "recall", "F1", "threshold"]
    head = [element("th", element("button", title)) for title in [*titles, *_ERRORS]]
    rows = []
    for label, own in result.per_class.items():
        cells = [result.objects[label], *map(_number, own), *result.errors[label]]
        name = element("th", result.name_of(label), title=result.name_of(label))
        rows.append((own.ap, element("tr", name, *(element("td", cell) for cell in cells))))
    table = element(
        "table",
        element("thead", element("tr", *head)),
        element("tbody", *(row for _, row in sorted(rows, key=lambda row: row[0]))),
        kind="classes",
    )
    parts = [
        element("h3", "Classes"),
        element(
            "p",
            "Worst first; click a column to sort. Precision, recall and F1 are at the threshold "
            "that gives the best F1. The counts of errors are over all detections.",
        ),
    ]
    if len(rows) >= _FEWEST_TO_FILTER:
        parts.append(
            Html('<input type="search" placeholder="Find a class" aria-label="Find a class">')
        )
    return [*parts, element("div", table, kind="scroll")]


def error_bars(result: Evaluation) -> list[Html]:
    totals = np.sum([*result.errors.values()], axis=0)
    rows = []
    for name, count in zip(_ERRORS, totals.tolist(), strict=True):
        bar = element("span", style=f"width:{100 * count / max(totals.max(), 1):.1f}%")
        rows.append(
            element("tr", element("th", name), element("td", f"{count:,}"), element("td", bar))
        )
    return [
        element("h3", "Kinds of error"),
        element(
            "p",
            "All detections count here, however low their scores. A false positive is a duplicate "
            "if its object is already matched, of the wrong class if it fits another class's "
            "object, and a poor fit if it overlaps one of its own class.",
        ),
        element("table", element("tbody", *rows), kind="bars"),
    ]


def _cell(count: int, share: float, is_right: bool) -> Html:
    if not count:
        return element("td")
    colour = "0 158 115" if is_right else "213 94 0"
    return element("td", count, style=f"background:rgb({colour} / {0.08 + 0.6 * share:.2f})")


def confusion_table(result: Evaluation, threshold: float) -> list[Html]:
    matrix = result.confusion_matrix(threshold)
    wrong = matrix - np.diag(matrix.diagonal())
    shown = np.flatnonzero(matrix[:-1].any(axis=1) | matrix[:, :-1].any(axis=0))
    text = f"True classes in the rows, against detections with a score of {threshold:g} or more."
    if len(shown) > _MOST_IN_MATRIX:
        text += f" Of {len(shown):,} classes, these are the {_MOST_IN_MATRIX} most often confused."
        # Both classes of each of the commonest confusions, and then those with the most errors.
        worst_pair = np.maximum(wrong[:-1, :-1].max(axis=0), wrong[:-1, :-1].max(axis=1))
        errors = (wrong.sum(axis=0) + wrong.sum(axis=1))[:-1]
        shown = np.sort(np.lexsort([-errors, -worst_pair])[:_MOST_IN_MATRIX])
    names = [*(result.name_of(result.labels[k]) for k in shown), "background"]
    shown = np.append(shown, len(result.labels))
    rows = []
    for name, row in zip(names, shown, strict=True):
        total = max(matrix[row].sum(), 1)
        cells = (_cell(matrix[row, k], matrix[row, k] / total, row == k) for k in shown)
        rows.append(element("tr", element("th", name, title=name), *cells))
    head = element("tr", element("th"), *(element("th", element("span", name)) for name in names))
    table = element("table", element("thead", head), element("tbody", *rows), kind="matrix")
    return [
        element("h3", "Confusion"),
        element("p", text),
        element("div", table, style="overflow:auto"),
    ]
