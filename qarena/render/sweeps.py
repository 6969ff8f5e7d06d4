"""The chart and the verdict of a sweep. A sweep is the plain data that `read_sweep` gives."""

from typing import Any

from qarena.render.charts import Chart, Curve, curves_chart
from qarena.render.history import Point
from qarena.render.scales import scale_of
from qarena.render.verdicts import RunVerdict, by_scores


def sweep_chart(sweep: Any) -> Chart:
    curves = [
        Curve(group.label, colour, [_point(sweep, point.x, point) for point in group.curve])
        for colour, group in enumerate(sweep.groups)
    ]
    note = f"{scale_of(sweep.measure).name(sweep.measure)}; means over seeds, with 95% bands"
    return curves_chart("Learning curves", note, curves, sweep.axis)


def sweep_verdict(sweep: Any) -> RunVerdict | None:
    """There is one when at least two groups have finished runs, and more of the measure is better."""
    scores = {group.label: _point(sweep, 0, group) for group in sweep.groups if group.mean is not None}
    return by_scores(scores, sweep.measure) if len(scores) > 1 and sweep.metric == "score" else None


def _point(sweep: Any, x: float, estimate: Any) -> Point:
    interval = None if estimate.low is None else (estimate.low, estimate.high)
    return Point(x, estimate.mean, interval, scale_of(sweep.measure))
