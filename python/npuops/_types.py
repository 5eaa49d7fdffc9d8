"""The types of arguments and results.

Functions are annotated for arrays. `scripts/write-stubs` adds the overloads for tensors.
"""

from collections.abc import Iterable, Sequence
from typing import Any, Literal, Protocol, TypeAlias

import numpy as np
import numpy.typing
from numpy.typing import NDArray


class DLPackProducer(Protocol):
    def __dlpack_device__(self) -> tuple[Any, int]: ...


class TensorLike(Protocol):
    """A torch.Tensor, recognised without importing torch."""

    def is_floating_point(self) -> bool: ...


Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.floating[Any]]
Indices: TypeAlias = NDArray[np.int64]
Indices32: TypeAlias = NDArray[np.int32]
Mask: TypeAlias = NDArray[np.bool_]

ArrayLike: TypeAlias = numpy.typing.ArrayLike | DLPackProducer | Sequence[Any]
ShapesLike: TypeAlias = ArrayLike | Iterable[Any]  # Polygons and Masks, too
Format: TypeAlias = Literal["xyxy", "xywh", "cxcywh", "cxcywhr", "corners", "3d", "bev"] | None
Formats: TypeAlias = Format | tuple[Format, Format]
Destination: TypeAlias = Array | TensorLike
Axes: TypeAlias = int | Sequence[int] | None
DType: TypeAlias = np.dtype[Any]
Shape: TypeAlias = tuple[int, ...]
Mode: TypeAlias = Literal["iou", "iof", "ios"]
