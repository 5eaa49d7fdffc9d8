"""Telling the format of files from what they hold."""

import csv
import itertools
from pathlib import Path
from typing import Any

from npuops.files import _dota, _yolo
from npuops.files._lines import Parser, is_blank, is_number, lines_of, parse_line
from npuops.files._source import File

_SAMPLE_LINES = 100


def _fits(line: str, parse: Parser[Any]) -> bool:
    try:
        parse_line(line, parse)
    except (ValueError, csv.Error):
        return False
    return True


def _plainly_a_result(fields: list[str]) -> None:
    """An image that is named by a number needs more to tell its line from the others."""
    image, (score, *corners) = _dota.parse_result(fields)
    if is_number(image) and not (
        image.isdecimal() and 0 <= score <= 1 and max(map(abs, corners)) > 2
    ):
        raise ValueError


def _plainly_a_label(fields: list[str]) -> None:
    row = _dota.parse_label(fields)
    if row and fields[0].isdecimal() and is_number(row[1]) and max(map(abs, row[0][1:])) <= 2:
        raise ValueError


def _plainly_yolo(fields: list[str]) -> None:
    _yolo.parse_row(fields)
    if not fields[0].isdecimal() and _fits(" ".join(fields), _dota.parse_label):
        raise ValueError


def format_of(files: list[File], path: Path) -> str:
    if files[0].name.lower().endswith(".json"):
        return "coco"
    if all(_dota.RESULTS_PREFIX.match(file.name) for file in files):
        return "dota-results"
    lines = (
        (file, number, line)
        for file in files
        for number, line in enumerate(lines_of(file), 1)
        if not is_blank(line)
    )
    sample = list(itertools.islice(lines, _SAMPLE_LINES))
    if sample and sample[0][2].lstrip()[0] in "[{":
        return "coco"
    parsers: dict[str, Parser[Any]] = {
        "dota": _plainly_a_label,
        "dota-results": _plainly_a_result,
        "yolo": _plainly_yolo,
    }
    votes = {
        name: sum(_fits(line, parse) for *_, line in sample) for name, parse in parsers.items()
    }
    best = [name for name in votes if votes[name] == max(votes.values())]
    if len(best) == 1:
        return best[0]
    if sample and not any(votes.values()):
        file, number, line = sample[0]
        raise ValueError(
            f"{file.place}, line {number}: {line[:80]!r} is not a line of dota (8 coordinates, "
            "class, "
            "flag), dota-results (image, score, 8 coordinates) or yolo (class, fractions)."
        )
    raise ValueError(f"{path} could be {' or '.join(best)}; pass format to say which.")
