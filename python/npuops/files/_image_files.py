"""Formats that name an image by the stem of its file."""

from collections.abc import Iterator, Sequence
from pathlib import PureWindowsPath
from typing import Any, NamedTuple

import numpy as np

from npuops._table.catalogs import ImageTable, Size, sorted_ids
from npuops._table.names import Name, numbered, stem
from npuops._table.objects import Objects, image_places
from npuops.files._formatting import Texts, grouped
from npuops.files._sizes import sizes_for
from npuops.files._source import File


def stems_of(table: Objects, images: Sequence[Name]) -> list[str]:
    """Refuses to join images that the table lists with different ids."""
    files = table.image_files
    owners: dict[str, Name] = {}
    for image, file in files.items():
        if (other := owners.setdefault(stem(file), image)) != image:
            raise ValueError(
                f"images {files[other]!r} and {file!r} would both be {stem(file)!r}; rename one."
            )
    return [stem(files.get(image, image)) for image in images]


def _texts_by_image(table: Objects, lines: Texts) -> Iterator[tuple[str, Name, bytes]]:
    """For each file its stem, its image, and the lines of that image's rows."""
    images, places = image_places(table)
    stems = stems_of(table, images)
    numbers: dict[str, int] = {}
    texts = grouped(lines, numbered(stems, numbers)[places], len(numbers))
    for name, image in dict(zip(stems, images, strict=True)).items():
        yield name, image, texts.piece(numbers[name])


def files_by_image(table: Objects, lines: Texts) -> dict[str, bytes]:
    """A text file for each image, from a line for each row."""
    return {f"{name}.txt": text for name, _, text in _texts_by_image(table, lines)}


def described_files(
    table: Objects, lines: Texts, image_sizes: Any
) -> Iterator[tuple[str, tuple[str, int, int], bytes]]:
    """For each file its stem; its picture's name, height and width, or zeros; and its lines."""
    files = list(_texts_by_image(table, lines))
    names = [str(table.image_files.get(image, image)) for _, image, _ in files]
    sizes = sizes_for(names, {} if image_sizes is None else image_sizes, required=False)
    whole = np.nan_to_num(sizes).round().astype(int).tolist()
    for (own, _, text), name, (height, width) in zip(files, names, whole, strict=True):
        yield own, (name, height, width), text


class Picture(NamedTuple):
    """What a file says of its image."""

    file: File
    name: Any
    height: float  # 0 if it is not known
    width: float


def picture_table(pictures: Sequence[Picture]) -> ImageTable:
    """An image goes by the name of its label file. The name inside is often out of date."""
    files: dict[Name, str] = {}
    for picture in pictures:
        name = PureWindowsPath(str(picture.name)).name
        if name != picture.file.stem and stem(name) == picture.file.stem:
            files[picture.file.stem] = name
    sizes: dict[Name, Size] = {
        one.file.stem: (one.height, one.width) for one in pictures if min(one.height, one.width) > 0
    }
    return ImageTable(sorted_ids(np.array([one.file.stem for one in pictures])), files, sizes)
