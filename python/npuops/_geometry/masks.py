"""Instance masks, kept as runs of pixels."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from npuops import _core
from npuops._geometry.polygons import Polygons, from_parts, picked_rows
from npuops._inputs.arguments import as_flag
from npuops._inputs.arrays import INT64, as_array, element_code, packed
from npuops._types import Array, ArrayLike, Indices, ShapesLike


def _whole_numbers(value: Any, name: str) -> Indices:
    array = as_array(value, name)
    if array.dtype.kind not in "iuf":
        raise TypeError(f"{name} has dtype {array.dtype}; expected integers.")
    with np.errstate(invalid="ignore"):
        integers = packed(array, INT64)
    if array.dtype.kind != "i" and (integers != array).any():
        raise ValueError(
            f"{name} holds {array[integers != array][0]}; expected whole numbers that fit int64."
        )
    return integers


def _image_sizes(value: Any, count: int) -> Indices:
    """One (h, w) for all, or one for each."""
    sizes = _whole_numbers(value, "image_size")
    if sizes.shape not in ((2,), (count, 2)):
        raise ValueError(f"image_size has shape {sizes.shape}; expected (h, w), or ({count}, 2).")
    return sizes


def _plain_rle(rle: Mapping[str, Any], name: str) -> dict[str, Any]:
    """In the types that the binding reads."""
    if "size" not in rle or "counts" not in rle:
        raise ValueError(f'{name} has the keys {list(rle)}; expected "size" and "counts".')
    size, counts = _whole_numbers(rle["size"], f"the size of {name}"), rle["counts"]
    if size.shape != (2,):
        raise ValueError(f"the size of {name} is {size.tolist()}; expected [h, w].")
    if isinstance(counts, str):
        counts = counts.encode(errors="surrogatepass")
    elif isinstance(counts, (bytes, bytearray)):
        counts = bytes(counts)
    else:
        counts = _whole_numbers(counts, f"the counts of {name}").view(INT64)
        if counts.ndim != 1:
            raise ValueError(
                f"the counts of {name} have shape {counts.shape}; expected text or a flat list."
            )
    return {"size": size.tolist(), "counts": counts}


def _from_arrays(arrays: list[Array]) -> _core.Masks:
    return _core.Masks.from_dense([(x, element_code(x.dtype, "masks")) for x in arrays], "masks")


def _from_rles(rles: list[Any]) -> _core.Masks:
    plain = []
    for row, rle in enumerate(rles):
        if not isinstance(rle, Mapping):
            raise TypeError(
                f"masks[{row}] is a {type(rle).__name__} among RLE dicts; expected one kind. "
                "Make masks of each kind, and join them with Masks.concatenate."
            )
        plain.append(_plain_rle(rle, f"masks[{row}]"))
    runs = _core.Masks.from_rle(plain, "masks")
    assert runs is not None
    return runs


def _from_list(items: list[Any]) -> _core.Masks:
    runs = _core.Masks.from_rle(items, "masks")
    if runs is not None:
        return runs
    if any(isinstance(item, Mapping) for item in items):
        return _from_rles(items)
    arrays = [as_array(item, f"masks[{row}]", True) for row, item in enumerate(items)]
    for row, array in enumerate(arrays):
        if array.ndim != 2:
            raise ValueError(
                f"masks[{row}] has shape {array.shape}; expected (H, W). For one mask, pass "
                "[masks]; for outlines, call Masks.from_polygons."
            )
    return _from_arrays(arrays)


def _read_masks(masks: Any) -> _core.Masks:
    if isinstance(masks, Masks):
        return masks._runs
    if isinstance(masks, Mapping):
        raise TypeError("masks is one dict; expected a list. For one mask, pass [masks].")
    if isinstance(masks, Polygons):
        raise TypeError("masks holds polygons; call Masks.from_polygons, with the image's size.")
    is_array = hasattr(masks, "__array__") or hasattr(masks, "__dlpack__")
    holds_objects = getattr(getattr(masks, "dtype", None), "kind", None) == "O"
    if isinstance(masks, Iterable) and (holds_objects or not is_array):
        return _from_list(list(masks))
    array = as_array(masks, "masks", only_indices=True)
    if array.shape == (0,):
        return _from_arrays([])
    if array.ndim != 3:
        advice = " For one mask, pass [masks]." if array.ndim == 2 else ""
        if array.ndim == 4 and array.shape[1] == 1:
            advice = " Pass masks[:, 0]."
        raise ValueError(f"masks has shape {array.shape}; expected (N, H, W).{advice}")
    return _from_arrays([array])


class Masks:
    """Instance masks, taken wherever shapes are. They are kept as runs, never as all their pixels.

    Pixel (x, y) is the square from (x, y) to (x + 1, y + 1). Masks are compared only with masks.
    Those of different image sizes may share a set, but comparing two of them is a `ValueError`.

    It has a length, and takes slices, masks and index arrays. An integer gives that mask's pixels,
    as an `(H, W)` bool array. It is a copy that never changes, and it can be pickled.

    Parameters
    ----------
    masks : array_like or list
        `(N, H, W)` of any dtype and layout, a list of `(H, W)` arrays, or a list of COCO's RLE
        dicts, compressed or not. A mask holds only 0 and 1, or only 0 and 255.

    Attributes
    ----------
    image_sizes : (N, 2) int64 array
        The `h, w` of each mask's image.

    Raises
    ------
    TypeError
        If an item is no array of numbers and no RLE dict.
    ValueError
        If a mask holds other values, its runs are malformed or do not sum to its size, or a side of
        its image is above 1,048,576. The message names the mask.

    Examples
    --------
    >>> masks = Masks([[[0, 1, 1], [0, 1, 0]], [[1, 1, 0], [0, 0, 0]]])
    >>> len(masks), masks[:1].to_rle()
    (2, [{'size': [2, 3], 'counts': '231'}])
    """

    _runs: _core.Masks

    def __init__(self, masks: "ArrayLike | Iterable[Any]") -> None:
        self._runs = _read_masks(masks)

    @staticmethod
    def from_polygons(shapes: ShapesLike, image_size: ArrayLike, *, holes: bool = False) -> "Masks":
        """Fills polygons with the very pixels that pycocotools does.

        Parameters
        ----------
        shapes : Polygons or iterable
            Whatever `Polygons` takes, such as the `segmentation` lists of COCO's annotations. They
            may leave the image.
        image_size : (h, w) or (N, 2)
            The size of the image, or of each polygon's.
        holes : bool
            By default a polygon's rings are parts, and are united, as in COCO. With `holes=True` a
            ring inside another is a hole, as `to_polygons` writes it. A shapely polygon's holes
            are always kept.

        Returns
        -------
        masks : Masks

        Raises
        ------
        TypeError, ValueError
            For a bad argument, or a coordinate that is not finite or is beyond 1e8.

        Examples
        --------
        >>> Masks.from_polygons([[1, 0, 3, 0, 3, 2, 1, 2]], (2, 4)).to_rle()
        [{'size': [2, 4], 'counts': '242'}]
        """
        polygons = shapes if isinstance(shapes, Polygons) else Polygons(shapes)  # type: ignore[arg-type]
        sizes = _image_sizes(image_size, len(polygons))
        even_odd = as_flag(holes, "holes")
        return wrap_masks(_core.Masks.from_polygons(polygons._outlines, sizes, even_odd, "shapes"))

    @staticmethod
    def concatenate(parts: "Iterable[Masks]") -> "Masks":
        """Joins sets of masks, without copying their runs.

        Parameters
        ----------
        parts : iterable of Masks

        Returns
        -------
        masks : Masks

        Raises
        ------
        TypeError
            If a part is no `Masks`.

        Examples
        --------
        >>> one = Masks([[[0, 1]]])
        >>> len(Masks.concatenate([one, one]))
        2
        """
        sets = list(parts)
        for place, part in enumerate(sets):
            if not isinstance(part, Masks):
                raise TypeError(f"parts[{place}] is a {type(part).__name__}; expected Masks.")
        return wrap_masks(_core.Masks.concatenate([part._runs for part in sets]))

    @cached_property
    def image_sizes(self) -> Indices:
        sizes: Indices = self._runs.image_sizes()
        sizes.flags.writeable = False
        return sizes

    def to_rle(self) -> list[dict[str, Any]]:
        """COCO's compressed RLE, with the very characters that pycocotools writes.

        Returns
        -------
        rles : list of dict
            Each has `size`, a list of `h, w`, and `counts`, a str. They are ready for JSON.

        Examples
        --------
        >>> Masks([[[0, 1], [1, 1]]]).to_rle()
        [{'size': [2, 2], 'counts': '13'}]
        """
        encoded, starts = self._runs.to_rle()
        text = encoded.decode("ascii")
        spans = zip(self.image_sizes.tolist(), pairwise(starts.tolist()), strict=True)
        return [{"size": size, "counts": text[begin:end]} for size, (begin, end) in spans]

    def __len__(self) -> int:
        return len(self._runs)

    def __getitem__(self, rows: Any) -> Any:
        return wrap_masks(self._runs.select(picked_rows(rows, len(self))))

    def __getstate__(self) -> tuple[Indices, Array, Indices]:
        return self.image_sizes, *compressed_text(self)

    def __setstate__(self, state: tuple[Indices, Array, Indices]) -> None:
        sizes, text, starts = state
        nothing, no_rows = np.empty(0, INT64), np.zeros(len(sizes) + 1, INT64)
        polygons = from_parts(np.empty((0, 2)), no_rows[:1], no_rows)
        masks = masks_from_columns(sizes, polygons, text, starts, nothing, no_rows, "masks")
        self._runs = masks._runs

    def __repr__(self) -> str:
        sizes = np.unique(self.image_sizes, axis=0)
        if len(sizes) == 1:
            return f"<Masks: {len(self)} of {sizes[0, 0]} x {sizes[0, 1]} pixels>"
        return f"<Masks: {len(self)} in {len(sizes)} image sizes>"


def wrap_masks(runs: _core.Masks) -> Masks:
    """What the compiled library made, as the public class."""
    masks = Masks.__new__(Masks)
    masks._runs = runs
    return masks


def masks_from_columns(
    image_sizes: Indices,
    polygons: Polygons,
    compressed: Array,
    compressed_starts: Indices,
    runs: Indices,
    run_starts: Indices,
    name: str,
) -> Masks:
    """COCO's segmentations, without a Python object a row.

    Mask k is its compressed text (uint8) if it has any, else its runs if it has any, else the union
    of the rings of `polygons[k]`. Both lists of starts end with their totals.
    """
    return wrap_masks(
        _core.Masks.from_columns(
            packed(image_sizes, INT64),
            polygons._outlines,
            packed(compressed, np.dtype(np.uint8)),
            packed(compressed_starts, INT64),
            packed(runs, INT64),
            packed(run_starts, INT64),
            name,
        )
    )


def compressed_text(masks: Masks) -> tuple[Array, Indices]:
    """All masks' compressed RLE as one uint8 array, and where each starts and the last ends."""
    text, starts = masks._runs.to_rle()
    return np.frombuffer(text, np.uint8), starts
