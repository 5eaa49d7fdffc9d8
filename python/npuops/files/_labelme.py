"""labelme's JSON: a file an image. Shapes with one label and `group_id` are parts of one object."""

import itertools
import json
import math
import re
from collections.abc import Sequence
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

Ring = tuple[Sequence[float], Sequence[float]]  # its x and its y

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


def _points_of(pairs: Any) -> Ring:
    try:
        xs, ys = zip(*pairs, strict=True)
        if math.isfinite(sum(xs) + sum(ys)):
            return xs, ys
    except (TypeError, ValueError, OverflowError):
        pass
    raise ValueError("its points are not pairs of finite numbers.")


def _ring_of(kind: str, points: Ring) -> Ring:
    if kind in ("polygon", "rotation", "oriented_rectangle"):
        return points
    xs, ys = points
    if kind == "rectangle" and len(xs) in (2, 4):
        left, top, right, bottom = min(xs), min(ys), max(xs), max(ys)
        return (left, right, right, left), (top, top, bottom, bottom)
    if kind == "circle" and len(xs) == 2:
        centre, on_circle = map(complex, xs, ys)
        ring = centre + abs(on_circle - centre) * _CIRCLE
        return ring.real.tolist(), ring.imag.tolist()
    raise ValueError(f"it is a {kind!r} of {len(xs)} points, which is not read.")


def _object_of(shape: Any, kind: str, image: str) -> _Object:
    rings = [_ring_of(kind, _points_of(shape["points"]))]
    if (score := shape.get("score")) is not None and not math.isfinite(score := float(score)):
        raise ValueError("its score is not a finite number.")
    is_difficult = bool(shape.get("difficult") or (shape.get("flags") or {}).get("difficult"))
    if shape["label"] is None or not (label := str(shape["label"]).strip()):
        raise ValueError("its label is empty.")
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
    corners = np.array([len(xs) for xs, _ in rings], np.int64)
    points = np.empty((corners.sum(), 2))
    for axis in range(2):
        values = itertools.chain.from_iterable(ring[axis] for ring in rings)
        points[:, axis] = np.fromiter(values, float, len(points))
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
    if (
        0 < len(scores) < len(objects)
    ):  # labels that began as a model's, beside others drawn by hand
        scores = []
        unread.add("scores")
    table = Objects(
        _shapes(objects),
        np.array([one.image for one in objects], str),
        np.array([one.label for one in objects], str),
        np.array(scores) if scores else None,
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
        kind, points = "rectangle", bounds_of(table).reshape(-1, 2)
        starts = 2 * np.arange(len(table) + 1)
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
