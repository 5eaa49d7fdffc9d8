"""Looks for shapes, layouts and dtypes on which argmax or var is slower than NumPy.

python bench/corners.py             # rewrites its tables in docs/performance.md
python bench/corners.py WORD ...    # only prints the cases whose names hold every word
"""

import itertools
import statistics
import sys
import time
import warnings
from collections.abc import Iterator
from functools import partial

import numpy as np
from numpy.typing import NDArray

import npuops
import report
from timing import Call, best, once

SHAPES = [
    *[(100,), (1001,), (10_007,), (100_003,), (3_000_001,)],
    *[(10, 10), (33, 31), (317, 313), (1500, 1501)],
    *[(50_001, n) for n in (2, 3, 7, 17, 70)],
    *[(n, 50_001) for n in (2, 7, 70)],
    *[(4, 5, 5), (61, 63, 65), (20_001, 3, 3), (3, 20_001, 3), (11, 12, 13, 14)],
]
DTYPES = ["bool", "uint8", "int16", "int32", "int64", "float16", "float32", "float64"]


def layouts(shape: tuple[int, ...], dtype: str) -> Iterator[tuple[str, NDArray]]:
    rng = np.random.default_rng(0)

    def values(*extents: int) -> NDArray:
        if dtype == "bool":
            return rng.random(extents) < 0.01
        return rng.uniform(0, 200, extents).astype(dtype)

    x = values(*shape)
    yield "plain", x
    yield "sorted", np.sort(x, axis=None).reshape(shape)
    yield "reversed", x[..., ::-1]
    yield "stepped", values(*shape[:-1], 2 * shape[-1])[..., ::2]
    if x.ndim > 1:
        yield "transposed", x.T
        yield "cropped", values(*(n + 1 for n in shape))[(slice(1, None),) * x.ndim]


def cases() -> Iterator[tuple[str, Call, Call]]:
    for shape, dtype in itertools.product(SHAPES, DTYPES):
        for layout, x in layouts(shape, dtype):
            axes = [None, *range(x.ndim)] if x.ndim > 1 else [None]
            for name, axis in itertools.product(["argmax", "var"], axes):
                calls = (partial(getattr(module, name), x, axis) for module in (npuops, np))
                yield f"{name} {dtype} {layout} {x.shape} axis={axis}", *calls


def time_against_numpy(ours: Call, theirs: Call) -> tuple[float, float]:
    """A case that looks close is timed again, for longer."""
    for seconds in (0.002, 0.03):
        times = best(ours, seconds, 0), best(theirs, seconds, 0)
        if times[0] < 0.9 * times[1]:
            break
    return times


def sweep(words: list[str]) -> str:
    """Prints the cases that lose, or the closest ones, and returns a summary."""
    chosen = (case for case in cases() if all(word in case[0] for word in words))
    timed = [(name, *time_against_numpy(*calls)) for name, *calls in chosen]
    table = [["Function", "Cases", "Median speed", "Cases slower than NumPy", "Worst speed"]]
    for function in ("argmax", "var"):
        rows = sorted((b / a, name, a, b) for name, a, b in timed if name.startswith(function))
        if not rows:
            continue
        slower = sum(row[0] < 1 for row in rows)
        median = statistics.median(row[0] for row in rows)
        for speed, name, ours, theirs in rows[: max(slower, 3)]:
            print(f"{speed:5.2f}x  {name:58} {1e6 * ours:9.2f} us, NumPy {1e6 * theirs:9.2f} us")
        table.append(
            [f"`{function}`", f"{len(rows):,}", f"{median:.1f}x", f"{slower}", f"{rows[0][0]:.2f}x"]
        )
    return report.table(table)


def cold_calls() -> str:
    threads = npuops.get_num_threads()
    table = [["Floats", "1 thread", f"{threads} threads"]]
    for size in (30_000, 300_000, 3_000_000, 30_000_000):
        call = partial(npuops.argmax, np.ones(size, np.float32))
        times: list[tuple[int, list[float]]] = [(1, []), (threads, [])]
        for _, (count, seconds) in itertools.product(range(31), times):
            npuops.set_num_threads(count)
            time.sleep(0.05)
            seconds.append(once(call))
        table.append([f"{size:,}", *(report.duration(statistics.median(t)) for _, t in times)])
    return report.table(table)


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # NumPy's float16 variance overflows
    if sys.argv[1:]:
        print(sweep(sys.argv[1:]))
    else:
        report.publish("layouts", sweep([]))
        report.publish("cold", cold_calls())
