"""Draws charts as inline SVG with Pygal. Colours and type come from the page's styles."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol
from xml.etree.ElementTree import tostring

import pygal
from markupsafe import Markup
from pygal.etree import etree
from pygal.style import Style

from qarena.render.history import Axis, Point
from qarena.render.numbers import short

COLOURS = 8
"""The number of curve colours that the stylesheet defines."""
_MOST_MARKED_POINTS = 24
_MOST_RATINGS = 12

etree.to_etree()  # Otherwise Pygal builds another kind of tree wherever lxml is installed.


class PlayerRating(Protocol):
    name: str
    checkpoint: int | None
    rating: float
    low: float
    high: float


@dataclass(frozen=True)
class Curve:
    name: str
    colour: int
    points: Sequence[Point]


def curves_svg(title: str, curves: Sequence[Curve], axis: Axis, *, from_zero: bool = False) -> Markup:
    """Draws curves with their intervals as bands. The result is empty if there are no points."""
    points = [point for curve in curves for point in curve.points]
    if not points:
        return Markup()
    end = max(point.x for point in points) or 1
    size, unit = _unit(axis, end)
    heights = [height for point in points for height in point.interval or [point.y]]
    low, high = 0 if from_zero else min(heights), max(heights)
    span = (low, max(high, low + (abs(low) / 20 or 1)))  # A flat curve needs a range too.
    chart = _chart(x_title=unit, xrange=(0, end / size), range=span)
    chart.x_labels, chart.y_labels = _ticks(0, end / size), _ticks(*span)
    classes = []
    for curve in curves:
        if banded := [(point.x / size, point.interval) for point in curve.points if point.interval]:
            outline = [(x, ends[0]) for x, ends in banded] + [(x, ends[1]) for x, ends in reversed(banded)]
            chart.add("", outline, show_dots=False)
            classes.append(f"{'qa-band' if len(banded) > 1 else 'qa-interval'} qa-colour-{curve.colour % COLOURS}")
    for curve in curves:
        values = [
            {
                "value": (point.x / size, point.y),
                "label": f"{curve.name}: {_figures(point)} at {short(point.x / size)} {unit}",
            }
            for point in curve.points
        ]
        chart.add("", values)
        dense = " qa-dense" if len(values) > _MOST_MARKED_POINTS else ""
        classes.append(f"qa-colour-{curve.colour % COLOURS}{dense}")
    return _inline(chart, title, classes)


def ratings_svg(ratings: Sequence[PlayerRating], champion: int | None, colour: int = 0) -> Markup:
    """Draws a row for each player, the strongest on top, with its rating and a line over its interval."""
    if not ratings:
        return Markup()
    by_priority = sorted(ratings, key=lambda one: (one.checkpoint in (None, champion), one.checkpoint or 0))
    rows = sorted(by_priority[-_MOST_RATINGS:], key=lambda one: one.rating)
    names = [_player(one, champion) for one in rows]
    labels = [{"value": row, "label": name} for row, name in enumerate(names)]
    low, high = min(one.low for one in rows), max(one.high for one in rows)
    chart = _chart(x_title="Elo", xrange=(low - 20, high + 20), range=(-0.5, len(rows) - 0.5))
    chart.x_labels, chart.y_labels, classes = _ticks(low - 20, high + 20), labels, []
    for row, (one, name) in enumerate(zip(rows, names, strict=True)):
        chart.add("", [(one.low, row), (one.high, row)], show_dots=False)
        label = f"{name}: {one.rating:.0f} ({one.low:.0f} to {one.high:.0f})"
        chart.add("", [{"value": (one.rating, row), "label": label}], dots_size=4.5)
        tint = "qa-baseline" if one.checkpoint is None else f"qa-colour-{colour % COLOURS}"
        classes += [f"qa-interval {tint}", tint]
    return _inline(chart, "Ratings with 95% intervals", classes)


def _player(rating: PlayerRating, champion: int | None) -> str:
    if rating.checkpoint is None:
        return rating.name
    return f"{'★ ' * (rating.checkpoint == champion)}@{rating.checkpoint}"


def _unit(axis: Axis, end: float) -> tuple[int, str]:
    if axis == "episodes":
        return 1, "episodes"
    return (1, "seconds") if end < 300 else (60, "minutes") if end < 3 * 3600 else (3600, "hours")


def _ticks(low: float, high: float) -> list[float]:
    """Ticks are multiples of 1, 2 or 5 times a power of ten, because Pygal's own go up in eights."""
    power = 10 ** math.floor(math.log10((high - low) / 6))
    step = next(power * factor for factor in (1, 2, 5, 10) if (high - low) / (power * factor) <= 6)
    return [step * count for count in range(math.ceil(low / step), math.floor(high / step + 1e-9) + 1)]


def _figures(point: Point) -> str:
    return short(point.y) + (" ({} to {})".format(*map(short, point.interval)) if point.interval else "")


def _chart(**options: Any) -> Any:
    return pygal.XY(
        width=440,
        height=230,
        margin=4,
        margin_top=8,
        margin_right=16,
        spacing=6,
        css=[],
        js=[],
        style=Style(label_font_size=12, major_label_font_size=12, title_font_size=12),
        show_legend=False,
        dots_size=3,
        truncate_label=-1,
        value_formatter=short,
        x_value_formatter=short,
        **options,
    )


def _inline(chart: Any, title: str, classes: Sequence[str]) -> Markup:
    """Removes Pygal's script and random id, so that equal data gives equal text, and gives each series its class."""
    root = chart.render_tree()
    for parent in list(root.iter()):
        for child in list(parent):
            if child.tag == "desc" and child.get("class") == "label":
                child.tag, child.attrib = "title", {}  # Browsers show this as a tooltip.
            elif child.tag in ("defs", "desc", "title") or not isinstance(child.tag, str):
                parent.remove(child)
        if "series" in (names := parent.get("class", "").split()):
            parent.set("class", f"qa-series {classes[int(names[1].removeprefix('serie-'))]}")
    root.attrib = {"class": "qa-chart", "viewBox": root.get("viewBox"), "role": "img", "aria-label": title}
    return Markup(tostring(root, encoding="unicode"))
