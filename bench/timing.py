"""How the benchmarks time a call."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

Call = Callable[[], Any]


@dataclass
class Translated:
    """A call whose answer is compared in another form. The translation is not timed."""

    call: Call
    translate: Callable[[Any], Any]


def once(call: Call) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def best(call: Call, seconds: float = 0.3, settle: float = 0.05, is_warm: bool = False) -> float:
    """The shortest of repeated calls, in seconds, allocation included.

    The first call may compile, so it does not count, unless the caller has made one: `is_warm`.
    """
    time.sleep(settle)  # lets the last contender's threads stop spinning
    if not is_warm:
        call()
    times, deadline = [], time.perf_counter() + seconds
    while not times or time.perf_counter() < deadline:
        times.append(once(call))
    return min(times)
