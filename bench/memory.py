"""Measures the memory that calls take beyond their input. Linux only; writes a 4 GB file."""

import ctypes
import re
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import npuops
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


def report_reductions() -> None:
    with tempfile.NamedTemporaryFile() as file:
        x = np.memmap(file, np.float32, "w+", shape=(32_768, 32_768))
        x[:] = np.random.default_rng(0).random(x.shape[1])  # leaves the whole file resident
        for layout, view in {"plain": x, "transposed": x.T, "stepped": x[::-1, ::2]}.items():
            calls = [
                partial(f, view, axis) for f in (npuops.argmax, npuops.var) for axis in (None, 0, 1)
            ]
            most = max(map(extra_bytes, calls))
            print(f"argmax and var, {x.nbytes / 1e9:.1f} GB file, {layout}: {most / 1e6:.1f} MB")


def report_boxes() -> None:
    a = workloads.scene(20_000, 3000)
    extra = extra_bytes(partial(npuops.box_iou, a, a)) - 4 * len(a) ** 2
    print(f"box_iou, 20,000 x 20,000: {extra / 1e6:.1f} MB beyond the output")

    a, b = (workloads.scene(1_000_000, 46_000, seed) for seed in (0, 1))
    extra, found = extra_bytes(partial(npuops.box_pairs, a, b)), len(npuops.box_pairs(a, b).i)
    print(f"box_pairs, 1,000,000 a side, {found:,} pairs: {extra / 1e6:.0f} MB with the output")

    boxes, scores = workloads.detections(10_000_000)
    for name, shapes in {"rectangles": boxes, "quadrilaterals": corners(boxes).copy()}.items():
        extra = extra_bytes(partial(npuops.nms, shapes, scores, 0.5))
        print(f"nms, 10,000,000 {name}: {extra / len(boxes):.0f} bytes a box")


if __name__ == "__main__":
    report_reductions()
    report_boxes()
