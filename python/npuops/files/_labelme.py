"""labelme's JSON: a file an image. Shapes with one label and `group_id` are parts of one object."""

import json
import re
from typing import Any, NamedTuple

import numpy as np

from npuops._geometry.polygons import Polygons, starts_of
from npuops._geometry.union import with_parts_united
from npuops._table.catalogs import Origin
from npuops._table.objects import Objects, derived
from npuops._table.rings import single_rings
from npuops._table.shapes import UPRIGHT, as_corners, as_outlines, as_polygons, bounds_of
from npuops._types import Array
from npuops.files._classes import written_labels
from npuops.files._format import CERTAIN, FileFormat, Hints, Sample
from npuops.files._formatting import fixed, formatted, numbers, pieces, texts_of
from npuops.files._image_files import Picture, described_files, picture_table
from npuops.files._source import File, Source, parsed_json

_OWN_KEYS = re.compile(r'"(shapes|imagePath|imageData)"\s*:')
_CIRCLE = np.exp(2j * np.pi * np.arange(64) / 64)  # its area is within 0.2% of a true circle's
_WITHOUT_AREA = {"point": "points", "points": "points", "line": "lines", "linestrip": "lines"}


class _Object(NamedTuple):
    image: str
    label: str
    score: float | None
    is_difficult: bool
    is_rectangle: bool
    rings: list[Array]


def _ring_of(kind: str, points: Array) -> Array:
    if kind == "rectangle" and len(points) in (2, 4):
        (left, top), (right, bottom) = points.min(axis=0), points.max(axis=0)
        return np.array([[left, top], [right, top], [right, bottom], [left, bottom]])
    if kind == "circle" and len(points) == 2:
        ring = np.linalg.norm(points[1] - points[0]) * _CIRCLE
        return np.asarray(points[0] + np.column_stack([ring.real, ring.imag]))
    if kind in ("polygon", "rotation", "oriented_rectangle"):
        return points
    raise ValueError(f"it is a {kind!r} of {len(points)} points, which is not read.")


def _object_of(shape: Any, kind: str, image: str) -> _Object:
    points = np.array(shape["points"], float)
    if points.ndim != 2 or points.shape[1] != 2 or not np.isfinite(points).all():
        raise ValueError("its points are not pairs of finite numbers.")
    score = None if shape.get("score") is None else float(shape["score"])
    is_difficult = bool(shape.get("difficult") or (shape.get("flags") or {}).get("difficult"))
    rings = [_ring_of(kind, points)]
    return _Object(image, str(shape["label"]), score, is_difficult, kind == "rectangle", rings)


def _read_file(file: File, objects: list[_Object], unread: set[str]) -> Picture:
    content = parsed_json(file)
    if not isinstance(content, dict) or not isinstance(content.get("shapes"), list):
        raise ValueError(f"{file.place} has no list of `shapes`, as labelme's files do.")
    groups: dict[tuple[str, str], _Object] = {}
    for number, shape in enumerate(content["shapes"]):
        try:
            if (kind := shape.get("shape_type") or "polygon") in _WITHOUT_AREA:
                unread.add(_WITHOUT_AREA[kind])
                continue
            own = first = _object_of(shape, kind, file.stem)
        except KeyError as error:
            raise ValueError(f"{file.place}, shape {number}: it has no {error}.") from None
        except (AttributeError, TypeError, ValueError) as error:
            raise ValueError(f"{file.place}, shape {number}: {error}") from None
        if shape.get("group_id") is not None:
            first = groups.setdefault((own.label, str(shape["group_id"])), own)
        if first is own:
            objects.append(own)
        else:
            first.rings.extend(own.rings)
    sides = [content.get(key) for key in ("imageHeight", "imageWidth")]
    size = [side if isinstance(side, (int, float)) else 0 for side in sides]
    return Picture(file, content.get("imagePath"), *size)


def _shapes(objects: list[_Object]) -> Any:
    """In the simplest format that holds them all."""
    if all([*map(len, one.rings)] == [4] for one in objects):
        quads = np.reshape([one.rings for one in objects], (-1, 4, 2))
        return quads[:, ::2].reshape(-1, 4) if all(one.is_rectangle for one in objects) else quads
    return with_parts_united(Polygons(one.rings for one in objects))


def _read(source: Source, hints: Hints) -> Objects:
    objects: list[_Object] = []
    unread: set[str] = set()
    pictures = [_read_file(file, objects, unread) for file in hints.watch(source.files)]
    scores = [one.score for one in objects if one.score is not None]
    table = Objects(
        _shapes(objects),
        np.array([one.image for one in objects], str),
        np.array([one.label for one in objects], str),
        # Labels that began as a model's keep its scores, beside others that have none.
        np.array(scores) if scores and len(scores) == len(objects) else None,
        ignore=np.array([one.is_difficult for one in objects]),
    )
    return derived(table, images=picture_table(pictures), origin=Origin(unread=frozenset(unread)))


def _write(table: Objects, hints: Hints) -> dict[str, bytes]:
    labels, places = written_labels(table, hints.names)
    table = as_outlines(table)
    if table.format in UPRIGHT:
        kind, points, starts = (
            "rectangle",
            bounds_of(table).reshape(-1, 2),
            starts_of([2] * len(table)),
        )
    else:
        rings = single_rings(as_polygons(as_corners(table).shapes))
        kind, points, starts = "polygon", rings.points, rings.ring_starts
    pairs = formatted(len(points), numbers("[", points, ", "), fixed("]"))
    fields = [
        pieces(',\n  {"label": ', texts_of(map(json.dumps, labels)), places),
        pieces(', "points": [', pairs, starts=starts, separator=", "),
        fixed(f'], "group_id": null, "shape_type": "{kind}"'),
        pieces(
            ', "flags": ', texts_of(["{}", '{"difficult": true}']), table.ignore.astype(np.int64)
        ),
    ]
    if table.scores is not None:
        fields.append(numbers(', "score": ', table.scores))
    shapes = formatted(len(table), *fields, fixed("}"))
    files = {}
    for stem, (name, height, width), text in described_files(table, shapes, hints.image_sizes):
        rest: dict[str, Any] = {
            "version": "5.0.0",
            "flags": {},
            "imagePath": name,
            "imageData": None,
        }
        rest |= {"imageHeight": height or None, "imageWidth": width or None}
        files[f"{stem}.json"] = b'{"shapes": [%s\n], %s\n' % (
            text[1:],
            json.dumps(rest)[1:].encode(),
        )
    return files


def is_labelme(sample: Sample) -> bool:
    start = "".join(line.text for line in sample.lines)
    return start.lstrip().startswith("{") and bool(_OWN_KEYS.search(start))


FORMAT = FileFormat(
    "labelme",
    ".json",
    line=None,
    votes=lambda sample: CERTAIN if is_labelme(sample) else 0,
    read=_read,
    write=_write,
    holds=lambda _: {"outlines", "masks", "ignore", "empty images"},
    protocol="coco",
)
