"""The sizes of images, which files of fractions leave to others."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from npuops._inputs.errors import Keyword, refusal
from npuops._inputs.extras import require
from npuops._table.catalogs import as_size
from npuops._table.names import IMAGE_EXTENSION, Name, distinct, stem
from npuops._table.objects import Objects, derived, image_places, shown_images
from npuops._table.shapes import in_pixels
from npuops._types import Array

_EXIF_ORIENTATION, _QUARTER_TURNS = 0x0112, (5, 6, 7, 8)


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
    if not is_folder and not isinstance(image_sizes, Mapping):
        return np.full((len(images), 2), as_size(image_sizes), float)
    known = (
        pictures_in(image_sizes)
        if is_folder
        else {stem(k): size for k, size in image_sizes.items()}
    )
    if required and (lacking := [image for image in images if stem(image) not in known]):
        raise refusal(
            Keyword("image_sizes"),
            f" lacks {len(lacking)} of the images, such as {lacking[0]!r}.",
        )
    sizes = [known.get(stem(image), (np.nan, np.nan)) for image in images]
    sizes = [_size_of_picture(size) if isinstance(size, Path) else size for size in sizes]
    return np.array([as_size(size) for size in sizes], float).reshape(-1, 2)


def sizes_of_rows(table: Objects, image_sizes: Any) -> Array:
    images, places = distinct(table.images)
    sizes: Array = sizes_for(shown_images(table, np.array(images)), image_sizes)[places]
    return sizes


def known_sizes(table: Objects) -> dict[Name, tuple[float, float]]:
    """The table's own, by the names of the images' files."""
    return {table.image_files.get(image, image): size for image, size in table.image_sizes.items()}


def _pictures_among(image_sizes: Any) -> dict[str, Path]:
    if isinstance(image_sizes, Mapping):
        return {image: one for image, one in image_sizes.items() if isinstance(one, Path)}
    return pictures_in(image_sizes) if isinstance(image_sizes, (str, os.PathLike)) else {}


def with_sizes(table: Objects, image_sizes: Any) -> Objects:
    """The table in pixels, with its images' sizes and files wherever it had none."""
    images = table.all_images.tolist()
    names = shown_images(table, table.all_images)
    sizes = sizes_for(names, image_sizes, required=False)
    pictures = _pictures_among(image_sizes) if table.normalized else {}
    catalog = replace(
        table._images,
        sizes={
            image: (h, w) for image, (h, w) in zip(images, sizes.tolist(), strict=True) if h == h
        }
        | table.image_sizes,
        files={image: pictures[image].name for image in images if image in pictures}
        | table.image_files,
    )
    if table.normalized:
        sizes = sizes[image_places(table)[1]]
        table = in_pixels(
            table, sizes_of_rows(table, image_sizes) if np.isnan(sizes).any() else sizes
        )
    return derived(table, images=catalog)
