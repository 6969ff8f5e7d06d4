"""What the pages show of one game in some runs: a verdict, charts and settings. There may be just one run."""

import json
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from qarena.render.charts import Chart, Curve, RatingRow, curves_chart, ratings_chart
from qarena.render.history import Axis, History, Line
from qarena.render.scales import scale_of
from qarena.render.verdicts import RunVerdict, by_match, by_scores

Settings = Mapping[str, Any]

_MOST_RATINGS = 12
_TRAINING = {
    "rating": ("Gain", "Elo over its first evaluation"),
    "moves_per_second": ("Throughput", "moves a second"),
    "length": ("Episode length", "moves, in training"),
    "td_error": ("TD error", "mean absolute, of an update"),
    "learning_rate": ("Learning rate", "in force"),
    "epsilon": ("Epsilon", "share of exploring moves"),
    "new_rows": ("New rows", "since the point before"),
}
_OF_THE_GAME = ("levels", "rules_version", "game.")
"""Runs that differ in a setting that begins so have played different games."""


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
    folder: str | None = None

    @property
    def argument(self) -> str:
        """How a command names the run, from any working folder."""
        return shlex.quote(self.folder or self.name)


class PlayedMatch(NamedTuple):
    result: Mapping[str, Any]
    """A tournament's JSON, with the runs' names for its players."""
    episodes: Mapping[str, int]
    """How long each run had trained."""
    games: int = 0
    """How many games were asked of each pair."""

    @property
    def exhaustive(self) -> bool:
        """Whether there are no more games to play, as when every level has had its turn."""
        return all(pair["wins"] + pair["draws"] + pair["losses"] < self.games for pair in self.result["pairs"])


class Comparison:
    """One game, in those of the runs that trained it. A run keeps its colour from game to game."""

    def __init__(self, game: str, reports: Sequence[RunReport]) -> None:
        self.game = game
        self.entries = [(colour, one) for colour, one in enumerate(reports) if game in one.status.tasks]
        self.names = [one.name for _, one in self.entries]
        self.match: PlayedMatch | None = None

    def task(self, report: RunReport) -> Any:
        return report.status.tasks[self.game]

    def verdict(self) -> RunVerdict:
        """By the match if one has been played, and else by each run's last evaluation."""
        if self.match:
            verdict = by_match(self.match.result)
            return verdict._replace(evidence=verdict.evidence + " Training has gone on since." * self.moved_on())
        histories = [History(one.curves, self.game) for _, one in self.entries]
        if waiting := [name for name, history in zip(self.names, histories, strict=True) if not history.scores()]:
            return RunVerdict("No verdict yet", f"There is no evaluation of {', '.join(waiting)}.")
        if unlike := [name for name in self.differences() if name.startswith(_OF_THE_GAME)]:
            return RunVerdict(
                "No verdict", f"The scores cannot be compared, as the runs differ in {', '.join(unlike)}."
            )
        if len(measures := dict.fromkeys(history.measure for history in histories)) > 1:
            return RunVerdict("No verdict", f"The runs were evaluated in different ways: {'; '.join(measures)}.")
        scores = {name: history.scores()[-1] for name, history in zip(self.names, histories, strict=True)}
        return by_scores(scores, histories[0].measure)

    def moved_on(self) -> bool:
        """Whether any run has trained since the match."""
        match = self.match
        return any(match and self.task(one).episodes != match.episodes[one.name] for _, one in self.entries)

    def match_chart(self) -> Chart | None:
        """More than two runs that have played each other stand on one scale."""
        if not self.match or len(self.entries) < 3:
            return None
        colours = {one.name: colour for colour, one in self.entries}
        rows = [
            RatingRow(one["name"], one["rating"], one["low"], one["high"], colours[one["name"]])
            for one in self.match.result["players"]
        ]
        return ratings_chart("Ratings from the match", "95% intervals", rows)

    def learning(self, axis: Axis = "seconds") -> Chart:
        histories = self._histories(axis)
        measure = next((history.measure for _, _, history in histories if history.scores()), "")
        curves = [
            Curve(name, colour, history.scores()) for name, colour, history in histories if history.measure == measure
        ]
        return curves_chart("Learning curve", scale_of(measure).name(measure), curves, axis)

    def training(self, metric: str) -> Chart:
        axis: Axis = "seconds" if metric == "moves_per_second" else "episodes"
        curves = [Curve(name, colour, history.progress(metric)) for name, colour, history in self._histories(axis)]
        return curves_chart(*_TRAINING[metric], curves, axis, from_zero=metric not in ("length", "rating"))

    def training_charts(self) -> list[Chart]:
        """Those for which something has been recorded."""
        return [chart for chart in map(self.training, _TRAINING) if chart.svg]

    def ratings(self) -> list[Chart]:
        """Each run gets a chart of its own, because ratings from different ladders cannot be compared."""
        return [
            ratings_chart(
                f"Checkpoints of {report.name}" if len(self.entries) > 1 else "Ratings",
                "95% intervals; ★ champion",
                _rating_rows(task.ratings, task.champion, colour),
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

    def _histories(self, axis: Axis) -> list[tuple[str, int, History]]:
        """The curve of a lone run needs no name."""
        several = len(self.entries) > 1
        return [(one.name * several, colour, History(one.curves, self.game, axis)) for colour, one in self.entries]


def compare(reports: Sequence[RunReport]) -> list[Comparison]:
    """The games that most runs share come first."""
    games = dict.fromkeys(game for report in reports for game in report.status.tasks)
    return sorted((Comparison(game, reports) for game in games), key=lambda comparison: -len(comparison.entries))


def show_setting(value: Any) -> str:
    return "" if value is None else value if isinstance(value, str) else json.dumps(value).removesuffix(".0")


def _rating_rows(ratings: Sequence[Any], champion: int | None, colour: int) -> list[RatingRow]:
    """The baselines, the champion and the latest checkpoints."""
    by_priority = sorted(ratings, key=lambda one: (one.checkpoint in (None, champion), one.checkpoint or 0))
    return [
        RatingRow(one.name, one.rating, one.low, one.high, None)
        if one.checkpoint is None
        else RatingRow(f"{'★ ' * (one.checkpoint == champion)}@{one.checkpoint}", one.rating, one.low, one.high, colour)
        for one in by_priority[-_MOST_RATINGS:]
    ]
