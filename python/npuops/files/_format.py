"""What a file format must tell of itself."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from npuops._table.numbering import Numbering
from npuops._table.objects import Objects
from npuops.files._source import File, Source

CERTAIN = math.inf  # more votes than any number of lines gives


class Line(NamedTuple):
    file: File
    number: int
    text: str


class Sample(NamedTuple):
    """What a format is told from."""

    files: list[File]
    lines: list[Line]  # the first that are not blank


@dataclass(frozen=True)
class Hints:
    """What the caller knows, and files may leave out."""

    names: dict[int, str] = field(default_factory=dict)
    image_sizes: Any = None
    keypoint_shape: tuple[int, int] | None = None
    columns: tuple[str, ...] | None = None
    class_ids: Numbering | None = None
    is_format_given: bool = False
    watch: Callable[[list[File]], Iterable[File]] = iter  # may show the progress of reading


@dataclass(frozen=True)
class FileFormat:
    name: str
    suffix: str
    line: str | None  # what a line holds, for messages
    # How many lines of the sample are plainly this format's, or CERTAIN.
    votes: Callable[[Sample], float]
    read: Callable[[Source, Hints], Objects]
    # The text of one file, or of each by its name. It gets pixels, unless `in_fractions`.
    write: Callable[[Objects, Hints], str | dict[str, str]]
    holds: frozenset[str]  # of what `_losses` names
    protocol: str  # for scoring against ground truth in this format
    max_detections: int | None = 100
    in_fractions: bool = False
