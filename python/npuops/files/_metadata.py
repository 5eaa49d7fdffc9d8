"""What files may leave to others: the names of classes, and the sizes of images."""

import numbers
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from npuops._evaluation.names import IMAGE_EXTENSION, Name, class_key, stem
from npuops._evaluation.objects import Objects, shown_labels
from npuops._inputs.extras import require
from npuops._types import Array
from npuops.files._source import File, opened

_EXIF_ORIENTATION, _QUARTER_TURNS = 0x0112, (5, 6, 7, 8)


def listed_names(file: File) -> dict[int, str]:
    """From a name a line, as in labelImg's classes.txt."""
    return dict(enumerate(line.strip() for line in file.text().rstrip().splitlines()))


def class_names(names: Any) -> dict[int, str]:
    if isinstance(names, (str, os.PathLike)):
        with opened(Path(names)) as [file, *_]:
            if not file.name.lower().endswith((".yaml", ".yml")):
                return listed_names(file)
            yaml = require("yaml", extra="tools")
            try:
                settings = yaml.load(file.text(), yaml.BaseLoader)  # all text: a class may be "no"
            except yaml.YAMLError as error:
                raise ValueError(f"{file.place} is not YAML: {error}") from None
        names = settings.get("names") if isinstance(settings, dict) else None
        if not isinstance(names, (list, dict)):
            raise ValueError(f"{file.place} has no list under `names`.")
    pairs = [*(names.items() if isinstance(names, Mapping) else enumerate(names))]
    if not all(
        str(key).isdecimal() and isinstance(name, (str, numbers.Integral)) for key, name in pairs
    ):
        raise ValueError("names must be a list of strings, or map the numbers of classes to them.")
    return {int(key): str(name) or str(key) for key, name in pairs}


def class_numbers(
    table: Objects, names: dict[int, str], first: int
) -> tuple[list[int], dict[int, str]]:
    """Each row's class as a number, and the numbers' names. New numbers start at `first`."""
    if table.labels.dtype.kind != "U" and not table.names:
        if names and (lacking := set(table.labels.tolist()) - set(names)):
            raise ValueError(f"class {min(lacking)} is not among the {len(names)} names.")
        return table.labels.tolist(), names
    labels = [*map(str, shown_labels(table))]
    if not names:
        every = {class_key(name): name for name in [*table.names.values(), *sorted(set(labels))]}
        names = dict(enumerate(every.values(), first))
    numbers = {class_key(name): number for number, name in names.items()}
    if strays := [label for label in dict.fromkeys(labels) if class_key(label) not in numbers]:
        raise ValueError(f"class {strays[0]!r} is not among the {len(names)} names.")
    return [numbers[class_key(label)] for label in labels], names


def pictures_in(folder: Any) -> dict[str, Path]:
    return {
        stem(path.name): path
        for path in Path(folder).iterdir()
        if IMAGE_EXTENSION.search(path.name)
    }


def _size_of_picture(path: Path) -> tuple[int, int]:
    """From its header, and as it is shown: a camera may store it turned."""
    pillow = require("PIL.Image", extra="tools")
    limit, pillow.MAX_IMAGE_PIXELS = pillow.MAX_IMAGE_PIXELS, None  # no pixel is decoded
    try:
        with pillow.open(path) as picture:
            turned = (
                "exif" in picture.info
                and picture.getexif().get(_EXIF_ORIENTATION) in _QUARTER_TURNS
            )
            return picture.size if turned else picture.size[::-1]  # type: ignore[no-any-return]
    finally:
        pillow.MAX_IMAGE_PIXELS = limit


def sizes_for(images: Sequence[Name], image_sizes: Any, required: bool = True) -> Array:
    """(N, 2) heights and widths; NaN for those that are not known, unless they are required."""
    is_folder = isinstance(image_sizes, (str, os.PathLike))
    sizes = [image_sizes] * len(images)
    if is_folder or isinstance(image_sizes, Mapping):
        known = (
            pictures_in(image_sizes)
            if is_folder
            else {stem(k): size for k, size in image_sizes.items()}
        )
        if required and (lacking := [image for image in images if stem(image) not in known]):
            raise ValueError(
                f"image_sizes lacks {len(lacking)} of the images, such as {lacking[0]!r}."
            )
        sizes = [known.get(stem(image), (np.nan, np.nan)) for image in images]
        sizes = [_size_of_picture(size) if isinstance(size, Path) else size for size in sizes]
    for size in sizes:
        if np.shape(size) != (2,) or not all(
            isinstance(side, numbers.Real) and not side <= 0 for side in size
        ):
            raise ValueError(f"an image's size is {size!r}; expected (h, w).")
    return np.array(sizes, float).reshape(-1, 2)
