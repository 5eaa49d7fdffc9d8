"""Running one of the C++ library's ONNX nodes on arrays."""

from collections.abc import Sequence
from typing import Any

from npuops import _core
from npuops._inputs.arrays import element_code, native, packed
from npuops._types import Array


def check_attributes(name: str, attributes: dict[str, Any], known: list[str]) -> None:
    for attribute in attributes:
        if attribute not in known:
            expected = ", ".join(map(repr, known))
            raise ValueError(
                f"an attribute of {name} is {attribute!r}; expected one of {expected}."
            )


def run_custom(name: str, attributes: dict[str, Any], inputs: Sequence[Array]) -> list[Array]:
    """The outputs of the node `domain::type`."""
    number, _, _, known = _core.NODES[name]
    check_attributes(name, attributes, known)
    arrays = [packed(array, native(array.dtype)) for array in inputs]
    return _core.run_node(
        number, attributes, arrays, [element_code(x.dtype, "an input") for x in arrays]
    )
