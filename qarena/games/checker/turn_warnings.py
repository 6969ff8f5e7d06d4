"""Signs that a game is wrong about whose turn it is, or about what is seen. They are no proof, so they only warn."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Hashable
from contextlib import suppress
from itertools import chain, pairwise

import numpy as np

from qarena.games.checker.undeclared_views import deal_warnings
from qarena.games.contract import Game, State, defines
from qarena.games.sample_games import RandomMove, sample_games

_log = logging.getLogger(__name__)

_EVIDENCE = 20
"""How often something must have happened before it counts."""
_INDEPENDENT = 0.25
"""A part's next value owes nothing to its last if the chances of a value differ by less than this."""


def log_turn_warnings(game: Game) -> None:
    for warning in turn_warnings(game):
        _log.warning("%s: %s", game.facts().name, warning)


def turn_warnings(game: Game) -> list[str]:
    return _order_warnings(game) + deal_warnings(game)


def _order_warnings(game: Game) -> list[str]:
    facts = game.facts()
    if facts.players != 2 or defines(type(game), "current_player"):
        return []
    games = sample_games(game)
    steps = [(ply, *pair) for one in games for ply, pair in enumerate(pairwise(one))]
    if part := _own_turn(game, games):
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


def _own_turn(game: Game, games: list[list[RandomMove]]) -> str | None:
    """A part with two values that changes back and forth, though not at every move, unless another part does so."""
    parts = [[_parts(game, move.state) for move in one] for one in games]
    moves, positions, suspects = list(chain(*games)), list(chain(*parts)), dict[str, str]()
    for name in positions[0] if positions else ():
        values = {seen.get(name) for seen in positions}
        flips = [[was.get(name) != now.get(name) for was, now in pairwise(one)] for one in parts]
        count, steps = sum(map(sum, flips)), sum(map(len, flips))
        if len(values) != 2 or count < max(_EVIDENCE, steps / 5) or max(map(sum, flips)) < 3:
            continue
        if count == steps:
            return None
        # Where one of its values always leaves a single move, it only marks a forced pass.
        free = {seen.get(name) for seen, move in zip(positions, moves, strict=True) if move.choices > 1}
        if values == free and not _drawn_afresh(game, games, parts, name):
            suspects.setdefault(str(flips), name)
    return next(iter(suspects.values())) if len(suspects) == 1 else None


def _drawn_afresh(game: Game, games: list[list[RandomMove]], parts: list[list[dict]], name: str) -> bool:
    """Whether chance alone sets a part, whatever it was before, as it does the count of dice after a double."""
    following: dict[Hashable, list[Hashable]] = defaultdict(list)
    for moves, seen in zip(games, parts, strict=True):
        for move, (was, now) in zip(moves, pairwise(one.get(name) for one in seen), strict=False):
            if was != now == _parts(game, move.after).get(name):
                return False
            following[was].append(now)
    shares = [values.count(next(iter(following))) / len(values) for values in following.values()]
    return max(shares) - min(shares) < _INDEPENDENT


def _parts(game: Game, state: State) -> dict[str, Hashable]:
    items = state.ravel().tolist() if isinstance(state, np.ndarray) else state if isinstance(state, tuple) else ()
    words = list[str]()
    with suppress(Exception):  # It is left to the invariants to explain a `show` that fails.
        words = re.findall(r"-?\w+", game.show(state))
    parts: dict[str, Hashable] = {f"item {at} of the state": repr(item) for at, item in enumerate(items)}
    parts |= {f"word {at + 1} of `show`": word for at, word in enumerate(words)}
    return parts | {"the last word of `show`": "".join(words[-1:])}
