"""When two names of an image, or of a class, are the same."""

import re
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from npuops._inputs.arrays import INT64
from npuops._types import Array, Indices

Name = str | int

IMAGE_EXTENSION = re.compile(
    r"\.(png|jpe?g|jp2|bmp|tiff?|webp|gif|heic|avif|p[pgb]m)$", re.IGNORECASE
)


def stem(image: Name) -> str:
    return IMAGE_EXTENSION.sub("", str(image))


def image_key(image: Name) -> Name:
    return stem(image) if isinstance(image, str) else image


def class_key(label: Name) -> Name:
    """Ultralytics writes DOTA's "storage-tank" as "storage tank"."""
    return label.casefold().replace(" ", "-") if isinstance(label, str) else label


def distinct(values: Array) -> tuple[list[Any], Indices]:
    """The sorted distinct values, and the place of each row's among them."""
    if (
        values.dtype == INT64
        and values.size
        and 0 <= values.min() <= values.max() < 8 * values.size
    ):
        present = np.bincount(values) > 0  # many times faster than sorting
        return np.flatnonzero(present).tolist(), (np.cumsum(present, dtype=INT64) - 1)[values]
    changes = np.ones(len(values), bool)  # files list the rows of one name together
    changes[1:] = values[1:] != values[:-1]
    names, places = np.unique(values[changes], return_inverse=True)
    return names.tolist(), places.astype(INT64)[np.cumsum(changes) - 1]


def numbered(keys: Sequence[Hashable], numbers: dict[Any, int]) -> Indices:
    """The number of each key. New keys are added to `numbers`."""
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], INT64)


def common_keys(
    sides: tuple[Sequence[Name], Sequence[Name]],
    aliases: tuple[Mapping[Any, str], Mapping[Any, str]],
    key: Callable[[Name], Name],
) -> list[list[Name]]:
    """Keys for the names of two tables, equal where the names mean the same.

    Numbers meet as numbers, unless each table says what its own stand for. Against text names go by
    those aliases; and if none then meet, by themselves or their digits.
    """
    are_text = [any(isinstance(name, str) for name in names[:1]) for names in sides]
    if not any(are_text) and not all(aliases):
        return [list(names) for names in sides]
    keys = [
        [key((own or ({} if is_text else other)).get(name, name)) for name in names]
        for names, is_text, own, other in zip(sides, are_text, aliases, aliases[::-1], strict=True)
    ]
    if not any(are_text) or not set(keys[0]).isdisjoint(keys[1]):
        return keys
    plain = [[*map(key, names)] for names in sides]
    return (
        plain
        if all(are_text)
        else [[int(one) if str(one).isdecimal() else one for one in own] for own in plain]
    )


def printable(name: Any) -> str:
    """As text on a terminal, or in a picture."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(name))
