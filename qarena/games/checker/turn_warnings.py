"""Signs that a game for two is wrong about whose turn it is. They are evidence and not proof, so they only warn."""

import logging
import re
from collections import Counter
from collections.abc import Hashable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from qarena.core.random import seeded
from qarena.games.contract import Facts, Game, State, defines

_log = logging.getLogger(__name__)

_POSITIONS, _LONGEST_GAME = 400, 100
_EVIDENCE = 20
"""How often something must have happened before it counts."""


class _Seen(NamedTuple):
    parts: dict[str, Hashable]
    """The position's numbers and words, by where they were found."""
    cells: list[int]
    moves: int


def log_turn_warnings(game: Game) -> None:
    for warning in turn_warnings(game):
        _log.warning("%s: %s", game.facts().name, warning)


def turn_warnings(game: Game) -> list[str]:
    """It plays a few random games in Python. If a method fails there, it is left to the invariants to say so."""
    facts = game.facts()
    if facts.players != 2 or defines(type(game), "current_player"):
        return []
    try:
        with np.errstate(over="ignore"):
            games = list(_random_games(game, facts))
    except Exception:
        return []
    steps = [(ply, *pair) for one in games for ply, pair in enumerate(pairwise(one))]
    if part := _own_turn(games):
        return [
            f"{part} looks like a turn that sometimes stays with one player. Without current_player the players "
            "strictly alternate, so training would credit moves to the wrong side: add current_player(self, state)"
        ]
    cells = range(len(facts.cells))
    written = Counter(
        (now.cells[at], ply % 2) for ply, was, now in steps for at in cells if was.cells[at] != now.cells[at]
    )
    owners = {side for (value, side), count in written.items() if count >= _EVIDENCE and not written[value, 1 - side]}
    if len(owners) == 2 and not any(all(was.cells[at] != now.cells[at] for _, was, now in steps) for at in cells):
        return [
            "the cells hold each player's own colour, but none says whose turn it is, and values are for the mover: "
            "add a cell for the turn, or let the cells tell the mover's pieces from the other player's"
        ]
    return []


def _own_turn(games: list[list[_Seen]]) -> str | None:
    """A part with two values that changes back and forth, though not at every move, unless another part does so."""
    positions, suspects = [seen for one in games for seen in one], dict[str, str]()
    for name in positions[0].parts if positions else ():
        values = {seen.parts.get(name) for seen in positions}
        flips = [[was.parts.get(name) != now.parts.get(name) for was, now in pairwise(one)] for one in games]
        count, moves = sum(map(sum, flips)), sum(map(len, flips))
        if len(values) != 2 or count < max(_EVIDENCE, moves / 5) or max(map(sum, flips)) < 3:
            continue
        if count == moves:
            return None
        # Where one of its values always leaves a single move, it only marks a forced pass.
        if values == {seen.parts.get(name) for seen in positions if seen.moves > 1}:
            suspects.setdefault(str(flips), name)
    return next(iter(suspects.values())) if len(suspects) == 1 else None


def _random_games(game: Game, facts: Facts) -> Iterator[list[_Seen]]:
    """The open positions of each game."""
    random, actions, left = seeded(0), np.zeros(facts.actions + 1, np.int64), _POSITIONS
    while left > 0:
        state, seen = game.start(random), list[_Seen]()
        while not game.over(state) and len(seen) < _LONGEST_GAME and (count := game.legal(state, actions)):
            cells = [game.cell(state, number) for number in range(len(facts.cells))]
            seen.append(_Seen(_parts(game, state), cells, count))
            state = game.play(state, int(actions[random.below(count)]))[0]
            state = state if game.over(state) else game.sample_outcome(state, random)
        left -= len(seen) + 1
        yield seen


def _parts(game: Game, state: State) -> dict[str, Hashable]:
    items = state.ravel().tolist() if isinstance(state, np.ndarray) else state if isinstance(state, tuple) else ()
    words = re.findall(r"-?\w+", game.show(state))
    parts: dict[str, Hashable] = {f"item {at} of the state": repr(item) for at, item in enumerate(items)}
    parts |= {f"word {at + 1} of `show`": word for at, word in enumerate(words)}
    return parts | {"the last word of `show`": "".join(words[-1:])}
