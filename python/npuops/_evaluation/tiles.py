"""From detections on tiles to detections on the scenes that they were cut from."""

import re
from typing import Any, Literal

import numpy as np

from npuops._detection.nms import merge_boxes, nms
from npuops._docstrings import documented
from npuops._evaluation.moving import moved
from npuops._evaluation.names import Name, class_key, distinct, image_key, numbered
from npuops._evaluation.objects import Objects, check_is_table, how_written, replaced, shown_images
from npuops._inputs.arguments import as_choice
from npuops._types import Mode

_TILE = re.compile(r"(.+)__(\d+\.?\d*|\.\d+)__(-?\d+)___(-?\d+)")
_LEAST_WINDOW = 32


def is_tile(image: Name) -> bool:
    return bool(_TILE.fullmatch(str(image_key(image))))


def _placement(image: Name) -> tuple[Name, int, int, float]:
    """The scene, where the tile was cut from it, and the rate at which it had been scaled."""
    if not (tile := _TILE.fullmatch(str(image_key(image)))):
        return image_key(image), 0, 0, 1
    number = float(tile[2])
    if number == 0:
        raise ValueError(f"the tile {image!r} has a rate of 0; expected scene__rate__x___y.")
    is_window = number.is_integer() and number >= _LEAST_WINDOW
    return image_key(tile[1]), int(tile[3]), int(tile[4]), 1 if is_window else number


@documented()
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
        raise ValueError("the shapes are fractions of their tiles; read them with image_sizes.")
    tiles = detections.all_images
    placements = [_placement(tile) for tile in shown_images(detections, tiles)]
    scenes = np.array([placement[0] for placement in placements])
    own = np.searchsorted(tiles, detections.images)
    numbers = np.array([placement[1:] for placement in placements], float).reshape(-1, 3)[own]
    shapes = moved(detections, numbers[:, :2], np.divide, numbers[:, 2:].repeat(2, axis=1))
    table = replaced(
        detections,
        shapes=shapes,
        images=scenes[own],
        areas=None,
        _other_images=scenes,
        image_files={},
        image_sizes={},
    )

    labels, places = distinct(table.labels)
    groups = (
        distinct(scenes)[1][own] * len(labels) + numbered([*map(class_key, labels)], {})[places]
    )
    scores = np.ones(len(table)) if table.scores is None else table.scores
    options: dict[str, Any] = {"labels": groups, "mode": mode, **how_written(table)}
    if method == "nms":
        return table[nms(shapes, scores, iou_threshold, **options)]
    merged = merge_boxes(shapes, scores, iou_threshold, method=method, **options)
    return replaced(table[merged.keep], shapes=merged.boxes)
