from typing import TypeAlias

from npuops._detection.detections import Detections
from npuops._geometry.boxes import BoxSet
from npuops._inputs.arrays import Array, DType

_Criterion: TypeAlias = tuple[int, float]  # measure, threshold

version: str
DTYPES: dict[str, int]
FORMATS: dict[str, int]
MEASURES: dict[str, int]
CONVENTIONS: dict[str, int]
MAX_BOXES: int
MAX_THREADS: int

def arg_extremum(
    x: Array,
    dtype: int,
    axes: int,
    largest: bool,
    last: bool,
    indices: Array | None,
    values: Array | None,
    /,
) -> Array: ...
def variance(
    x: Array,
    dtype: int,
    axes: int,
    correction: float,
    root: bool,
    spreads: Array,
    means: Array | None,
    mean_rests: Array | None,
    /,
) -> None: ...
def overlap_matrices(
    a: BoxSet,
    b: BoxSet,
    batches_a: Array | None,
    batches_b: Array | None,
    measure: int,
    out: Array,
    /,
) -> None: ...
def overlap_aligned(
    a: BoxSet, b: BoxSet, rows_a: Array | None, rows_b: Array | None, measure: int, out: Array, /
) -> None: ...
def overlap_gradients(
    a: BoxSet, b: BoxSet, rows_a: Array, rows_b: Array, measure: int, /
) -> tuple[Array, Array]: ...
def validate(boxes: BoxSet, /) -> None: ...
def to_corners(rectangles: BoxSet, out: Array, /) -> None: ...
def to_rectangles(corners: BoxSet, out: Array, /) -> None: ...
def normalize(rectangles: BoxSet, convention: int, out: Array, /) -> None: ...
def pairs(
    a: BoxSet,
    labels_a: Array | None,
    b: BoxSet | None,
    labels_b: Array | None,
    criterion: _Criterion,
    dtype: DType,
    /,
) -> tuple[Array, Array, Array]: ...
def nms(detections: Detections, criterion: _Criterion, limit: int, /) -> Array: ...
def nms_groups(
    detections: Detections, criterion: _Criterion, limit: int, owners: Array, /
) -> Array: ...
def merge_boxes(
    detections: Detections, criterion: _Criterion, limit: int, /
) -> tuple[Array, Array]: ...
def soft_nms(
    detections: Detections,
    criterion: _Criterion,
    limit: int,
    linear: bool,
    sigma: float,
    least_score: float,
    /,
) -> tuple[Array, Array]: ...
def decode_obb(
    head: Array,
    dtype: int,
    score_threshold: float,
    iou_threshold: float,
    limit: int,
    agnostic: bool,
    degrees: bool,
    clockwise: bool,
    /,
) -> list[tuple[Array, Array, Array]]: ...
def columns_of(format: int, /) -> int: ...
def built_targets() -> list[str]: ...
def supported_targets() -> list[str]: ...
def current_target() -> str: ...
def use_target(name: str, /) -> None: ...
def has_openmp() -> bool: ...
def get_num_threads() -> int: ...
def set_num_threads(count: int, /) -> None: ...
def keep_calls_serial(serial: bool, /) -> None: ...
def quota_cores(root: str, /) -> int: ...
