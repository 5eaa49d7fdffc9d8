"""Running one of the C++ library's ONNX nodes on arrays."""

from collections.abc import Sequence
from typing import Any

from npuops import _core
from npuops._inputs.arguments import as_choice
from npuops._inputs.arrays import element_code, native, packed
from npuops._types import Array


def run_custom(name: str, attributes: dict[str, Any], inputs: Sequence[Array]) -> list[Array]:
    """The outputs of the node `domain::type`."""
    number, _, _, known = _core.NODES[name]
    for attribute in attributes:
        as_choice(attribute, f"an attribute of {name}", dict.fromkeys(known))
    arrays = [packed(array, native(array.dtype)) for array in inputs]
    return _core.run_node(
        number, attributes, arrays, [element_code(x.dtype, "an input") for x in arrays]
    )
