from npuops._arrays import Array
from npuops._boxes import BoxSet
from npuops._detections import Detections

version: str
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
def nms(detections: Detections, measure: int, threshold: float, max_output: int, /) -> Array: ...
def built_targets() -> list[str]: ...
def supported_targets() -> list[str]: ...
def current_target() -> str: ...
def use_target(name: str, /) -> None: ...
def has_openmp() -> bool: ...
def get_num_threads() -> int: ...
def set_num_threads(count: int, /) -> None: ...
