"""Times npuops beside whichever peers are installed, and checks that their answers agree.

python bench/compare.py             # rewrites the table and chart of docs/performance.md
python bench/compare.py WORD ...    # only prints the rows whose names hold every word
"""

import sys
import warnings
from dataclasses import dataclass

import numpy as np

import npuops
import report
from cases import Case, all_cases
from npuops import _core
from timing import best

PACKAGES = [
    "numpy",
    "torch",
    "torchvision",
    "onnxruntime",
    "opencv-python-headless",
    "powerboxes",
    "shapely",
    "numbagg",
    "bottleneck",
]
TARGETS = npuops.info()["supported"][::-1][:2]  # the widest two


@dataclass
class Result:
    name: str
    ours: list[float]  # seconds on each of TARGETS
    peers: dict[str, float]
    disagreeing: list[str]
    bytes_read: int

    @property
    def fastest_peer(self) -> str:
        return min(self.peers, key=self.peers.__getitem__)

    def speedups(self) -> list[float]:
        return [self.peers[self.fastest_peer] / seconds for seconds in self.ours]

    def cells(self) -> list[str]:
        rate = f"{self.bytes_read / self.ours[0] / 1e9:.0f}" if self.bytes_read > 1e6 else ""
        ours = [
            f"{duration(seconds)}, "
            + (f"{speedup:.1f}x" if speedup >= 1 else f"**{speedup:.2f}x**")
            for seconds, speedup in zip(self.ours, self.speedups(), strict=True)
        ]
        peer = f"{self.fastest_peer} {duration(self.peers[self.fastest_peer])}"
        return [self.name, peer, *ours, rate, ", ".join(self.disagreeing)]


def duration(seconds: float) -> str:
    unit, name = (1, "s") if seconds >= 1 else (1e-3, "ms") if seconds >= 1e-3 else (1e-6, "µs")
    return f"{seconds / unit:.3g} {name}"


def measure(name: str, case: Case) -> Result:
    result = Result(name, [], {}, [], case.bytes_read)
    for target in TARGETS:
        _core.use_target(target)
        result.ours.append(best(case.ours, 0.5))
    answer = case.ours()
    for peer, prepare in case.peers.items():
        try:
            call = prepare()
        except ImportError:
            continue
        if not case.agree(answer, case.decode.get(peer, np.asarray)(call())):
            result.disagreeing.append(peer)
        result.peers[peer] = best(call, 0.5)
    return result


def draw(results: list[Result]) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 0.27 * len(results) + 1), layout="constrained")
    axes = figure.subplots()
    rows, speedups = np.arange(len(results)), np.array([result.speedups() for result in results])
    bars = axes.barh(
        rows, speedups[:, 0] - 1, left=1, height=0.7, color="#3b7dd8", label=TARGETS[0]
    )
    if len(TARGETS) > 1:
        axes.plot(
            speedups[:, 1], rows, "|", color="#f29d38", markersize=10, mew=3, label=TARGETS[1]
        )
    for bar, result, most in zip(bars, results, speedups.max(axis=1), strict=True):
        text = f"{result.speedups()[0]:.1f}x {result.fastest_peer}"
        axes.text(1.08 * max(most, 1), bar.get_center()[1], text, va="center", fontsize=8)
    axes.set_yticks(rows, [result.name for result in results], fontsize=8)
    axes.set(
        xscale="log", xlim=(min(speedups.min() * 0.8, 1), 5 * speedups.max()), ylim=(len(rows), -1)
    )
    axes.set_xlabel("npuops' speed over that of the fastest peer")
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="lower right")
    figure.savefig(report.DOCS / "performance.png", dpi=110)


def main(words: list[str]) -> None:
    warnings.simplefilter("ignore")  # NumPy's float16 variance overflows
    results = []
    for name, build in all_cases():
        if all(word in name for word in words) and (result := measure(name, build())).peers:
            print(*result.cells(), sep="  ", flush=True)
            results.append(result)
    if not words:
        heading = ["Work", "Fastest peer", *TARGETS, "GB/s", "Answer differs"]
        table = report.table([heading, *(result.cells() for result in results)])
        report.publish("performance.md", f"{report.setup(PACKAGES)}\n\n{table}")
        draw(results)


if __name__ == "__main__":
    main(sys.argv[1:])
