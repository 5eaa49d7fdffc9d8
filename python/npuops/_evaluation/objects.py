"""The table of detections or of true objects."""

import copy
from collections.abc import Iterable, KeysView, Mapping, Sequence
from pathlib import Path, PurePath
from typing import Any

import numpy as np

from npuops import _core
from npuops._evaluation.names import Name, distinct
from npuops._geometry.boxes import BoxSet, read_boxes
from npuops._geometry.formats import FLAT, NAMES, POLYGON, QUAD
from npuops._geometry.polygons import Polygons, joined
from npuops._inputs.arrays import FLOAT64, INT64, as_array, cast, element_code, working_dtype
from npuops._inputs.labels import as_labels
from npuops._inputs.tensors import is_tensor
from npuops._types import Array, ArrayLike, Floats, Format, Mask, ShapesLike

_COLUMNS = ("shapes", "images", "labels", "scores", "ignore", "areas")


def _on_host(value: Any) -> Any:
    return value.detach().cpu() if is_tensor(value) else value


def _names(value: Any, name: str) -> Array:
    if isinstance(value, PurePath):
        value = value.name
    elif isinstance(value, (list, tuple)) and value and isinstance(value[0], PurePath):
        value = [path.name for path in value]
    array = as_labels(_on_host(value), name)
    if array.dtype.kind == "U":
        return array.copy()
    if array.size and not -(2**63) <= int(array.min()) <= int(array.max()) < 2**63:
        raise ValueError(f"{name} holds an integer beyond 64 bits; pass such names as strings.")
    return array.astype(INT64)


def _numbers(value: Any, name: str) -> Array:
    array = as_array(_on_host(value), name)
    element_code(array.dtype, name)
    array = np.array(cast(array, working_dtype(array.dtype, name)))
    if (missing := np.isnan(array)).any():
        raise ValueError(f"{name}[{missing.argmax()}] is NaN; expected a number.")
    return array


def _column(array: Array, name: str, rows: int) -> Array:
    if array.shape not in ((), (rows,)):
        raise ValueError(f"{name} has shape {array.shape}; expected ({rows},), one for each shape.")
    return array if array.ndim else np.full(rows, array)


def _join(arrays: list[Array], name: str) -> Array:
    filled = [array for array in arrays if len(array)] or arrays[:1]
    if len({array.dtype.kind == "U" for array in filled}) > 1:
        raise TypeError(f"some {name} are strings and others integers; expected one kind.")
    return np.concatenate(filled)


class Objects:
    """A table with one row an object: a detection if it has scores, else a true one.

    Its columns are attributes with the names of the parameters, and are copies. It has a length,
    and takes masks, slices and indices; a selection still knows all the images.

    Parameters
    ----------
    shapes : array_like
        N shapes, as in `box_iou`.
    images : array_like
        Strings or integers: the image of each shape, or one for all. A path counts by its name.
    labels : array_like
        Strings or integers: the class of each shape, or one for all.
    scores : array_like, optional
        One number a shape.
    ignore : array_like, optional
        True for an object that need not be found: DOTA's "difficult", COCO's "iscrowd".
    areas : array_like, optional
        What COCO's small, medium and large go by, instead of the shapes' own areas.
    all_images : array_like, optional
        Also the images without objects.
    format : str, optional
        As in `box_iou`.
    names : dict or list, optional
        The name of each label, for showing it and for meeting labels that are strings.
    degrees : bool
        As in `box_iou`.
    clockwise : bool
        As in `box_iou`.

    Attributes
    ----------
    image_files : dict
        The file name of each image, where a COCO file gave them.
    image_sizes : dict
        The `(h, w)` of each image, where a file gave them.
    file_format : str or None
        That of the files it was read from.
    normalized : bool
        The shapes are fractions of their image, as YOLO files give them without `image_sizes`.

    Raises
    ------
    TypeError
        If a column has an unusable dtype.
    ValueError
        If a column has another length, a shape is bad, or a number is NaN.

    Examples
    --------
    >>> first = Objects([[0, 0, 4, 2]], "a.png", ["ship"], [0.9])
    >>> table = Objects.concatenate([first, Objects([], "b.png", [], [])])
    >>> len(table[table.scores > 0.5]), table.all_images.tolist()
    (1, ['a.png', 'b.png'])
    """

    shapes: Floats | Polygons
    images: Array
    labels: Array
    scores: Floats | None
    ignore: Mask
    areas: Floats | None
    format: Format

    def __init__(
        self,
        shapes: ShapesLike,
        images: ArrayLike,
        labels: ArrayLike,
        scores: ArrayLike | None = None,
        *,
        ignore: ArrayLike | None = None,
        areas: ArrayLike | None = None,
        all_images: ArrayLike | None = None,
        format: Format = None,
        names: Mapping[Any, str] | Sequence[str] | None = None,
        degrees: bool = False,
        clockwise: bool = True,
    ) -> None:
        boxes = read_boxes(_on_host(shapes), "shapes", format, FLAT, degrees, clockwise)
        _core.validate(boxes)
        rows = len(boxes.rows)
        if boxes.format != POLYGON:
            self.shapes = boxes.rows.reshape(rows, *boxes.row_shape).copy()
        else:
            self.shapes = (
                boxes.source if isinstance(boxes.source, Polygons) else boxes.source.copy()
            )
        self.format, self.degrees, self.clockwise = (
            NAMES[boxes.format],
            boxes.degrees,
            boxes.clockwise,
        )
        own = _names(images, "images")
        self.images = _column(own, "images", rows)
        self.labels = _column(_names(labels, "labels"), "labels", rows)
        self.scores = (
            None if scores is None else _column(_numbers(scores, "scores"), "scores", rows)
        )
        self.ignore = _column(
            _numbers(0 if ignore is None else ignore, "ignore") != 0, "ignore", rows
        )
        self.areas = (
            None
            if areas is None
            else _column(cast(_numbers(areas, "areas"), FLOAT64), "areas", rows)
        )
        listed = (
            list(all_images)
            if isinstance(all_images, (set, frozenset, Mapping, KeysView))
            else all_images
        )
        more = own[None][:0] if listed is None else _names(listed, "all_images")
        self._other_images = _join([own.ravel()[:1], more.ravel()], "images")
        self.names: dict[Any, str] = dict(
            names if isinstance(names, Mapping) else enumerate(names or ())
        )
        self.image_files: dict[Name, str] = {}
        self.image_sizes: dict[Name, tuple[float, float]] = {}
        self.normalized = False
        self.file_format: str | None = None
        self._sources: tuple[Path, ...] = ()

    @property
    def all_images(self) -> Array:
        """Sorted, each once."""
        every = _join([self.images, self._other_images], "images")
        return np.array(distinct(every)[0], every.dtype)

    def __len__(self) -> int:
        return len(self.images)

    def __getitem__(self, rows: int | slice | ArrayLike) -> "Objects":
        given = rows if isinstance(rows, (slice, list)) else as_array(_on_host(rows), "rows")
        picks = np.atleast_1d(np.arange(len(self))[given])
        columns = {name: getattr(self, name) for name in _COLUMNS}
        kept = {name: column[picks] for name, column in columns.items() if column is not None}
        return replaced(self, _other_images=self.all_images, **kept)

    def __repr__(self) -> str:
        kind = "objects" if self.scores is None else "detections"
        return f"<Objects: {len(self)} {kind} in {len(self.all_images)} images, {self.format}>"

    @staticmethod
    def concatenate(tables: Iterable["Objects"]) -> "Objects":
        """One table of several, such as one an image or a batch. They must be written alike."""
        parts = list(tables)
        if not parts:
            raise ValueError("tables is empty; expected at least one Objects.")
        for part in parts:
            check_is_table(part, "one of tables")
        filled = [part for part in parts if len(part)] or parts[:1]
        for trait in ("format", "degrees", "clockwise", "normalized"):
            if len(values := {getattr(part, trait) for part in filled}) > 1:
                raise ValueError(f"the tables differ in {trait}: {sorted(values)}; expected one.")
        columns: dict[str, Any] = {}
        for name in _COLUMNS[1:]:
            arrays = [getattr(part, name) for part in filled if getattr(part, name) is not None]
            if arrays and len(arrays) < len(filled):
                raise ValueError(f"only some of the tables have {name}; expected all or none.")
            columns[name] = _join(arrays, name) if arrays else None
        for name in ("names", "image_files", "image_sizes"):
            columns[name] = {}
            for key, value in (item for part in parts for item in getattr(part, name).items()):
                if (known := columns[name].setdefault(key, value)) != value:
                    raise ValueError(
                        f"the tables' {name} give {key!r} both {known!r} and {value!r}."
                    )
        return replaced(
            filled[0],
            shapes=_joined_shapes([part.shapes for part in filled]),
            _other_images=_join([part._other_images for part in parts], "images"),
            _sources=tuple({path for part in parts for path in part._sources}),
            **columns,
        )


def _joined_shapes(parts: list[Any]) -> Any:
    if all(isinstance(part, np.ndarray) and part.shape[1:] == parts[0].shape[1:] for part in parts):
        return np.concatenate(parts)
    return joined([Polygons(part) for part in parts])


def replaced(table: Objects, **attributes: Any) -> Objects:
    """A copy with these attributes, which are not checked."""
    other = copy.copy(table)
    vars(other).update(attributes)
    return other


def check_is_table(value: Any, name: str) -> None:
    if not isinstance(value, Objects):
        raise TypeError(
            f"{name} is a {type(value).__name__}; expected an Objects. npuops.files.read reads "
            "files."
        )


def how_written(table: Objects) -> dict[str, Any]:
    """The keywords with which other functions read its shapes."""
    return {"format": table.format, "degrees": table.degrees, "clockwise": table.clockwise}


def boxes_of(table: Objects, name: str) -> BoxSet:
    return read_boxes(table.shapes, name, table.format, FLAT, table.degrees, table.clockwise)


def has_polygons(table: Objects) -> bool:
    return table.format == "corners" and boxes_of(table, "shapes").format != QUAD


def shown_labels(table: Objects) -> list[Name]:
    """Each row's class by name, where it has one."""
    return [table.names.get(label, label) for label in table.labels.tolist()]


def shown_images(table: Objects, images: Array) -> list[Name]:
    return [table.image_files.get(image, image) for image in images.tolist()]
