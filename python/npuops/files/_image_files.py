"""Formats that name an image by the stem of its file."""

from collections.abc import Sequence

from npuops._table.names import Name, stem
from npuops._table.objects import Objects, image_places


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


def files_by_image(table: Objects, lines: Sequence[str]) -> dict[str, str]:
    """A text file for each image, from a line for each row."""
    images, places = image_places(table)
    names = [f"{image}.txt" for image in stems_of(table, images)]
    files: dict[str, list[str]] = {name: [] for name in names}
    for place, line in zip(places.tolist(), lines, strict=True):
        files[names[place]].append(line)
    return {name: "".join(own) for name, own in files.items()}
