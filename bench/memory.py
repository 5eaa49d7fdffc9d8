"""Measures the memory that calls take beyond their input. Linux only; writes a 4 GB file."""

import ctypes
import re
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

import npuops
import report
from reference import workloads
from reference.hard_pairs import corners
from timing import Call


def status_bytes(field: str) -> int:
    return 1024 * int(re.findall(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[0])


def extra_bytes(call: Call) -> int:
    """How far the call raises the peak of resident memory."""
    ctypes.CDLL(None).malloc_trim(0)  # or the call could hide in memory that was freed earlier
    Path("/proc/self/clear_refs").write_text("5")
    before = status_bytes("VmRSS")
    result = call()  # noqa: F841 - the result counts too
    return status_bytes("VmHWM") - before


def reductions() -> Iterator[tuple[str, str]]:
    with tempfile.NamedTemporaryFile() as file:
        x = np.memmap(file, np.float32, "w+", shape=(32_768, 32_768))
        x[:] = np.random.default_rng(0).random(x.shape[1])  # leaves the whole file resident
        most = max(
            extra_bytes(partial(function, view, axis))
            for view in (x, x.T, x[::-1, ::2])
            for function in (npuops.argmax, npuops.var)
            for axis in (None, 0, 1)
        )
    work = f"`argmax` and `var` on a mapped file of {x.nbytes / 1e9:.1f} GB"
    yield f"{work}: plain, transposed or stepped, on any axis", f"{most / 1e6:.1f} MB at most"


def boxes() -> Iterator[tuple[str, str]]:
    a = workloads.scene(20_000, 3000)
    extra = extra_bytes(partial(npuops.box_iou, a, a)) - 4 * len(a) ** 2
    yield "`box_iou`, 20,000 x 20,000", f"the output, and {extra / 1e6:.1f} MB"

    a, b = (workloads.scene(1_000_000, 46_000, seed) for seed in (0, 1))
    extra, found = extra_bytes(partial(npuops.box_pairs, a, b)), len(npuops.box_pairs(a, b).i)
    work = f"`box_pairs`, a million boxes a side, {found / 1e6:.1f} million pairs"
    yield work, f"{extra / 1e6:.0f} MB with the output"

    a, scores = workloads.detections(10_000_000)
    for name, shapes in {"rectangles": a, "quadrilaterals": corners(a).copy()}.items():
        extra = extra_bytes(partial(npuops.nms, shapes, scores, 0.5))
        yield f"`nms`, ten million {name}", f"{extra / len(a):.0f} bytes a box"


if __name__ == "__main__":
    heading = "Call", "Memory beyond the input"
    report.publish("memory", report.table([heading, *reductions(), *boxes()]))
