"""The chart and the verdict of a sweep. A sweep is the plain data that `read_sweep` gives."""

from typing import Any

from qarena.render.charts import Chart, Curve, curves_chart
from qarena.render.history import Point
from qarena.render.verdicts import RunVerdict, by_scores


def sweep_chart(sweep: Any) -> Chart:
    curves = [
        Curve(group.label, colour, [_point(point.x, point) for point in group.curve])
        for colour, group in enumerate(sweep.groups)
    ]
    return curves_chart("Learning curves", f"{sweep.measure}; means over seeds, with 95% bands", curves, sweep.axis)


def sweep_verdict(sweep: Any) -> RunVerdict | None:
    """There is one when at least two groups have finished runs, and more of the measure is better."""
    scores = {group.label: _point(0, group) for group in sweep.groups if group.mean is not None}
    return by_scores(scores, f"final {sweep.measure}") if len(scores) > 1 and sweep.metric == "score" else None


def _point(x: float, estimate: Any) -> Point:
    return Point(x, estimate.mean, None if estimate.low is None else (estimate.low, estimate.high))
