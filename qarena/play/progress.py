"""Follows one table through its training: how well it plays, and whether it is still improving."""

import math
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

from qarena.core.intervals import Interval
from qarena.games.rules import Rules
from qarena.play.agent import Agent
from qarena.play.evaluation import against, evaluate_exactly
from qarena.play.exploitability import listed_tree
from qarena.play.players import Player, as_learned, baseline
from qarena.play.ratings import fit
from qarena.play.referee import Evaluation, Referee, letters_of
from qarena.play.standings import trial_of
from qarena.play.stopwatch import OutOfTime, Stopwatch
from qarena.play.strength import Gauge
from qarena.render.scales import STRENGTH

_GAMES, _SOLO_GAMES, _OWN_GAMES, _GAUGE_GAMES = 200, 40, 1000, 100
_SOLO_SECONDS = 2.0
"""A lone player's games are long, and may always take this much."""
_WEAK_PLAYOUTS, _SURE = 200, 0.9
"""A bot is weak if it is below this `mcts` with this probability."""
_SMALL_GAIN, _LARGE_GAIN = 50, 200
"""In Elo points. Beyond a large gain, games against the earlier table say little more."""
_NO_GAIN = Interval.around(0, 0)


@dataclass(frozen=True)
class Assessment:
    evaluation: Evaluation
    weakness: str | None = None
    standstill: str | None = None
    """These two give the evidence, if the bot is weak or has stopped improving."""
    rating: Interval | None = None
    """Elo points above the first table that was assessed."""

    def advice(self, agent: Agent) -> str | None:
        weak, stalled = self.weakness, self.standstill
        if not (weak or stalled) or agent.mixes:  # Near an equilibrium, sounder play wins no more from earlier tables.
            return None
        found = [weak and f"The bot is weak: {weak}.", stalled and f"It has stopped improving: {stalled}."]
        tries = [] if stalled else ["more training (`qarena resume RUN --time 10m`)"]
        if agent.task.algorithm.row_per_position:
            tries += ["more exploration (`--set epsilon=0.3`)", "a table that generalises (`--set algorithm=network`)"]
        else:
            tries += ["a lower `learning_rate`"] * bool(stalled)
            tries += ["the other kind of table in a new run (`--set algorithm=network` or `ntuple`)"]
        tries += ["search in play (`--time 50ms`)"] * agent.rules.can_search
        return " ".join([*filter(None, found), f"Try {', or '.join(tries)}."])


class Allowance(NamedTuple):
    stopwatch: Stopwatch
    seconds: float
    games: int | None = None
    """The games of each series, if the user has chosen. They are then all played, but for those against `mcts`."""

    def seconds_for(self, share: float) -> float:
        return math.inf if self.games else share * self.seconds


class ProgressMeter(ABC):
    @abstractmethod
    def assess(self, agent: Agent, episodes: int, allowance: Allowance) -> Assessment:
        """It may keep the agent, whose table must stay as it is. It raises `OutOfTime` if games are too slow."""

    @abstractmethod
    def resume(self, agent: Agent, episodes: int, last: Assessment) -> None:
        """Goes on from what an earlier session found of this table."""


def progress_meter(rules: Rules, opponents: Sequence[Player] = ()) -> ProgressMeter:
    if not opponents and listed_tree(rules):
        return _ExactMeter()
    return _SoloMeter(rules) if rules.facts.players == 1 else _MatchMeter(rules, opponents)


class _ExactMeter(ProgressMeter):
    """Exploitability needs no games, and owes nothing to luck."""

    def resume(self, agent: Agent, episodes: int, last: Assessment) -> None:
        """Each assessment stands alone."""

    def assess(self, agent: Agent, episodes: int, allowance: Allowance) -> Assessment:
        return Assessment(evaluate_exactly(agent))


class _SoloMeter(ProgressMeter):
    """Every assessment plays the same games, so that the curve shows learning and not luck."""

    def __init__(self, rules: Rules) -> None:
        self._referee, self._scores = Referee(rules, 0), dict[int, float]()
        self._at_random: Evaluation | None = None

    def resume(self, agent: Agent, episodes: int, last: Assessment) -> None:
        self._scores[episodes] = last.evaluation.score

    def assess(self, agent: Agent, episodes: int, allowance: Allowance) -> Assessment:
        evaluation = self._play(as_learned("", agent), allowance)
        with suppress(OutOfTime):
            self._at_random = self._at_random or self._play(baseline(agent.rules, "random", agent), allowance)
        score = self._scores[episodes] = evaluation.score
        weak = self._at_random and score <= self._at_random.score
        earlier = max((count for count in self._scores if 4 * count <= episodes), default=0)
        stalled = earlier and score <= self._scores[earlier]
        return Assessment(
            evaluation,
            "it does no better than random play" if weak else None,
            f"it does no better than after {earlier:,} episodes" if stalled else None,
        )

    def _play(self, player: Player, allowance: Allowance) -> Evaluation:
        referee, stopwatch = self._referee, allowance.stopwatch
        count = referee.most_games(allowance.games or (_GAMES if referee.starts else _SOLO_GAMES))
        if referee.starts:  # Starts differ in difficulty, so a part of them would not do.
            return referee.sum_up([referee.solo_game(player, (), number, count) for number in range(count)])
        series = (referee.solo_game(stopwatch.timed(player), (), number, count) for number in range(count))
        if not (played := list(stopwatch.within(max(allowance.seconds_for(1), _SOLO_SECONDS), series))):
            raise OutOfTime
        return referee.sum_up(played)


class _Reference(NamedTuple):
    """An earlier table, which later ones meet until training has doubled or they have left it far behind."""

    agent: Agent
    episodes: int
    rating: Interval


class _MatchMeter(ProgressMeter):
    """Games against `mcts` are costly, and those against an earlier table are cheap.

    So the cheap ones carry what is known of the strength from one table to the next, and the others correct it. The
    curve thereby goes on rising where the bot beats every `mcts` that there is time for.
    """

    def __init__(self, rules: Rules, opponents: Sequence[Player]) -> None:
        self._rules, self._opponents, self._referee = rules, opponents, Referee(rules, 0, opening=0)
        self._gauge = Gauge(self._referee) if rules.can_search and not opponents else None
        self._reference: _Reference | None = None
        self._lead = _NO_GAIN
        """That of the latest table over the reference."""
        self._standstill: str | None = None

    def resume(self, agent: Agent, episodes: int, last: Assessment) -> None:
        self._reference, evaluation = _Reference(agent, episodes, last.rating or _NO_GAIN), last.evaluation
        if self._gauge and evaluation.measure == STRENGTH and evaluation.interval:
            low, high = evaluation.interval
            self._gauge = Gauge(self._referee, Interval(value=evaluation.score, low=low, high=high))

    def assess(self, agent: Agent, episodes: int, allowance: Allowance) -> Assessment:
        player, (stopwatch, seconds, games) = as_learned("", agent), allowance
        rating = self._rate(agent, episodes, allowance)
        share = 0.1 if self._gauge else 0.7
        found = against(
            self._referee, player, self._opponents, games or _GAMES, stopwatch, allowance.seconds_for(share)
        )
        weakness = None
        if self._gauge:
            if not self._gauge.measure(player, stopwatch, games or _GAUGE_GAMES, 0.6 * seconds):
                raise OutOfTime
            strength, playouts = self._gauge.belief.strength, self._gauge.belief.playouts
            details = found.details | {"playouts": playouts._asdict()}
            found = Evaluation(STRENGTH, strength.value, str(playouts), details, (strength.low, strength.high))
            if playouts.high and 2 ** self._gauge.belief.quantile(_SURE) < _WEAK_PLAYOUTS:
                weakness = f"mcts:{_WEAK_PLAYOUTS}, which has learned nothing, plays better"
        if rating is not None and rating.margin < max(abs(rating.value), _LARGE_GAIN):  # Otherwise it says nothing.
            gain = f"{rating.value:+z,.0f} +/- {rating.margin:.0f} Elo since its first evaluation"
            found = replace(found, headline=f"{found.headline}; {gain}")
        return Assessment(found, weakness, self._standstill, rating)

    def _rate(self, agent: Agent, episodes: int, allowance: Allowance) -> Interval | None:
        if (reference := self._reference) is None:
            self._reference = _Reference(agent, episodes, _NO_GAIN)
            return None
        lead = self._lead_over(reference, agent, episodes, allowance)
        if self._gauge:
            self._gauge.belief.advance(Interval.around(lead.value - self._lead.value, lead.margin))
        rating = Interval.around(reference.rating.value + lead.value, math.hypot(reference.rating.margin, lead.margin))
        doubled = episodes >= 2 * reference.episodes
        if doubled and lead.high < _SMALL_GAIN:
            self._standstill = f"since episode {reference.episodes:,} it has gained {lead:z.0f} Elo"
        elif lead.low > 0:
            self._standstill = None
        self._lead = lead
        if doubled or lead.low > _LARGE_GAIN:
            self._reference, self._lead = _Reference(agent, episodes, rating), _NO_GAIN
        return rating

    def _lead_over(self, reference: _Reference, agent: Agent, episodes: int, allowance: Allowance) -> Interval:
        referee, seats, stopwatch = Referee(self._rules, episodes), self._rules.facts.players, allowance.stopwatch
        later, earlier = (stopwatch.timed(as_learned("", one)) for one in (agent, reference.agent))
        count = math.ceil((allowance.games or _OWN_GAMES) / seats)
        series = (referee.trial(later, earlier, (), number, count) for number in range(count))
        trials = Counter(
            trial_of(0, 1, letters_of(games)) for games in stopwatch.within(allowance.seconds_for(0.3), series, seats)
        )
        if not trials:
            raise OutOfTime
        return fit(2, trials, turns=seats == 2).gap(0, 1)
