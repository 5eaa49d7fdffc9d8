"""YOLO's labels: a file an image, with boxes, corners or polygons as fractions of it."""

from collections.abc import Callable
from typing import Any

import numpy as np

from npuops._geometry.convert import box_corners
from npuops._geometry.polygons import from_parts, starts_of, with_rows
from npuops._inputs.errors import Keyword, refusal
from npuops._table.catalogs import ClassTable, ImageTable, Origin, sorted_ids
from npuops._table.columns import Column
from npuops._table.objects import Objects, ShapeForm, assembled, derived
from npuops._table.shapes import UPRIGHT, as_corners, bounds_of, in_fractions
from npuops._types import Array, Format, Indices, Mask
from npuops.files import _dota
from npuops.files._classes import (
    class_numbers,
    keypoint_shape_in,
    repeated_name,
    with_class_indices,
)
from npuops.files._format import FileFormat, Hints, Sample
from npuops.files._image_files import files_by_image
from npuops.files._lines import (
    first_fields,
    fits,
    is_blank,
    line_of,
    lines_of,
    numbers,
    parse_lines,
)
from npuops.files._sizes import sizes_of_rows, with_sizes
from npuops.files._source import CLASSES_FILE, File, Source
from npuops.files._yolo_columns import WIDTHS, Columns, Rows, likely_columns

_LOWEST, _HIGHEST = -1, 2  # a shape may reach past its image
_SAMPLE_LINES = 100

# Refuses the first of the marked rows, with the message for that row.
Check = Callable[[Mask, Callable[[int], str]], None]


def _parse_line(fields: list[str]) -> list[float]:
    if len(fields) < 5:
        raise ValueError(f"it has {len(fields)} fields; expected a class and at least 4 fractions.")
    return numbers(fields)


def _plainly_yolo(fields: list[str]) -> None:
    label, *rest = _parse_line(fields)
    is_dota = not fields[0].isdecimal() and fits(" ".join(fields), _dota.parse_label)
    fractions = rest[:4] if len(rest) < 8 else rest[:6]
    if (
        is_dota
        or not label.is_integer()
        or not _LOWEST <= min(fractions) <= max(fractions) < _HIGHEST
    ):
        raise ValueError


def _checker(files: list[File], rows_a_file: list[int]) -> Check:
    def check(is_bad: Mask, message: Callable[[int], str]) -> None:
        if not is_bad.any():
            return
        row, starts = int(is_bad.argmax()), starts_of(rows_a_file)
        place = int(np.searchsorted(starts, row, "right")) - 1
        lines = enumerate(lines_of(files[place]), 1)
        number = [number for number, line in lines if not is_blank(line)][row - starts[place]]
        raise ValueError(f"{files[place].place}, line {number}: {message(row)}")

    return check


def _field_starts(rows: Rows, columns: Columns, check: Check) -> tuple[dict[str, Indices], Indices]:
    """Where each field starts among the values, and how many numbers the fixed fields leave."""
    counts = rows.counts
    rest = counts - sum(WIDTHS[name] or 0 for name in columns)
    if "polygon" in columns:
        is_wrong = (rest < 4) | (rest % 2 == 1)
    else:
        is_wrong = rest < 2 if "keypoints" in columns else rest != 0
    check(is_wrong, lambda row: f"its {counts[row]} fields do not fit {', '.join(columns)}.")
    starts, place = {}, rows.starts[:-1]
    for name in columns:
        starts[name] = place
        place = place + (WIDTHS[name] or rest)
    return starts, rest


def _shapes(values: Array, starts: Indices, counts: Indices, check: Check) -> tuple[Column, Format]:
    """In the simplest format that holds them all."""
    own_starts = starts_of(counts)
    if len(counts) and (counts == counts[0]).all():
        flat = np.lib.stride_tricks.sliding_window_view(values, counts[0])[starts].ravel()
    else:
        flat = values[np.repeat(starts - own_starts[:-1], counts) + np.arange(own_starts[-1])]
    if len(flat) and not _LOWEST <= flat.min() <= flat.max() < _HIGHEST:
        check(
            np.logical_or.reduceat((flat < _LOWEST) | (flat >= _HIGHEST), own_starts[:-1]),
            lambda row: (
                f"{max(flat[own_starts[row] : own_starts[row + 1]], key=abs):g} is no "
                "fraction of the image; expected about 0 to 1, and no keypoints or track ids."
            ),
        )
    is_box = counts == 4
    is_negative = (values[starts + 2] < 0) | (values[starts + 3] < 0)
    check(is_box & is_negative, lambda _: "the box has a negative side.")
    if is_box.all():
        return flat.reshape(-1, 4), "cxcywh"
    polygons = from_parts(flat.reshape(-1, 2), own_starts // 2)
    if is_box.any():
        corners = box_corners(polygons[is_box].points.reshape(-1, 4), format="cxcywh")
        boxes = from_parts(corners.reshape(-1, 2), 4 * np.arange(len(corners) + 1))
        polygons = with_rows(polygons, np.flatnonzero(is_box), boxes)
    are_quads = (is_box | (counts == 8)).all()
    return polygons.points.reshape(-1, 4, 2).copy() if are_quads else polygons, "corners"


def _labels(values: Array, names: dict[int, str], check: Check) -> Array:
    """By name, where the names tell the classes apart."""
    is_whole = (values % 1 == 0) & (values >= 0) & (values < 2**31)
    check(~is_whole, lambda row: f"the class is {values[row]:g}; expected a whole number, from 0.")
    labels = values.astype(np.int64)
    if not names:
        return labels
    numbers = sorted(names)
    check(
        ~np.isin(labels, numbers),
        lambda row: f"class {labels[row]} is not among the {len(names)} names.",
    )
    if repeated_name(names) is not None:
        return labels
    return np.array([names[number] for number in numbers])[np.searchsorted(numbers, labels)]


def _columns_of(rows: Rows, source: Source, hints: Hints, check: Check) -> Columns:
    counts = rows.counts
    if not len(counts):
        return "class", "box"
    check(
        counts % 2 != counts[0] % 2,
        lambda row: (
            f"its {counts[row]} fields give it {'no' if counts[row] % 2 else 'a'} score, "
            "unlike earlier lines."
        ),
    )
    keypoint_shape = hints.keypoint_shape
    if keypoint_shape is None and source.settings is not None and counts[0] > 6:
        keypoint_shape = keypoint_shape_in(source.settings)
    ends_in_digits = not (rows.last % 1).any() and all(
        fields[-1].isdecimal() for fields in first_fields(source.files, _parse_line, _SAMPLE_LINES)
    )
    return likely_columns(rows, str(source.path), keypoint_shape, ends_in_digits)


def _read(source: Source, hints: Hints) -> Objects:
    values: list[float] = []
    counts: list[int] = []
    rows_a_file = []
    for file in hints.watch(source.files):
        lines = list(parse_lines(file, lines_of(file), _parse_line))
        values += [value for line in lines for value in line]
        counts += map(len, lines)
        rows_a_file.append(len(lines))
    rows, check = Rows(np.array(values), starts_of(counts)), _checker(source.files, rows_a_file)
    columns = hints.columns or _columns_of(rows, source, hints, check)
    starts, rest = _field_starts(rows, columns, check)
    if "box" in columns:
        shapes, format = _shapes(rows.values, starts["box"], np.full(len(rest), 4), check)
    else:
        shapes, format = _shapes(rows.values, starts["polygon"], rest, check)
    images = np.array([file.stem for file in source.files])
    table = assembled(
        {
            "shapes": shapes,
            "images": np.repeat(images, rows_a_file),
            "labels": _labels(rows.values[starts["class"]], hints.names, check),
            "scores": rows.values[starts["score"]] if "score" in columns else None,
            "ignore": np.zeros(len(rest), bool),
            "track": rows.values[starts["track"]].astype(np.int64) if "track" in columns else None,
        },
        ShapeForm(format, normalized=True),
        ImageTable(sorted_ids(images)),
        ClassTable(
            hints.names,
            "indices",
            numberings=(hints.class_ids,) if hints.class_ids else ("from-0", "as-is"),
        ),
        Origin(unread=frozenset({"keypoints"} & set(columns))),
    )
    return table if hints.image_sizes is None else with_sizes(table, hints.image_sizes)


def _fractions(table: Objects, image_sizes: Any) -> list[list[float]]:
    if table.format not in UPRIGHT:
        table = as_corners(table)
    elif table.format != "cxcywh":
        low, high = np.hsplit(bounds_of(table), 2)
        boxes = np.hstack([(low + high) / 2, high - low])
        form = ShapeForm("cxcywh", normalized=table.normalized)
        table = derived(table, {"shapes": boxes}, form=form)
    if not table.normalized and len(table):
        if image_sizes is None:
            raise refusal(
                "YOLO's files hold fractions of the image; pass ", Keyword("image_sizes"), "."
            )
        table = in_fractions(table, sizes_of_rows(table, image_sizes))
    rows = []
    for row, shape in enumerate(table.shapes):
        if isinstance(shape, list) or (table.format == "corners" and np.size(shape) < 6):
            raise ValueError(
                f"shape {row} is not one ring of three corners or more, as YOLO's files need."
            )
        rows.append(np.ravel(shape).tolist())
        if min(rows[-1]) < _LOWEST or max(rows[-1]) >= _HIGHEST:
            raise refusal(
                f"shape {row} lies far outside its image; is ",
                Keyword("image_sizes"),
                " right, as (h, w)?",
            )
    return rows


def _class_list(names: dict[int, str]) -> str:
    for name in names.values():
        if name != name.strip() or not name.isprintable() or not name:
            raise ValueError(
                f"the class name {name!r} cannot be a line of {CLASSES_FILE}; rename it."
            )
    return "".join(f"{name}\n" for name in names.values())


def _write(table: Objects, hints: Hints) -> dict[str, str]:
    labels, names = class_numbers(with_class_indices(table, hints.names), hints.names, 0)
    if min(labels, default=0) < 0:
        raise ValueError(f"a class is {min(labels)}; YOLO's files need numbers from 0.")
    ends = [[]] * len(table) if table.scores is None else table.scores[:, None].tolist()
    rows = zip(labels, _fractions(table, hints.image_sizes), ends, strict=True)
    files = files_by_image(table, [line_of([label, *shape, *end]) for label, shape, end in rows])
    if CLASSES_FILE in map(str.lower, files):
        raise ValueError(
            f"an image's file would be {CLASSES_FILE}, which lists the classes; rename it."
        )
    if names and not hints.names:
        files[CLASSES_FILE] = _class_list(names)
    return files


def _votes(sample: Sample) -> float:
    return sum(fits(line.text, _plainly_yolo) for line in sample.lines)


FORMAT = FileFormat(
    "yolo",
    ".txt",
    line="class, fractions",
    votes=_votes,
    read=_read,
    write=_write,
    holds=frozenset({"empty images"}),
    protocol="coco",
    max_detections=None,
    in_fractions=True,
)
