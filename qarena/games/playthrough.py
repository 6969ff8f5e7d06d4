"""Tells whether a game's rules have changed, by what seeded random games do. How the rules are written plays no part.

Stored tables rest on these digests, so what goes into them can never change. The rules run as Python, uncompiled.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np
import xxhash
from pydantic import BaseModel, ConfigDict, Field

from qarena.core.random import seeded
from qarena.core.watchdog import Watch
from qarena.games.contract import State, defines
from qarena.games.rules import Rules
from qarena.games.stepping import as_transition

_POSITIONS, _LONGEST_GAME = 4000, 1000
_MOST_OUTCOMES = 8000
"""The games end early once chance has listed this many outcomes in all."""
_SAMPLE_EVERY = 16
"""Cells and symmetries take many calls, so they are read in one position of so many."""

_CHANGES = {
    "players": "it has another number of players",
    "moves": "the same moves lead to other legal moves, or to another end",
    "turns": "the turn passes differently",
    "chance": "chance has other odds",
    "rewards": "it pays other rewards",
    "keys": "its positions have other keys",
    "views": "its players have other views",
    "symmetries": "it has other symmetries",
    "cells": "its cells hold other values",
}
"""What it means if a digest differs. One change spreads to the digests below it, so the first is the cause."""

_Seen = dict[str, Any]
"""What the rules say in one position, by the names of the digests."""


class Playthrough(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    positions: int = Field(gt=0, le=10**6)
    digests: dict[str, str]

    def change_in(self, rules: Rules) -> str | None:
        """How these rules differ from the recorded ones. A game may gain cells, or a list of chance's outcomes."""
        now = _played(rules, self.positions, lists_chance="chance" in self.digests).digests
        changed = (name for name in _CHANGES if name in self.digests and self.digests[name] != now.get(name))
        return _CHANGES.get(next(changed, ""))


_playthroughs: dict[tuple, Playthrough] = {}


def record_playthrough(rules: Rules) -> Playthrough | None:
    """None if one seed does not give one game, as in an environment that draws from an unseeded generator."""
    listed = defines(type(rules.game), "outcome") and rules.facts.chance
    first = _played(rules, _POSITIONS, listed)
    return first if not rules.facts.chance or first == _played(rules, _POSITIONS, listed, again=True) else None


def _played(rules: Rules, positions: int, lists_chance: bool, again: bool = False) -> Playthrough:
    """It stops at a position in which the rules raise an error, so that mending that position changes nothing."""
    identity = type(rules.game), repr(rules.game), positions, lists_chance, again
    if identity not in _playthroughs:
        hashes, count = defaultdict[str, xxhash.xxh3_64](xxhash.xxh3_64), np.zeros(1, np.int64)
        with suppress(Exception), np.errstate(over="ignore"), Watch(rules.facts.name, count):
            for seen in islice(_RandomPlay(rules, lists_chance), positions):
                count += 1
                for name, value in seen.items():
                    hashes[name].update(repr(value).encode())
        digests = {name: digest.hexdigest() for name, digest in hashes.items()}
        _playthroughs[identity] = Playthrough(positions=count.item(), digests=digests)
    return _playthroughs[identity]


class _RandomPlay:
    """Moves and outcomes are sorted before one is drawn, so the order in which they are listed plays no part."""

    def __init__(self, rules: Rules, lists_chance: bool) -> None:
        self._game, self._facts, self._turns = rules.game, rules.facts, rules.turns
        self._lists_chance, self._actions = lists_chance, rules.action_buffer()
        self._choices, self._luck = seeded(1), seeded(2)
        self._positions = self._outcomes = 0
        self._has_views = rules.has_views

    def __iter__(self) -> Iterator[_Seen]:
        game, turns = self._game, self._turns
        yield {"players": self._facts.players}
        state, ply = game.start(self._luck), 0
        while self._outcomes < _MOST_OUTCOMES:
            legal = [] if game.over(state) else sorted(self._actions[: game.legal(state, self._actions)].tolist())
            seen = {"moves": legal, "keys": int(game.key(state))} | self._sample(state)
            if legal and ply < _LONGEST_GAME:
                seen["turns"] = mover = int(turns.mover(game, state, ply))
                if self._has_views:
                    seen["views"] = int(game.view(state, mover))
                state, ply = self._move(state, legal[self._choices.below(len(legal))], seen), ply + 1
            else:
                paid = () if legal else range(self._facts.players)
                seen["rewards"] = _rounded(turns.payoff(game, state, player) for player in paid)
                state, ply = game.start(self._luck), 0
            yield seen

    def _move(self, state: State, action: int, seen: _Seen) -> State:
        game = self._game
        after, reward = game.play(state, action)
        if game.over(after):
            following = after
        elif self._lists_chance:
            following, seen["chance"] = self._listed_outcome(after)
        else:
            following = game.sample_outcome(after, self._luck)
        seen["keys"] = seen["keys"], int(game.key(after))
        seen["rewards"] = _rounded([as_transition(game, following, reward)[1]])
        return following

    def _listed_outcome(self, after: State) -> tuple[State, list[str]]:
        """One of the outcomes, and the odds of all. Those that lead to the same position count as one."""
        game, states, odds = self._game, {}, defaultdict[int, float](float)
        for number in range(game.outcomes(after)):
            state, probability = game.outcome(after, number)
            if probability:
                states[key := int(game.key(state))] = state
                odds[key] += probability
        self._outcomes += len(odds)
        keys = sorted(odds)
        shares = [odds[key] for key in keys]
        drawn = np.searchsorted(np.cumsum(shares)[:-1], self._choices.uniform())
        return states[keys[drawn]], _rounded(shares)

    def _sample(self, state: State) -> _Seen:
        game, facts, self._positions = self._game, self._facts, self._positions + 1
        if self._positions % _SAMPLE_EVERY:
            return {}
        images = {int(game.key(game.apply_symmetry(state, symmetry))) for symmetry in range(facts.symmetries)}
        numbers = range(len(facts.cells))
        cells = [int(game.view_cell(state, 0, at) if self._has_views else game.cell(state, at)) for at in numbers]
        return {"symmetries": sorted(images)} | ({"cells": cells} if cells else {})


def _rounded(numbers: Iterable[float]) -> list[str]:
    """Another order of arithmetic, or another processor, may change the last digits."""
    return [f"{round(float(number), 10) + 0.0:.8g}" for number in numbers]
