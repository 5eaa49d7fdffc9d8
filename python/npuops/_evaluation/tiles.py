"""From detections on tiles to detections on the scenes that they were cut from."""

import re
from typing import Any, Literal, NamedTuple

import numpy as np

from npuops._detection.nms import merge_boxes, nms
from npuops._inputs.arguments import as_choice
from npuops._inputs.errors import Keyword, refusal
from npuops._table.catalogs import ImageTable, sorted_ids
from npuops._table.names import Name, class_key, distinct, image_key, numbered
from npuops._table.objects import Objects, check_is_table, derived, image_places
from npuops._table.shapes import how_written, moved
from npuops._table.spelling import Spelling
from npuops._types import Mode

_TILE = re.compile(r"(.+)__(\d+\.?\d*|\.\d+)__(-?\d+)___(-?\d+)")
_LEAST_WINDOW = 32


def is_tile(image: Name) -> bool:
    return bool(_TILE.fullmatch(str(image_key(image))))


class _Placement(NamedTuple):
    """Where a tile was cut from its scene, and the rate at which that had been scaled."""

    scene: Name
    x: float = 0
    y: float = 0
    rate: float = 1


def _placement(image: Name) -> _Placement:
    if not (tile := _TILE.fullmatch(str(image_key(image)))):
        return _Placement(image_key(image))
    number = float(tile[2])
    if number == 0:
        raise ValueError(f"the tile {image!r} has a rate of 0; expected scene__rate__x___y.")
    is_window = number.is_integer() and number >= _LEAST_WINDOW
    return _Placement(image_key(tile[1]), int(tile[3]), int(tile[4]), 1 if is_window else number)


def merge_tiles(
    detections: Objects,
    iou_threshold: float = 0.1,
    *,
    mode: Mode = "iou",
    method: Literal["nms", "mean", "union"] = "nms",
) -> Objects:
    """Moves detections from their tiles into the scenes, and merges those of one object.

    A tile is named `scene__N__x___y`. A whole N of 32 or more is the window's size, as mmrotate and
    Ultralytics write it, and a point lies at `point + (x, y)`. Any other N is DOTA_devkit's rate,
    which then divides that. An image with another name is a scene.

    Parameters
    ----------
    detections : Objects
        In the pixels of their tiles.
    iou_threshold : float
        As in `nms`, within each scene and class.
    mode : {"iou", "iof", "ios"}
        As in `nms`. "ios" also joins a fragment to the whole object.
    method : {"nms", "mean", "union"}
        Keep the best shape of each group, or merge the group as `merge_boxes` does.

    Returns
    -------
    merged : Objects
        Best score first.

    Raises
    ------
    TypeError
        If an argument is of the wrong type.
    ValueError
        If the shapes are fractions, a tile's rate is 0, or an option is not as described.

    Examples
    --------
    >>> tiles = ["a__1024__0___0", "a__1024__824___0"]
    >>> boxes = [[900, 0, 940, 20], [77, 0, 116, 20]]
    >>> merged = merge_tiles(Objects(boxes, tiles, "ship", [0.8, 0.9]))
    >>> merged.images.tolist(), merged.shapes.tolist()
    (['a'], [[901.0, 0.0, 940.0, 20.0]])
    """
    check_is_table(detections, "detections")
    as_choice(method, "method", dict.fromkeys(["nms", "mean", "union"]))
    if detections.normalized:
        raise refusal(
            "the shapes are fractions of their tiles; read them with ", Keyword("image_sizes"), "."
        )
    tiles, tile_of_row = image_places(detections)
    placements = [_placement(detections.image_files.get(tile, tile)) for tile in tiles]
    scenes = np.array([placement.scene for placement in placements])
    shifts = np.array([(one.x, one.y) for one in placements], float).reshape(-1, 2)
    rates = np.array([(one.rate, one.rate) for one in placements], float).reshape(-1, 2)
    table = derived(
        moved(detections, shifts[tile_of_row], np.divide, rates[tile_of_row]),
        {"images": scenes[tile_of_row]},
        images=ImageTable(sorted_ids(scenes)),
    )

    labels, label_of_row = distinct(table.labels)
    spelling = Spelling(class_key, table.names.values())
    classes = numbered([spelling(label) for label in labels], {})[label_of_row]
    groups = distinct(scenes)[1][tile_of_row] * len(labels) + classes
    scores = np.ones(len(table)) if table.scores is None else table.scores
    options: dict[str, Any] = {"labels": groups, "mode": mode, **how_written(table)}
    if method == "nms":
        return table[nms(table.shapes, scores, iou_threshold, **options)]
    merged = merge_boxes(table.shapes, scores, iou_threshold, method=method, **options)
    return derived(table[merged.keep], {"shapes": merged.boxes, "outlines": None})
