"""Draws charts as inline SVG with Pygal. Colours and type come from the page's styles."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple
from xml.etree.ElementTree import tostring

import pygal
from markupsafe import Markup
from pygal.etree import etree
from pygal.style import Style

from qarena.render.history import Axis, Point
from qarena.render.numbers import short
from qarena.render.scales import LINEAR

COLOURS = 8
"""The number of curve colours that the stylesheet defines."""
_MOST_MARKED_POINTS = 24
_LONGEST_ROW_NAME = 16

etree.to_etree()  # Otherwise Pygal builds another kind of tree wherever lxml is installed.


@dataclass(frozen=True)
class Curve:
    name: str
    colour: int
    points: Sequence[Point]


class RatingRow(NamedTuple):
    name: str
    rating: float
    low: float
    high: float
    colour: int | None
    """None for a baseline."""


class Readings(NamedTuple):
    """The figures of some points in words, for readers who cannot point at them."""

    classes: str
    texts: Sequence[str]


@dataclass(frozen=True)
class Chart:
    title: str
    note: str
    svg: Markup = field(default_factory=Markup)
    """It is empty while there is nothing to draw."""
    readings: Sequence[Readings] = ()
    """One for each curve that has points, or one for all the rows of ratings."""
    along: Literal["x", "y"] = "x"
    """The axis along which its points are read."""


def colour_classes(colour: int | None) -> str:
    """When the colours run out they are used again, with dashed lines."""
    if colour is None:
        return "qa-baseline"
    return f"qa-colour-{colour % COLOURS}{' qa-dashed' * (colour // COLOURS % 2)}"


def curves_chart(title: str, note: str, curves: Sequence[Curve], axis: Axis, *, from_zero: bool = False) -> Chart:
    """Draws curves with their intervals as bands."""
    curves = [curve for curve in curves if curve.points]
    if not curves:
        return Chart(title, note)
    points = [point for curve in curves for point in curve.points]
    end = max(point.x for point in points) or 1
    size, unit = _unit(axis, end)
    heights = [height for point in points for height in point.band or [point.y]]
    low, high = 0 if from_zero else min(heights), max(heights)
    span = (min(low, high - abs(high) / 20), high) if any(heights) else (0, 1)  # A flat curve needs a range too.
    chart = _chart(x_title=unit, xrange=(0, end / size), range=span)
    chart.x_labels, scale = LINEAR.ticks(0, end / size), points[0].scale
    chart.y_labels = [{"value": tick, "label": scale.text(tick)} for tick in scale.ticks(*span)]
    classes, readings = [], []
    for curve in curves:
        if banded := [(point.x / size, point.band) for point in curve.points if point.band]:
            outline = [(x, ends[0]) for x, ends in banded] + [(x, ends[1]) for x, ends in reversed(banded)]
            chart.add("", outline, show_dots=False)
            classes.append(f"{'qa-band' if len(banded) > 1 else 'qa-interval'} {colour_classes(curve.colour)}")
    for curve in curves:
        name, places = curve.name and f"{curve.name}: ", [(point.x / size, point.y) for point in curve.points]
        texts = [f"{name}{point.figures} at {_in_words(axis, point.x)}" for point in curve.points]
        chart.add("", [{"value": place, "label": text} for place, text in zip(places, texts, strict=True)])
        classes.append(colour_classes(curve.colour) + " qa-dense" * (len(places) > _MOST_MARKED_POINTS))
        readings.append(Readings(colour_classes(curve.colour), texts))
    return Chart(title, note, _inline(chart, title, classes), readings)


def ratings_chart(title: str, note: str, rows: Sequence[RatingRow]) -> Chart:
    """Draws a row for each player, the strongest on top, with its rating and a line over its interval."""
    rows = sorted(rows, key=lambda one: one.rating)
    low, high = min(one.low for one in rows) - 20, max(one.high for one in rows) + 20
    chart = _chart(x_title="Elo", xrange=(low, high), range=(-0.5, len(rows) - 0.5))
    chart.x_labels = LINEAR.ticks(low, high)
    chart.y_labels = [{"value": at, "label": _shortened(one.name)} for at, one in enumerate(rows)]
    classes, texts = [], [f"{one.name}: {one.rating:.0f} ({one.low:.0f} to {one.high:.0f})" for one in rows]
    for at, (one, text) in enumerate(zip(rows, texts, strict=True)):
        chart.add("", [(one.low, at), (one.high, at)], show_dots=False)
        chart.add("", [{"value": (one.rating, at), "label": text}], dots_size=4.5)
        classes += [f"qa-interval {colour_classes(one.colour)}", colour_classes(one.colour)]
    return Chart(title, note, _inline(chart, title, classes), [Readings("", texts)], "y")


def _shortened(name: str) -> str:
    """The names of runs often differ only at their ends."""
    return name if len(name) <= _LONGEST_ROW_NAME else "…" + name[1 - _LONGEST_ROW_NAME :]


def _unit(axis: Axis, end: float) -> tuple[int, str]:
    if axis == "episodes":
        return 1, "episodes"
    return (1, "seconds") if end < 300 else (60, "minutes") if end < 3 * 3600 else (3600, "hours")


def _in_words(axis: Axis, x: float) -> str:
    size, unit = _unit(axis, x)
    number = short(x / size)
    return f"{number} {unit.removesuffix('s') if number == '1' else unit}"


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
