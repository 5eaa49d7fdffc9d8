"""Reading scalar arguments."""

import math
import operator
from collections.abc import Mapping
from typing import Any, TypeVar

import numpy as np
from numpy.exceptions import AxisError

T = TypeVar("T")


_INT64_LIMIT = 2**63 - 1


def as_integer(value: Any, name: str, low: float = -math.inf, high: float = math.inf) -> int:
    """Saturates at int64. Ranges are for arguments that the C++ library never sees."""
    if type(value) is int and low <= value <= high and abs(value) <= _INT64_LIMIT:
        return value
    try:
        number = operator.index(value)
    except TypeError:
        number = None
    if number is None or isinstance(value, bool):
        raise TypeError(f"{name} is {value!r}; expected an integer.")
    if not low <= number <= high:
        bounds = f"{low} or more" if high == math.inf else f"{low} to {high}"
        raise ValueError(f"{name} is {number}; expected {bounds}.")
    return max(-_INT64_LIMIT, min(number, _INT64_LIMIT))


def as_number(value: Any, name: str) -> float:
    if type(value) is float and not math.isnan(value):
        return value
    try:
        number = None if isinstance(value, (str, bytes, np.complexfloating)) else float(value)
    except (TypeError, ValueError, OverflowError):
        number = None
    if number is None:
        raise TypeError(f"{name} is {value!r}; expected a number.")
    if math.isnan(number):
        raise ValueError(f"{name} is nan; expected a number.")
    return number


def as_choice(value: Any, name: str, choices: Mapping[Any, T]) -> T:
    try:
        return choices[value]
    except (KeyError, TypeError):
        expected = ", ".join(map(repr, choices))
        raise ValueError(f"{name} is {value!r}; expected one of {expected}.") from None


def as_flag(value: Any, name: str) -> bool:
    if value is False or value is True:
        return value
    return as_choice(value, name, {False: False, True: True})


def as_axis(axis: Any, ndim: int, name: str = "axis") -> int:
    """The axis, counted from the front."""
    number = axis if type(axis) is int else as_integer(axis, name)
    if not -ndim <= number < ndim:
        raise AxisError(number, ndim, None if name == "axis" else name)
    return number % ndim


def as_axis_set(axis: Any, ndim: int, name: str = "axis") -> int:
    """Bit k is set if axis k is chosen. `axis` is an integer, a tuple, or None for all."""
    if axis is None:
        return (1 << ndim) - 1
    if not isinstance(axis, (tuple, list)):
        return 1 << as_axis(axis, ndim, name)
    bits = {1 << as_axis(one, ndim, name) for one in axis}
    if len(bits) < len(axis):
        raise ValueError(f"{name} is {axis!r}, which has a duplicate; expected each axis once.")
    return sum(bits)


def axes_in(axis_set: int, ndim: int) -> tuple[int, ...]:
    """The axes whose bits are set."""
    return tuple(k for k in range(ndim) if axis_set & (1 << k))
