"""Times NMS on scenes that defeat simple spatial indexes, and as the scene grows."""

import contextlib
import signal
import time
from functools import partial

import numpy as np
from numpy.typing import NDArray

import npuops
import report
from reference import workloads
from report import duration
from timing import best


def nms_time(name: str, n: int, **options: object) -> float:
    boxes, scores, labels = workloads.awkward_scene(name, n)
    return best(partial(npuops.nms, boxes, scores, 0.5, labels=labels, **options), 1)


def interrupt_delay(name: str) -> float:
    call = workloads.endless_call(name)
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    start = time.perf_counter()
    signal.setitimer(signal.ITIMER_REAL, 0.43)
    with contextlib.suppress(KeyboardInterrupt):
        call()
    return time.perf_counter() - start - 0.43


def awkward_scenes() -> str:
    modes = ("iou", "iof", "ios")
    rows = [["Scene", *(f'`"{mode}"`' for mode in modes)]]
    for name in workloads.AWKWARD_SCENES:
        rows.append(
            [name.capitalize(), *(duration(nms_time(name, 100_000, mode=m)) for m in modes)]
        )
    return report.table(rows)


def growth() -> str:
    def crowd(n: int) -> tuple[NDArray, NDArray]:
        return workloads.scene(n, 300), np.linspace(0.05, 1, n)

    nms = partial(npuops.nms, iou_threshold=0.5)
    rows = [["Work", "Boxes", "Time", "Ten times the boxes: pairs that overlap", "and time"]]
    for name, function, scene, n in [
        ("`nms`, plain", nms, workloads.detections, 100_000),
        (
            "The same with `max_output=100`",
            partial(nms, max_output=100),
            workloads.detections,
            100_000,
        ),
        ("`nms`, slivers through one point", nms, workloads.slivers, 500),
        ("`soft_nms`, plain", npuops.soft_nms, workloads.detections, 10_000),
        (
            "`soft_nms`, crowded, no threshold",
            partial(npuops.soft_nms, score_threshold=0),
            crowd,
            1000,
        ),
    ]:
        scenes = scene(n), scene(10 * n)
        few, many = (len(npuops.box_pairs(boxes).i) for boxes, _ in scenes)
        short, long = (best(partial(function, *given), 1) for given in scenes)
        rows.append([name, f"{n:,}", duration(short), f"{many / few:.0f}x", f"{long / short:.0f}x"])
    delay = max(map(interrupt_delay, workloads.ENDLESS_CALLS))
    return f"{report.table(rows)}\n\nCtrl-C stops a long call within {delay:.2f} s."


if __name__ == "__main__":
    report.publish("scenes", awkward_scenes())
    report.publish("growth", growth())
