# Written by scripts/write-stubs.
from collections.abc import Sequence
from typing import Any, Generic, Literal, NamedTuple, TypeVar, overload

import numpy as np

from npuops._types import *

__all__ = ['arg_max', 'arg_min', 'operators', 'run_node']

_Tensor = TypeVar("_Tensor", bound=TensorLike)

def operators() -> list[type]: ...
def run_node(node: Any, inputs: Sequence[Any], *, opset: int) -> list[Any]: ...
@overload
def arg_max(data: _Tensor, axis: int = 0, keepdims: int = 1, select_last_index: int = 0, *, opset: int = 18) -> _Tensor: ...
@overload
def arg_max(data: ArrayLike, axis: int = 0, keepdims: int = 1, select_last_index: int = 0, *, opset: int = 18) -> Indices: ...
@overload
def arg_min(data: _Tensor, axis: int = 0, keepdims: int = 1, select_last_index: int = 0, *, opset: int = 18) -> _Tensor: ...
@overload
def arg_min(data: ArrayLike, axis: int = 0, keepdims: int = 1, select_last_index: int = 0, *, opset: int = 18) -> Indices: ...
