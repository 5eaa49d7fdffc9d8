"""Labels of any type, as the integers that the kernels compare."""

from typing import Any

import numpy as np

from npuops._inputs.arrays import INT64, as_array, cast, is_floating, packed, working_dtype
from npuops._types import Array

_TEXT_KINDS = "UT"


def as_labels(value: Any, name: str) -> Array:
    """Strings, or exact integers. Whole floats pass too, as a detector's output has them."""
    array = as_array(value, name, only_indices=True)
    if isinstance(value, (list, tuple)) and array.dtype.kind in "fU":
        array = np.array(value, object)  # NumPy would round huge integers, and print a NaN as text
    if array.dtype.kind == "O":
        array = _of_one_type(array, name)
    if array.dtype.kind == "S":
        return np.char.decode(array, "utf-8", "surrogateescape")
    if array.dtype.kind in _TEXT_KINDS:
        return array if array.dtype.kind == "U" else np.array(array.tolist(), str)
    if array.dtype.kind == "O" or not is_floating(array.dtype, name):
        return array
    array = cast(array, working_dtype(array.dtype, name))
    whole = (np.trunc(array) == array) & (np.abs(array) < 2.0**63)
    if not whole.all():
        row = whole.argmin()
        raise ValueError(f"{name}[{row}] is {array.flat[row]}; expected an integer or a string.")
    return array.astype(INT64)


def _of_one_type(array: Array, name: str) -> Array:
    items = array.ravel().tolist()
    if any(isinstance(item, str) for item in items):
        for row, item in enumerate(items):
            if not isinstance(item, str):
                raise ValueError(f"{name}[{row}] is {item!r}; expected a string, as in other rows.")
        return array.astype(str)
    if all(isinstance(item, (int, np.integer)) for item in items):
        return np.array([int(item) for item in items], object).reshape(array.shape)
    try:
        return array.astype(float)
    except TypeError as error:
        raise TypeError(f"{name} must hold integers or strings: {error}") from None


def label_codes(*sets: Array) -> list[Array]:
    """Int64 labels that are equal exactly where the given ones are."""
    non_empty = [labels for labels in sets if len(labels)] or sets
    is_text = [labels.dtype.kind == "U" for labels in non_empty]
    if any(is_text) and not all(is_text):
        raise TypeError("one set of labels has strings and the other integers; expected one kind.")
    # NumPy joins uint64 and a signed dtype as floats; those take the slow way below.
    if all(labels.dtype.kind in "biu" for labels in sets) and np.result_type(*sets).kind != "f":
        return [packed(labels, INT64) for labels in sets]
    codes: dict[Any, int] = {}
    return [
        np.array([codes.setdefault(label, len(codes)) for label in labels.tolist()], INT64)
        for labels in sets
    ]
