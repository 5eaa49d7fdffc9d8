"""Which image of the ground truth each detection is on."""

from typing import Any, NamedTuple

import numpy as np

from npuops._evaluation.tiles import is_tile
from npuops._inputs.errors import Keyword, refusal
from npuops._table.catalogs import Size
from npuops._table.names import Name, image_key, numbered
from npuops._table.objects import Objects, image_places
from npuops._table.spelling import Named, common_keys
from npuops._types import Indices, Mask


class CommonImages(NamedTuple):
    """Images as numbers that both tables share. They rise with the ground truth's own."""

    of_detections: Indices
    of_truth: Indices
    is_unknown: Mask  # for each detection: the ground truth does not list its image
    sizes: dict[int, Size]  # where either table knows them


def _refuse_unknown(is_unknown: Mask, unknown: list[Name], example: Name) -> ValueError:
    advice: list[str | Keyword]
    if is_tile(unknown[0]) and not is_tile(example):
        advice = ["These are tiles; merge them first, with merge_tiles or `npuops merge`."]
    elif is_unknown.all():
        advice = ['No image is in both, so neither "skip" nor "empty" would give a score.']
    else:
        advice = [
            "Pass ",
            Keyword("unknown_images", "skip"),
            " if only some images are labelled, or ",
            Keyword("unknown_images", "empty"),
            " if the others are backgrounds.",
        ]
    return refusal(
        f"{is_unknown.sum()} of {len(is_unknown)} detections are on {len(unknown)} images that the "
        f"ground truth does not know, such as {unknown[0]!r}; it has {example!r}. ",
        *advice,
    )


def common_images(detections: Objects, truth: Objects, admits_unknown: bool) -> CommonImages:
    own, own_places = image_places(detections)
    known, known_places = image_places(truth)
    own_keys, known_keys = common_keys(
        Named(own, detections.image_files), Named(known, truth.image_files), image_key
    )
    numbers: dict[Any, int] = {}
    of_known = numbered(known_keys, numbers)
    known_count = len(numbers)
    of_own = numbered(own_keys, numbers)
    is_unknown = (of_own >= known_count)[own_places]
    if is_unknown.any() and (is_unknown.all() or not admits_unknown):
        unknown = [own[place] for place in np.unique(own_places[is_unknown]).tolist()]
        by_file = bool(detections.image_files and truth.image_files)
        if by_file:
            unknown = [detections.image_files.get(image, image) for image in unknown]
        example = truth.image_files.get(known[0], known[0]) if by_file else known[0]
        raise _refuse_unknown(is_unknown, unknown, example)

    sizes = {}
    for table, images, of_images in ((detections, own, of_own), (truth, known, of_known)):
        for image, number in zip(images, of_images.tolist(), strict=True):
            if image in table.image_sizes:
                sizes[number] = table.image_sizes[image]
    return CommonImages(of_own[own_places], of_known[known_places], is_unknown, sizes)
