"""Times NMS on scenes that defeat simple spatial indexes, and as the scene grows."""

import contextlib
import signal
import time
from functools import partial

import npuops
from reference import workloads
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


def main() -> None:
    plain = nms_time("plain", 100_000)
    print(f"plain, 100,000 boxes: {1000 * plain:.1f} ms. Other scenes, as multiples of that:")
    print(f"{'':24}   iou   iof   ios")
    for name in workloads.AWKWARD_SCENES:
        times = [nms_time(name, 100_000, mode=mode) for mode in ("iou", "iof", "ios")]
        print(f"{name:24}", *(f"{time / plain:5.2f}" for time in times))
    million = nms_time("plain", 1_000_000)
    print(f"1,000,000 boxes: {1000 * million:.0f} ms, {million / plain:.1f}x the time of 100,000")
    limited = nms_time("plain", 1_000_000, max_output=100)
    print(f"the same with max_output=100: {1000 * limited:.1f} ms")
    soft = best(partial(npuops.soft_nms, *workloads.detections(100_000)), 1)
    print(f"soft_nms, 100,000 boxes: {1000 * soft:.0f} ms, {soft / plain:.1f}x the time of nms")
    for n in (2000, 20_000):
        seconds = best(partial(npuops.nms, *workloads.slivers(n), 0.5))
        print(f"{n:,} slivers through one point: {1000 * seconds:.0f} ms")
    print(f"Ctrl-C takes at most {max(map(interrupt_delay, workloads.ENDLESS_CALLS)):.2f} s")


if __name__ == "__main__":
    main()
