"""The report's precision-recall curves. Each is drawn in a square of side 100, with y downwards."""

import numpy as np

from npuops._cli.report.markup import Html, element
from npuops._evaluation.per_class import Curve, interpolated_precision
from npuops._evaluation.report import Evaluation, curves_threshold
from npuops._table.names import Name

_STEPS = 100
_WITH_AXES = "-24 -5 130 128"  # the square, and room for the ticks and titles


def shared_axes() -> Html:
    """Once in a page, since it may have thousands of curves."""
    grid = "".join(f"M{place} 0V100M0 {place}H100" for place in (25, 50, 75, 100))
    parts = [element("path", d=f"M0 0H100{grid}", kind="grid")]
    parts.append(element("path", d="M0 0V100H100", kind="axis"))
    for value in (0, 0.5, 1):
        parts.append(element("text", f"{value:g}", x=100 * value, y=109))
        parts.append(element("text", f"{value:g}", x=-3, y=102 - 100 * value, kind="left"))
    parts.append(element("text", "recall", x=50, y=119))
    parts.append(element("text", "precision", transform="translate(-17 50) rotate(-90)"))
    return element("svg", element("defs", element("g", *parts, id="axes")), width=0, height=0)


def _steps(curve: Curve) -> str:
    recalls = np.arange(1, _STEPS + 1) / _STEPS
    reached = np.searchsorted(curve.recall, recalls - 1e-9)
    heights = np.rint(100 * (1 - interpolated_precision(curve)[reached])).astype(int)
    ends = np.flatnonzero(np.diff(heights, append=-1))
    return "".join(f"V{heights[k]}H{100 * recalls[k]:.0f}" for k in ends)


def _chart(result: Evaluation, label: Name) -> Html:
    best = result.per_class[label]
    parts = [
        element("use", href="#axes"),
        element("path", d=f"M0 100{_steps(result.curves[label])}V100Z"),
    ]
    if best.f1 > 0:
        x, y = round(100 * best.recall), round(100 * (1 - best.precision))
        parts.append(element("circle", cx=x, cy=y, r=2.5))
    caption = element("figcaption", element("b", result.name_of(label)), f" AP {best.ap:.3f}")
    return element("figure", caption, element("svg", *parts, viewBox=_WITH_AXES))


def curve_charts(result: Evaluation) -> list[Html]:
    charts = [_chart(result, label) for label in sorted(result.ap, key=result.ap.__getitem__)]
    return [
        element("h3", "Precision and recall"),
        element("p", f"At {curves_threshold(result)}, worst class first. A dot marks the best F1."),
        element("div", *charts, kind="curves scroll"),
    ]
