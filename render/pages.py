"""Makes the pages about runs. A comparison has a table and charts for each game, and may be of a single run."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cache
from typing import Any, Protocol

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from qarena.render.charts import COLOURS, Curve, curves_svg, ratings_svg
from qarena.render.history import Axis, History, Line
from qarena.render.numbers import duration, short

Settings = Mapping[str, Any]


class StatusView(Protocol):
    """A run's status. The templates read its other fields, and those of its tasks, by name."""

    tasks: dict[str, Any]


@dataclass(frozen=True)
class RunReport:
    """What is shown of one run."""

    name: str
    status: StatusView
    curves: Sequence[Line]
    settings: Mapping[str, Settings] = field(default_factory=dict)
    """The settings of each game."""


@dataclass(frozen=True)
class Chart:
    title: str
    note: str
    svg: Markup
    """It is empty while there is nothing to draw."""


class Comparison:
    """One game, in those of the runs that trained it. A run keeps its colour from game to game."""

    def __init__(self, game: str, reports: Sequence[RunReport]) -> None:
        self.game = game
        self.entries = [(at % COLOURS, one) for at, one in enumerate(reports) if game in one.status.tasks]

    def task(self, report: RunReport) -> Any:
        return report.status.tasks[self.game]

    def learning(self, axis: Axis = "seconds") -> Chart:
        histories = self._histories(axis)
        measure = next((history.measure for _, _, history in histories if history.scores()), "")
        curves = [Curve(name, colour, history.scores()) for name, colour, history in histories]
        return Chart("Learning curve", measure, curves_svg("Learning curve", curves, axis))

    def throughput(self) -> Chart:
        curves = [Curve(name, colour, history.speeds()) for name, colour, history in self._histories()]
        return Chart("Throughput", "moves a second", curves_svg("Throughput", curves, "seconds", from_zero=True))

    def lengths(self) -> Chart:
        curves = [Curve(name, colour, history.lengths()) for name, colour, history in self._histories("episodes")]
        return Chart("Episode length", "moves, in training", curves_svg("Episode length", curves, "episodes"))

    def ratings(self) -> list[Chart]:
        """Each run gets a chart of its own, because ratings from different ladders cannot be compared."""
        return [
            Chart(
                f"Ratings of {report.name}" if len(self.entries) > 1 else "Ratings",
                "95% intervals; ★ champion",
                ratings_svg(task.ratings, task.champion, colour),
            )
            for colour, report in self.entries
            if (task := self.task(report)).ratings
        ]

    def differences(self) -> dict[str, list[str]]:
        """The settings on which the runs disagree, with each run's value."""
        settings = [report.settings.get(self.game, {}) for _, report in self.entries]
        names = dict.fromkeys(name for some in settings for name in some)
        shown = {name: [show_setting(some.get(name)) for some in settings] for name in names}
        return {name: values for name, values in shown.items() if len(set(values)) > 1}

    def _histories(self, axis: Axis = "seconds") -> list[tuple[str, int, History]]:
        return [(one.name, colour, History(one.curves, self.game, axis)) for colour, one in self.entries]


def compare(reports: Sequence[RunReport]) -> list[Comparison]:
    """The games that most runs share come first."""
    games = dict.fromkeys(game for report in reports for game in report.status.tasks)
    return sorted((Comparison(game, reports) for game in games), key=lambda comparison: -len(comparison.entries))


def show_setting(value: Any) -> str:
    return "" if value is None else value if isinstance(value, str) else json.dumps(value).removesuffix(".0")


def page_html(template: str, **values: Any) -> str:
    """Fills in a template. The values are escaped, unless they are `Markup`."""
    return _templates().get_template(template).render(**values)


def report_html(reports: Sequence[RunReport]) -> str:
    """Returns one page that compares runs, with its styles and charts inside it and no script."""
    return page_html("report.html", reports=reports, comparisons=compare(reports), written=datetime.now(UTC))


def notebook_html(report: RunReport) -> str:
    return page_html("notebook.html", comparisons=compare([report]))


@cache
def _templates() -> Environment:
    loader = PackageLoader("qarena.render")
    environment = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters.update(short=short, duration=duration, setting=show_setting, thousands="{:,}".format)
    return environment
