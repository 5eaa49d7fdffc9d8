"""Lines of fields, as DOTA's and YOLO's files have them."""

import csv
import itertools
import math
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from npuops.files._source import File

T = TypeVar("T")
Parser = Callable[[list[str]], T]


def lines_of(file: File) -> list[str]:
    """Files that were joined may have a byte order mark anywhere."""
    return file.text().replace("\ufeff", "").splitlines()


def _readings(line: str) -> Iterator[list[str]]:
    """A line has one kind of separator, so a decimal comma is never taken for one."""
    for separator in ",;":
        if separator in line:
            yield [
                field.strip()
                for field in next(
                    csv.reader(
                        [line.strip(f"{separator} \t")], delimiter=separator, skipinitialspace=True
                    )
                )
            ]
    yield line.split()


def parse_line(line: str, parse: Parser[T]) -> T:
    failures = []
    for fields in _readings(line):
        try:
            return parse(fields)
        except ValueError as error:
            failures.append((len(fields), error))
    raise max(reversed(failures), key=lambda failure: failure[0])[1]


def fits(line: str, parse: Parser[Any]) -> bool:
    try:
        parse_line(line, parse)
    except (ValueError, csv.Error):
        return False
    return True


def is_blank(line: str) -> bool:
    return not line.strip(" \t,;\x1a\xa0")


def parse_lines(file: File, lines: list[str], parse: Parser[T]) -> Iterator[T]:
    for number, line in enumerate(lines, 1):
        try:
            if not is_blank(line):
                yield parse_line(line, parse)
        except (ValueError, csv.Error) as error:
            raise ValueError(f"{file.place}, line {number}: {error}") from None


def first_fields(files: Iterable[File], parse: Parser[Any], most: int) -> list[list[str]]:
    """The fields of the first lines that `parse` gives a row for."""

    def with_fields(fields: list[str]) -> list[str] | None:
        return None if parse(fields) is None else fields

    rows = (row for file in files for row in parse_lines(file, lines_of(file), with_fields) if row)
    return list(itertools.islice(rows, most))


def is_number(field: str) -> bool:
    try:
        float(field)
    except ValueError:
        return False
    return "_" not in field


def numbers(fields: list[str]) -> list[float]:
    try:
        values = [*map(float, fields)]
        if math.isfinite(sum(values)) and "_" not in "".join(fields):
            return values
    except ValueError:
        pass
    bad = next(
        (one for one in fields if not is_number(one) or not math.isfinite(float(one))), fields[0]
    )
    advice = " Write decimals with a point." if "," in bad else ""
    raise ValueError(f"{bad[:40]!r} is not a finite number.{advice}")


def has_decimal_commas(line: str) -> bool:
    return bool(re.search(r"\d[ \t;]+-?\d+,\d", line))


def name_in(fields: list[str]) -> str:
    name = " ".join(fields)
    name = name[1:-1] if len(name) > 2 and name[0] == name[-1] and name[0] in "\"'" else name
    if not name or not name.isprintable():
        raise ValueError(f"the name {name[:40]!r} is empty or has hidden characters.")
    return name


def line_of(fields: Iterable[Any]) -> str:
    """Floats get the digits that read back the same."""
    return " ".join(map(str, fields)) + "\n"
