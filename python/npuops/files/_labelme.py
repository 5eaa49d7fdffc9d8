"""labelme's JSON: a file an image. Shapes with one label and `group_id` are parts of one object."""

import contextlib
import itertools
import json
import math
import re
from typing import Any, NamedTuple

import numpy as np

from npuops._geometry.polygons import from_parts, starts_of
from npuops._geometry.union import with_parts_united
from npuops._table.catalogs import Origin, stated_size
from npuops._table.objects import Objects, derived
from npuops._table.rings import single_rings
from npuops._table.shapes import UPRIGHT, as_corners, as_outlines, as_polygons, bounds_of
from npuops.files._classes import written_labels
from npuops.files._format import CERTAIN, FileFormat, Hints, Sample
from npuops.files._formatting import fixed, formatted, numbers, pieces, texts_of
from npuops.files._image_files import Picture, described_files, picture_table
from npuops.files._source import File, Source, parsed_json

Ring = list[float]  # x, y, x, y, ...

_OWN_KEYS = re.compile(r'"(shapes|imagePath|imageData)"\s*:')
_CIRCLE = np.exp(2j * np.pi * np.arange(64) / 64)  # its area is within 0.2% of a true circle's
_WITHOUT_AREA = {"point": "points", "points": "points", "line": "lines", "linestrip": "lines"}


class _Object(NamedTuple):
    image: str
    label: str
    score: float | None
    is_difficult: bool
    is_rectangle: bool
    rings: list[Ring]


def _ring_of(kind: str, points: Ring) -> Ring:
    if kind == "rectangle" and len(points) in (4, 8):
        xs, ys = points[0::2], points[1::2]
        left, top, right, bottom = min(xs), min(ys), max(xs), max(ys)
        return [left, top, right, top, right, bottom, left, bottom]
    if kind == "circle" and len(points) == 4:
        centre, on_circle = complex(*points[:2]), complex(*points[2:])
        ring: Ring = (centre + abs(on_circle - centre) * _CIRCLE).view(float).tolist()
        return ring
    if kind in ("polygon", "rotation", "oriented_rectangle"):
        return points
    raise ValueError(f"it is a {kind!r} of {len(points) // 2} points, which is not read.")


def _points_of(pairs: Any) -> Ring:
    with contextlib.suppress(TypeError, ValueError, OverflowError):
        points = [*map(float, itertools.chain.from_iterable(pairs))]
        if {*map(len, pairs)} == {2} and str not in map(type, pairs) and math.isfinite(sum(points)):
            return points
    raise ValueError("its points are not pairs of finite numbers.")


def _object_of(shape: Any, kind: str, image: str) -> _Object:
    points = _points_of(shape["points"])
    score = None if shape.get("score") is None else float(shape["score"])
    is_difficult = bool(shape.get("difficult") or (shape.get("flags") or {}).get("difficult"))
    if shape["label"] is None or not (label := str(shape["label"]).strip()):
        raise ValueError("its label is empty.")
    rings = [_ring_of(kind, points)]
    return _Object(image, label, score, is_difficult, kind == "rectangle", rings)


def _read_file(file: File, objects: list[_Object], unread: set[str]) -> Picture:
    content = parsed_json(file)
    if not isinstance(content, dict) or not isinstance(content.get("shapes"), list):
        raise ValueError(f"{file.place} has no list of `shapes`, as labelme's files do.")
    groups: dict[tuple[str, str], _Object] = {}
    image = file.stem
    for number, shape in enumerate(content["shapes"]):
        try:
            if (kind := shape.get("shape_type") or "polygon") in _WITHOUT_AREA:
                unread.add(_WITHOUT_AREA[kind])
                continue
            own = first = _object_of(shape, kind, image)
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
    size = stated_size(content.get("imageHeight"), content.get("imageWidth"))
    return Picture(image, str(content.get("imagePath")), size)


def _shapes(objects: list[_Object]) -> Any:
    """In the simplest format that holds them all."""
    rings = [ring for one in objects for ring in one.rings]
    points = np.fromiter(itertools.chain.from_iterable(rings), float).reshape(-1, 2)
    corners = np.array([*map(len, rings)], np.int64) // 2
    if len(rings) == len(objects) and (corners == 4).all():
        quads = points.reshape(-1, 4, 2)
        return quads[:, ::2].reshape(-1, 4) if all(one.is_rectangle for one in objects) else quads
    ring_counts = [len(one.rings) for one in objects]
    return with_parts_united(from_parts(points, starts_of(corners), starts_of(ring_counts)))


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


def _document(picture: Picture, shapes: bytes) -> bytes:
    height, width = picture.size or (None, None)
    rest = {
        "version": "5.0.0",
        "flags": {},
        "imagePath": picture.name,
        "imageData": None,
        "imageHeight": height,
        "imageWidth": width,
    }
    return b'{"shapes": [%s\n], %s\n' % (shapes, json.dumps(rest).removeprefix("{").encode())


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
    return {
        f"{picture.stem}.json": _document(picture, text.removeprefix(b","))
        for picture, text in described_files(table, shapes)
    }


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
