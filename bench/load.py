"""The mean time of default threading over that of one thread, with other work on the cores."""

import multiprocessing
import os
import statistics
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial

import numpy as np

import npuops
import report
from reference import workloads
from timing import Call

CORES = len(os.sched_getaffinity(0))
# Processes that call npuops, processes that only spin, and seconds between calls.
LOADS = {
    "Idle": (1, 0, 0),
    "Idle, a call every 20 ms": (1, 0, 0.02),
    "A worker on each core": (CORES, 0, 0),
    "Two workers on each core": (2 * CORES, 0, 0),
    "Half the cores taken": (1, CORES // 2, 0),
    "All cores taken": (1, CORES, 0),
    "All cores taken, a call every 20 ms": (1, CORES, 0.02),
    "All cores taken twice": (1, 2 * CORES, 0),
}


@cache
def calls() -> dict[str, Call]:
    boxes, scores = workloads.detections(50_000)
    x = np.random.default_rng(0).random((2000, 2000), np.float32)
    crowd = workloads.scene(1000, 100)
    return {
        "NMS, 50,000": partial(npuops.nms, boxes, scores, 0.5),
        "IoU, 1000 x 1000": partial(npuops.box_iou, crowd, crowd),
        "var, 2000 x 2000": partial(npuops.var, x, 0),
        "var, 200 x 2000": partial(npuops.var, x[:200], 1),
    }


def mean_seconds(name: str, serial: bool, pause: float) -> float:
    if serial:
        npuops.set_num_threads(1)
    call, times, deadline = calls()[name], [], time.perf_counter() + 0.4
    while (start := time.perf_counter()) < deadline:
        call()
        times.append(time.perf_counter() - start)
        if pause:
            time.sleep(pause)
    return statistics.mean(times)


def spin() -> None:
    while True:
        pass


@contextmanager
def spinning(count: int) -> Iterator[None]:
    processes = [multiprocessing.Process(target=spin, daemon=True) for _ in range(count)]
    for process in processes:
        process.start()
    yield
    for process in processes:
        process.kill()
        process.join()


def ratio(name: str, workers: int, spinners: int, pause: float) -> float:
    times: dict[bool, list[float]] = {False: [], True: []}
    with spinning(spinners):
        for serial in (False, True) * 4:
            with multiprocessing.Pool(workers) as pool:
                times[serial] += pool.starmap(mean_seconds, [(name, serial, pause)] * workers, 1)
    return statistics.mean(times[False]) / statistics.mean(times[True])


if __name__ == "__main__":
    rows = [["Load", *calls()]]
    for load, setting in LOADS.items():
        rows.append([load, *(f"{ratio(name, *setting):.2f}x" for name in calls())])
    report.publish("load", report.table(rows))
