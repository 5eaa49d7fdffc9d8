from collections.abc import Sequence
from typing import Any, overload

from npuops._detection.decode import Decoding
from npuops._detection.suppression import Suppression
from npuops._evaluation.evaluate import ObjectSet
from npuops._geometry.boxes import BoxSet
from npuops._types import Array

version: str

# Reductions
DTYPES: dict[str, int]
SUMMARY_BYTES: int

def plain_iou(a: Any, b: Any, formats: dict[int, int], /) -> Array | None: ...
def plain_nms(
    boxes: Any, scores: Any, threshold: Any, labels: Any, formats: dict[int, int], /
) -> Array | None: ...
def plain_search(x: Any, axis: Any, largest: bool, /) -> Array | None: ...
def plain_topk(x: Any, k: Any, axis: Any, largest: Any, /) -> tuple[Array, Array] | None: ...
def plain_variance(x: Any, axis: Any, root: bool, /) -> Array | None: ...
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
def topk(
    x: Array, dtype: int, k: int, axis: int, largest: bool, indices: Array, values: Array, /
) -> None: ...
def variance(
    x: Array,
    dtype: int,
    axes: int,
    correction: float,
    root: bool,
    variances: Array,
    means: Array | None,
    /,
) -> None: ...
def summarize(x: Array, dtype: int, axes: int, out: Array, /) -> None: ...
def join_summaries(parts: Array, wholes: Array, /) -> None: ...
def summary_variance(
    summaries: Array, correction: float, root: bool, variances: Array, means: Array, /
) -> None: ...

# Geometry
FORMATS: dict[str, int]
ROW_FORMATS: dict[str, int]  # those that a user may name
COLUMNS: list[int]
MODES: dict[str, int]
INTERSECTION: int
BAD_ROWS: dict[str, int]
NEGATIVE_SIDES: dict[str, int]
CONVENTIONS: dict[str, int]
LOSSES: dict[str, int]
MAX_BOXES: int
MAX_CORNERS: int

class Outlines:
    @overload
    def __init__(self, points: Array, ring_starts: Array, polygon_starts: Array, /) -> None: ...
    @overload
    def __init__(self, points: Array, count: int, corners: int, /) -> None: ...

class Masks:
    @staticmethod
    def from_dense(arrays: list[tuple[Array, int]], name: str, /) -> Masks: ...
    @staticmethod
    def from_rle(rles: list[Any], name: str, /) -> Masks | None: ...
    @staticmethod
    def from_polygons(outlines: Outlines, sizes: Array, even_odd: bool, name: str, /) -> Masks: ...
    @staticmethod
    def from_columns(
        sizes: Array,
        outlines: Outlines,
        text: Array,
        text_starts: Array,
        counts: Array,
        count_starts: Array,
        name: str,
        /,
    ) -> Masks: ...
    @staticmethod
    def concatenate(parts: list[Masks], /) -> Masks: ...
    def select(self, rows: Array, /) -> Masks: ...
    def __len__(self) -> int: ...
    def image_sizes(self) -> Array: ...
    def to_rle(self) -> tuple[bytes, Array]: ...

def overlap(a: BoxSet, b: BoxSet, mode: int, aligned: bool, out: Array | None, /) -> Array: ...
def overlap_gradients(
    a: BoxSet,
    b: BoxSet,
    mode: int,
    aligned: bool,
    weights: Array,
    by_a: Array | None,
    by_b: Array | None,
    /,
) -> None: ...
def box_loss(
    a: BoxSet, b: BoxSet, kind: int, by_a: Array | None, by_b: Array | None, /
) -> Array: ...
def overlap_shape(a: Sequence[int], b: Sequence[int], aligned: bool, /) -> list[int]: ...
def validate(boxes: BoxSet, /) -> None: ...
def to_sizes(shapes: BoxSet, out: Array, /) -> None: ...
def to_bounds(shapes: BoxSet, out: Array, /) -> None: ...
def to_cuboids(corners: BoxSet, out: Array, /) -> None: ...
def contains(shapes: BoxSet, points: Array, /) -> Array: ...
def to_corners(boxes: BoxSet, out: Array, /) -> None: ...
def to_rectangles(corners: BoxSet, out: Array, /) -> None: ...
def normalize(rectangles: BoxSet, out: Array, convention: int, /) -> None: ...

# Index
def locate_points(points: Array, shapes: BoxSet, /) -> Array: ...
def pairs(
    a: BoxSet,
    labels_a: Array | None,
    b: BoxSet | None,
    labels_b: Array | None,
    threshold: float,
    mode: int,
    /,
) -> tuple[Array, Array, Array]: ...

# Detection
LAYOUTS: dict[str, int]
MERGE_METHODS: dict[str, int]

def nms(call: Suppression, /) -> Array: ...
def nms_groups(call: Suppression, owners: Array, /) -> Array: ...
def merge_boxes(
    call: Suppression, method: int, sources: int | None, /
) -> tuple[Array, Array, Array, Array]: ...
def soft_nms(call: Suppression, linear: bool, sigma: float, /) -> tuple[Array, Array]: ...
def decode(
    head: Array, dtype: int, call: Decoding, rotated: bool, /
) -> list[tuple[Array, Array, Array]]: ...

# Evaluation
PROTOCOLS: dict[str, int]
FALSE: int
IGNORED: int

class Rules:
    has_cap: bool
    digits: int

def rules_of(protocol: int, /) -> Rules: ...
def evaluate(
    found: ObjectSet,
    scores: Array,
    truth: ObjectSet,
    ignored: Array,
    classes: int,
    protocol: int,
    thresholds: Sequence[float],
    max_detections: int | None,
    in_pixels: bool,
    /,
) -> tuple[Array, Array, Array, Array, list[tuple[str, float]], float]: ...

# Nodes: each has its number, its least and most inputs, and its attributes
NODES: dict[str, tuple[int, int, int, list[str]]]
OPSET: int

def run_node(
    number: int, attributes: dict[str, Any], inputs: list[Array], dtypes: list[int], /
) -> list[Array]: ...

# Runtime
def built_targets() -> list[str]: ...
def supported_targets() -> list[str]: ...
def current_target() -> str: ...
def use_target(name: str, /) -> None: ...
def has_openmp() -> bool: ...
def get_num_threads() -> int: ...
def set_num_threads(count: int, /) -> None: ...
def keep_calls_serial(serial: bool, /) -> None: ...
def quota_cores(root: str, /) -> int: ...
