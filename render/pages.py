"""Runs side by side: a table and charts for each game. One run alone is the same page."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from qarena.actors.status import RunStatus, TaskStatus
from qarena.render.charts import COLOURS, Curve, curves_svg, ratings_svg
from qarena.render.history import Axis, History, Line
from qarena.render.numbers import duration, short

Settings = Mapping[str, Any]


@dataclass(frozen=True)
class RunReport:
    """What is shown of one run."""

    name: str
    status: RunStatus
    metrics: Sequence[Line]
    settings: Mapping[str, Settings] = field(default_factory=dict)
    """By game."""


@dataclass(frozen=True)
class Chart:
    title: str
    note: str
    svg: Markup
    """Empty while there is nothing to draw."""


class Comparison:
    """One game, in those of the runs that trained it. A run keeps its colour from game to game."""

    def __init__(self, game: str, subjects: Sequence[RunReport]) -> None:
        self.game = game
        self.entries = [(at % COLOURS, one) for at, one in enumerate(subjects) if game in one.status.tasks]

    def task(self, subject: RunReport) -> TaskStatus:
        return subject.status.tasks[self.game]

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
        """One for each run that has any. Each run has a ladder of its own."""
        return [
            Chart(
                f"Ratings of {subject.name}" if len(self.entries) > 1 else "Ratings",
                "95% intervals; ★ champion",
                ratings_svg(task.ratings, task.champion, colour),
            )
            for colour, subject in self.entries
            if (task := self.task(subject)).ratings
        ]

    def differences(self) -> dict[str, list[str]]:
        """The settings on which the runs disagree, with each run's value."""
        settings = [subject.settings.get(self.game, {}) for _, subject in self.entries]
        names = dict.fromkeys(name for some in settings for name in some)
        shown = {name: [show_setting(some.get(name)) for some in settings] for name in names}
        return {name: values for name, values in shown.items() if len(set(values)) > 1}

    def _histories(self, axis: Axis = "seconds") -> list[tuple[str, int, History]]:
        return [(one.name, colour, History(one.metrics, self.game, axis)) for colour, one in self.entries]


def compare(subjects: Sequence[RunReport]) -> list[Comparison]:
    """The games that most runs share come first."""
    games = dict.fromkeys(game for subject in subjects for game in subject.status.tasks)
    return sorted((Comparison(game, subjects) for game in games), key=lambda comparison: -len(comparison.entries))


def show_setting(value: Any) -> str:
    return "" if value is None else value if isinstance(value, str) else json.dumps(value).removesuffix(".0")


@cache
def run_styles() -> str:
    return files("qarena.render").joinpath("templates/runs.css").read_text(encoding="utf-8")


@cache
def templates(*packages: str) -> Environment:
    """This package's templates and those of `packages`. Whatever they are given is escaped, unless it is `Markup`."""
    loader = ChoiceLoader([PackageLoader(package) for package in ("qarena.render", *packages)])
    environment = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters.update(short=short, duration=duration, setting=show_setting, thousands="{:,}".format)
    return environment


def notebook_html(status: RunStatus, metrics: Sequence[Line]) -> str:
    comparisons = compare([RunReport(status.run, status, metrics)])
    return templates().get_template("notebook.html").render(comparisons=comparisons, styles=Markup(run_styles()))
