"""The yardstick for many nodes: one node that never syncs, and how many moves it needs to be as strong as a bot.

What it learns is kept in results/lone/, so that it trains once. Delete that folder after a change to learning.
"""

import json
import math
from functools import cache
from itertools import count, takewhile
from pathlib import Path
from typing import Any

import click
import numpy as np
import xxhash

from benchmarks.common import RESULTS
from benchmarks.lone_learner import LoneLearner
from qarena import Agent
from qarena.core.intervals import Interval, mean_interval
from qarena.learning.task import Task
from qarena.play.players import as_learned
from qarena.play.referee import Referee, points_of
from qarena.store.rows import Rows

_FIRST_STAGE, _GROWTH = 250_000, math.sqrt(2)
_TRIALS, _SCOUTING_TRIALS, _SOLO_GAMES = 750, 50, 1000
_TIMES_AS_MANY_BY_CHANCE = 10
"""Where dice decide most games, a doubling of the training wins only about one more in a hundred."""


class LoneNode:
    def __init__(self, task: Task, seed: int, most_moves: float) -> None:
        self._task, self._solo = task, task.rules.facts.players == 1
        recipe = xxhash.xxh32_hexdigest(task.spec.recipe.model_dump_json().encode())
        self._folder = RESULTS / "lone" / f"{task.name}-{recipe}-seed{seed}"
        stages = (round(_FIRST_STAGE * _GROWTH**number) for number in count())
        self._stages = list(takewhile(lambda moves: moves <= 1.001 * most_moves, stages))
        if not self._path(self._stages[-1]).exists():
            self._train(seed)

    def worth(self, agent: Agent, moves_each: float) -> dict[str, Any]:
        """The interval allows for the luck of the games that judge the bots, and not for that of their training."""
        moves, last = self._moves_to_match(agent), self._stages[-1]
        if moves.value > last:
            click.echo("It is stronger than the lone node ever got: raise --lone-moves for more than a bound", err=True)
            return {"worth": last / moves_each, "interval": [min(moves.low, last) / moves_each, None]}
        return {"worth": moves.value / moves_each, "interval": [end / moves_each for end in moves.bounds]}

    def _moves_to_match(self, agent: Agent) -> Interval:
        """It fits a line in the logarithm of the moves through the stages nearest in strength, and may extend it."""
        if self._solo:
            score = _mean_score(agent)
            leads = {moves: score.value - json.loads(self._path(moves).read_text()) for moves in self._stages}
            leads, margin = (
                dict(sorted(leads.items(), key=lambda stage: abs(stage[1]))[:4]),
                score.margin * math.sqrt(1.25),
            )
        else:
            matches = self._nearest_matches(agent)
            leads, margin = {moves: lead.value for moves, lead in matches.items()}, matches[max(matches)].margin / 2
        click.echo(f"Its lead over the lone node, by that node's moves: {leads}", err=True)
        slope, offset = np.polyfit(np.log(list(leads)), list(leads.values()), 1)
        value, low, high = (math.exp(-(offset + error) / slope) for error in (0, -margin, margin))
        return Interval(value=value, low=low, high=high)

    def _nearest_matches(self, agent: Agent) -> dict[int, Interval]:
        """Against four stages. Short matches find them, and may guess too high, which the full ones put right."""
        stages, match = self._stages, cache(lambda moves: self._lead(agent, moves, _TRIALS))
        beaten = (
            at for at in reversed(range(len(stages))) if self._lead(agent, stages[at], _SCOUTING_TRIALS).value > 0
        )
        level = next(beaten, 0)
        while level and match(stages[level]).value < 0:
            level -= 1
        last = min(max(level + 2, 3), len(stages) - 1)
        return {moves: match(moves) for moves in stages[last - 3 : last + 1]}

    def _lead(self, agent: Agent, moves: int, trials: int) -> Interval:
        """The share of the points above a half, from openings that are played from each seat."""
        lone, referee = Agent(self._task), Referee(self._task.rules, moves)
        with np.load(self._path(moves)) as columns:
            lone.table.load(Rows(columns["keys"], columns))
        players = as_learned("", agent), as_learned("", lone)
        trials *= _TIMES_AS_MANY_BY_CHANCE if self._task.rules.facts.chance else 1
        lead = mean_interval([points_of(referee.trial(*players, (), number, trials)) - 0.5 for number in range(trials)])
        assert lead
        return lead

    def _train(self, seed: int) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        learner = LoneLearner(self._task, seed)
        for moves in self._stages:
            learner.train_until(moves=moves)
            click.echo(f"The lone node has made {moves:,} moves", err=True)
            if self._solo:
                self._path(moves).write_text(json.dumps(_mean_score(learner.agent).value))
            else:
                rows = learner.agent.value_table.rows()
                np.savez(self._path(moves), allow_pickle=False, keys=rows.keys, **rows.columns)

    def _path(self, moves: int) -> Path:
        return self._folder / f"{moves}.{'json' if self._solo else 'npz'}"


def _mean_score(agent: Agent) -> Interval:
    referee, player = Referee(agent.rules, 0), as_learned("", agent)
    games = (referee.solo_game(player, (), number, _SOLO_GAMES) for number in range(_SOLO_GAMES))
    score = mean_interval([game.scores[0] for game in games])
    assert score
    return score
