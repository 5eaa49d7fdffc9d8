"""DOTA's labels, a file an image, and its Task 1 results, a file a class."""

import re
import warnings

import numpy as np

from npuops._inputs.errors import Keyword, refusal
from npuops._table.catalogs import ClassTable
from npuops._table.names import Name, class_key, distinct
from npuops._table.objects import Objects, derived, image_places
from npuops._table.shapes import as_corners, has_polygons
from npuops._table.spelling import Spelling
from npuops._types import Array
from npuops.files._classes import written_labels
from npuops.files._format import CERTAIN, FileFormat, Hints, Sample
from npuops.files._image_files import files_by_image, stems_of
from npuops.files._lines import (
    Parser,
    first_fields,
    fits,
    is_number,
    line_of,
    lines_of,
    name_in,
    numbers,
    parse_line,
    parse_lines,
)
from npuops.files._source import File, Source

_RESULTS_PREFIX = re.compile("^task1_", re.IGNORECASE)
_HEADER = re.compile(r"['\"]?(imagesource|gsd|acquisition dates?)['\"]? ?:", re.IGNORECASE)
_RESULT = np.dtype([("image", object), ("numbers", float, 9)])
_SAMPLE_LINES = 100
# The diagonals of a box have one midpoint. Where they typically miss it by more than this share of
# their length, the numbers are no corners.
_MOST_SKEW = 0.2
_FEWEST_TO_OVERRULE = 8  # rows, that outweigh a format which the caller named


def parse_label(fields: list[str]) -> tuple[list[float], str, bool] | None:
    """None for a header line."""
    if fields[0][:1] not in "0123456789" and _HEADER.match(" ".join(fields[:2])):
        return None
    if len(fields) < 9:
        raise ValueError(
            f"it has {len(fields)} fields; expected 8 coordinates, a class and a flag."
        )
    corners, words, flag = numbers(fields[:8]), fields[8:], 0.0
    if len(words) > 1 and is_number(words[-1]):
        words, [flag] = words[:-1], numbers(words[-1:])
    if flag not in (0, 1, 2):
        raise ValueError(f"the flag is {fields[-1]}; expected 0, 1 or 2.")
    if is_number(words[0]) and (len(words) > 1 or not words[0].isdecimal()):
        raise ValueError(f"the class is {' '.join(words)!r}; expected a name after 8 coordinates.")
    if len(words) > 1 and any(
        word in ("0", "1", "True", "False", "TRUE", "FALSE") for word in words[1:]
    ):
        raise ValueError(
            f"it ends in {' '.join(fields[8:])!r}; expected a class and a flag: 0, 1 or 2."
        )
    return corners, name_in(words), flag != 0


def parse_result(fields: list[str]) -> tuple[str, list[float]]:
    """A name may have spaces, unless it then ends in what could be one number too many."""
    if len(fields) < 10 or (len(fields) > 10 and is_number(fields[-10])):
        raise ValueError(
            f"it has {len(fields)} fields; expected an image, a score and 8 coordinates."
        )
    return name_in(fields[:-9]), numbers(fields[-9:])


def _plainly_a_label(fields: list[str]) -> None:
    row = parse_label(fields)
    if row and fields[0].isdecimal() and is_number(row[1]) and max(map(abs, row[0][1:])) <= 2:
        raise ValueError


def _plainly_a_result(fields: list[str]) -> None:
    """An image that is named by a number needs more to tell its line from the others."""
    image, (score, *corners) = parse_result(fields)
    in_pixels = max(map(abs, corners)) > 2
    if is_number(image) and not (image.isdecimal() and 0 <= score <= 1 and in_pixels):
        raise ValueError


def _votes_for_labels(sample: Sample) -> float:
    return sum(fits(line.text, _plainly_a_label) for line in sample.lines)


def _votes_for_results(sample: Sample) -> float:
    if all(_RESULTS_PREFIX.match(file.name) for file in sample.files):
        return CERTAIN
    return sum(fits(line.text, _plainly_a_result) for line in sample.lines)


def _check_are_corners(quads: Array, source: Source, hints: Hints, format: str) -> None:
    """Lines that are numbers alone, from a whole one on, may be another tool's."""
    parse: Parser[object] = parse_label if format == "dota" else parse_result
    sample = first_fields(source.files, parse, _SAMPLE_LINES)
    if not sample or not all(line[0].isdecimal() and all(map(is_number, line)) for line in sample):
        return
    is_result_in_pixels = format == "dota-results" and np.median(np.abs(quads)) > 2
    if is_result_in_pixels and not all(line[1].isdecimal() for line in sample):
        return  # an image's number, and a score
    if hints.is_format_given and len(quads) < _FEWEST_TO_OVERRULE:
        return
    skew = np.linalg.norm(quads[:, 0] + quads[:, 2] - quads[:, 1] - quads[:, 3], axis=1) / 2
    diagonal = np.linalg.norm(quads[:, :2] - quads[:, 2:], axis=2).max(axis=1)
    if np.mean(skew > _MOST_SKEW * diagonal) <= 0.5:
        return
    reason = (
        f"the numbers in {source.path} do not look like the corners of DOTA's boxes. They may be "
        "a class and then corners, or MOT's frame, track, left, top, w and h."
    )
    if len(quads) >= _FEWEST_TO_OVERRULE:
        raise ValueError(reason)
    raise refusal(reason, " If they are DOTA's, pass ", Keyword("format", format), ".")


def _listed(names: dict[int, str]) -> dict[str, str]:
    """DOTA's files hold names; a list of them only says which differ."""
    return {name: name for name in names.values()}


def _read_labels(source: Source, hints: Hints) -> Objects:
    rows, images = [], []
    for file in hints.watch(source.files):
        own = [row for row in parse_lines(file, lines_of(file), parse_label) if row]
        rows += own
        images += [file.stem] * len(own)
    corners, labels, ignore = zip(*rows, strict=True) if rows else ((), (), ())
    quads = np.array(corners, float).reshape(-1, 4, 2)
    _check_are_corners(quads, source, hints, "dota")
    return Objects(
        quads,
        np.array(images, str),
        np.array(labels, str),
        ignore=np.array(ignore),
        all_images=np.array([file.stem for file in source.files]),
        names=_listed(hints.names) if set(labels) & set(hints.names.values()) else None,
    )


def _results_in(file: File) -> Array:
    """NumPy reads a plain file at once. Any other goes line by line, which also names a bad one."""
    lines = lines_of(file)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of an empty file
            table = np.loadtxt(lines, _RESULT, comments=None, ndmin=1)
        images = distinct(table["image"])[0]
        if np.isfinite(table["numbers"]).all() and all(name_in([n]) == n for n in images):
            return table
    except ValueError:
        pass
    return np.array([*parse_lines(file, lines, parse_result)], _RESULT)


def _read_results(source: Source, hints: Hints) -> Objects:
    """Files that are named alike list the classes, which may then differ only by letter case."""
    tables: dict[str, Array] = {}
    firsts: dict[Name, File] = {}
    for file in hints.watch(source.files):
        label = _RESULTS_PREFIX.sub("", file.stem)
        first = firsts.setdefault(class_key(label), file)
        if label in tables or len(first.stem) != len(file.stem):
            raise ValueError(
                f"{first.place} and {file.place} are of one class; expected a file a class."
            )
        tables[label] = _results_in(file)
    table = np.concatenate([part["numbers"] for part in tables.values()])
    quads = table[:, 1:].reshape(-1, 4, 2)
    if not _RESULTS_PREFIX.match(source.files[0].name):
        _check_are_corners(quads, source, hints, "dota-results")
    images, rows = distinct(np.concatenate([part["image"] for part in tables.values()]))
    labels = np.repeat([*tables], [*map(len, tables.values())])
    names = {label: label for label in tables}
    return Objects(quads, np.array(images, str)[rows], labels, table[:, 0], names=names)


def _corners(table: Objects) -> list[list[float]]:
    if has_polygons(table):
        raise ValueError(
            "DOTA's files hold four corners, and these are polygons; "
            "npuops.box_from_corners gives rectangles around them."
        )
    rows: list[list[float]] = np.asarray(as_corners(table).shapes, float).reshape(-1, 8).tolist()
    return rows


def _named(table: Objects, hints: Hints) -> Objects:
    return table if table.names else derived(table, classes=ClassTable(hints.names))


def _check_reads_back(name: str, fields: list[object], parse: Parser[object], kind: str) -> None:
    try:
        same = name in parse_line(line_of(fields).rstrip("\n"), parse)  # type: ignore[operator]
    except (ValueError, TypeError):
        same = False
    if not same:
        raise ValueError(
            f"the {kind} name {name!r} would not read back from a line of DOTA's; rename it."
        )


def _write_labels(table: Objects, hints: Hints) -> dict[str, str]:
    if table.scores is not None:
        raise ValueError('DOTA labels hold no scores; write detections as "dota-results".')
    labels = written_labels(_named(table, hints))
    for label in set(labels):
        _check_reads_back(label, [*[0.0] * 8, label, 0], parse_label, "class")
    rows = zip(_corners(table), labels, table.ignore.tolist(), strict=True)
    lines = [line_of([*corners, label, int(ignore)]) for corners, label, ignore in rows]
    return files_by_image(table, lines)


def _write_results(table: Objects, hints: Hints) -> dict[str, str]:
    if table.scores is None:
        raise ValueError('DOTA results need scores; write ground truth as "dota".')
    scores, table = table.scores.tolist(), _named(table, hints)
    labels = written_labels(table)
    images, places = image_places(table)
    names = [
        name if image in table.image_files else str(image)
        for image, name in zip(images, stems_of(table, images), strict=True)
    ]
    for place in np.unique(places).tolist():
        _check_reads_back(names[place], [names[place], *[0.0] * 9], parse_result, "image")
    spelling = Spelling(class_key, table.names.values())
    by_key: dict[Name, list[str]] = {}
    files: dict[str, list[str]] = {}
    lines_of_label = {}
    for label in dict.fromkeys([*labels, *table.names.values()]):
        if (key := spelling(label)) not in by_key:
            files[f"Task1_{label}.txt"] = by_key[key] = []
        lines_of_label[label] = by_key[key]
    if not files:
        raise ValueError("there is no detection and no class, so there would be no file.")
    rows = zip(labels, places.tolist(), scores, _corners(table), strict=True)
    for label, place, score, corners in rows:
        lines_of_label[label].append(line_of([names[place], score, *corners]))
    return {name: "".join(lines) for name, lines in files.items()}


LABELS = FileFormat(
    "dota",
    ".txt",
    line="8 coordinates, class, flag",
    votes=_votes_for_labels,
    read=_read_labels,
    write=_write_labels,
    holds=frozenset({"ignore", "empty images"}),
    protocol="dota",
)
RESULTS = FileFormat(
    "dota-results",
    ".txt",
    line="image, score, 8 coordinates",
    votes=_votes_for_results,
    read=_read_results,
    write=_write_results,
    holds=frozenset(),
    protocol="dota",
)
