"""Pascal VOC's XML: a file an image. Coordinates are taken as they stand."""

import html
import itertools
import math
from collections.abc import Sequence
from xml.etree import ElementTree

import numpy as np

from npuops._geometry.convert import box_corners
from npuops._table.catalogs import Origin, stated_size
from npuops._table.objects import Objects, derived
from npuops._table.shapes import bounds_of
from npuops._types import Floats
from npuops.files._classes import written_labels
from npuops.files._format import CERTAIN, FileFormat, Hints, Sample
from npuops.files._formatting import fixed, formatted, numbers, pieces, texts_of
from npuops.files._image_files import Picture, described_files, picture_table
from npuops.files._source import File, Source

_CORNERS = "xmin", "ymin", "xmax", "ymax"
_ROTATED = "cx", "cy", "w", "h", "angle"  # roLabelImg's, in radians and clockwise
_FLAGS = {"0": False, "1": True, "false": False, "true": True, "unspecified": False, "": False}


def _root_of(file: File) -> ElementTree.Element:
    content = file.load()
    if b"<!ENTITY" in content:
        raise ValueError("it declares XML entities, which are not read.")
    try:
        root = ElementTree.fromstring(content)
    except ElementTree.ParseError as error:
        raise ValueError(f"this is not XML: {error}.") from None
    if root.tag != "annotation":
        raise ValueError(f"its root is <{root.tag}>; expected Pascal VOC's <annotation>.")
    return root


def _number(parent: ElementTree.Element, tag: str) -> float:
    text = parent.findtext(tag)
    try:
        value = float(text or "nan")
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise ValueError(f"<{tag}> is {text!r}; expected a number, with decimals after a point.")
    return value


def _box_of(element: ElementTree.Element) -> list[float]:
    """Four corners, or a rotated box."""
    if (rotated := element.find("robndbox")) is not None:
        return [_number(rotated, tag) for tag in _ROTATED]
    if (box := element.find("bndbox")) is None:
        raise ValueError("it has no <bndbox>.")
    if box.find("angle") is not None or element.find("angle") is not None:
        raise ValueError("it has an <angle>, whose unit and direction the file does not tell.")
    left, top, right, bottom = [_number(box, tag) for tag in _CORNERS]
    if right < left or bottom < top:
        raise ValueError("its <bndbox> is inverted.")
    attributes = element.find("attributes")  # CVAT's, with degrees
    for attribute in () if attributes is None else attributes:
        if attribute.findtext("name") == "rotation" and (degrees := _number(attribute, "value")):
            centre = (left + right) / 2, (top + bottom) / 2
            return [*centre, right - left, bottom - top, math.radians(degrees)]
    return [left, top, right, bottom]


def _object_of(element: ElementTree.Element) -> tuple[list[float], str, bool, float | None]:
    if not (name := element.findtext("name", "").strip()):
        raise ValueError("it has no <name>.")
    if (flag := element.findtext("difficult", "").strip().lower()) not in _FLAGS:
        raise ValueError(f"<difficult> is {flag!r}; expected 0 or 1.")
    tag = "confidence" if element.find("score") is None else "score"
    score = None if element.find(tag) is None else _number(element, tag)
    return _box_of(element), name, _FLAGS[flag], score


def _shapes(boxes: Sequence[list[float]]) -> Floats:
    """Corners, if any box is rotated."""
    is_rotated = np.array([*map(len, boxes)]) == len(_ROTATED)
    if not is_rotated.any():
        return np.reshape(boxes, (-1, 4))
    corners = np.empty((len(boxes), 4, 2))
    for rows in (is_rotated, ~is_rotated):
        if rows.any():
            corners[rows] = box_corners([*itertools.compress(boxes, rows)])
    return corners


def _picture_of(file: File, root: ElementTree.Element) -> Picture:
    size = root.find("size")
    sides = None if size is None else stated_size(size.findtext("height"), size.findtext("width"))
    return Picture(file.stem, root.findtext("filename", ""), sides)


def _read(source: Source, hints: Hints) -> Objects:
    objects, images, pictures, unread = [], [], [], set()
    for file in hints.watch(source.files):
        number = 0
        try:
            root = _root_of(file)
            for number, element in enumerate(root.findall("object"), 1):  # noqa: B007
                objects.append(_object_of(element))
        except ValueError as error:
            place = f"{file.place}, object {number}" if number else file.place
            raise ValueError(f"{place}: {error}") from None
        images += [file.stem] * number
        unread |= {f"{tag}s" for tag in ("part", "polygon") if [*root.iter(tag)]}
        pictures.append(_picture_of(file, root))
    boxes, labels, flags, scores = zip(*objects, strict=True) if objects else ((), (), (), ())
    if len({score is None for score in scores}) > 1:
        raise ValueError(f"only some objects in {source.path} have a score.")
    table = Objects(
        _shapes(boxes),
        np.array(images, str),
        np.array(labels, str),
        np.array(scores) if scores and scores[0] is not None else None,
        ignore=np.array(flags),
    )
    return derived(table, images=picture_table(pictures), origin=Origin(unread=frozenset(unread)))


def _escaped(name: str) -> str:
    if name != name.strip() or not name.isprintable() or not name:
        raise ValueError(f"the name {name!r} would not read back from XML; rename it.")
    return html.escape(name, quote=False)


def _opening(picture: Picture) -> str:
    height, width = picture.size or (0, 0)
    size = f"<width>{width}</width><height>{height}</height><depth>3</depth>"
    return f"<annotation>\n  <filename>{_escaped(picture.name)}</filename>\n  <size>{size}</size>\n"


def _write(table: Objects, hints: Hints) -> dict[str, bytes]:
    labels, places = written_labels(table, hints.names)
    fields = [
        pieces("  <object>\n    <name>", texts_of(map(_escaped, labels)), places),
        numbers("</name>\n    <difficult>", table.ignore),
        fixed("</difficult>\n    <bndbox>"),
    ]
    bounds = bounds_of(table)
    if (np.trunc(bounds) == bounds).all() and np.abs(bounds).max(initial=0) < 2**53:
        bounds = bounds.astype(np.int64)  # many of VOC's readers take only integers
    for tag, column in zip(_CORNERS, bounds.T, strict=True):
        fields += [numbers(f"<{tag}>", column), fixed(f"</{tag}>")]
    fields.append(fixed("</bndbox>\n"))
    if table.scores is not None:
        fields += [numbers("    <score>", table.scores), fixed("</score>\n")]
    objects = formatted(len(table), *fields, fixed("  </object>\n"))
    return {
        f"{picture.stem}.xml": _opening(picture).encode() + text + b"</annotation>\n"
        for picture, text in described_files(table, objects)
    }


def _votes(sample: Sample) -> float:
    return CERTAIN if sample.lines and sample.lines[0].text.lstrip().startswith("<") else 0


FORMAT = FileFormat(
    "voc",
    ".xml",
    line=None,
    votes=_votes,
    read=_read,
    write=_write,
    holds=lambda _: {"boxes", "ignore", "empty images"},
    has_only_boxes=True,
    protocol="voc",
)
