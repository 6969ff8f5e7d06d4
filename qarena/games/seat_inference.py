"""Works out which seat moves in each position of a small game for two that has `payoff` but no `current_player`."""

import numpy as np

from qarena.core.random import seeded
from qarena.core.watchdog import Watch
from qarena.games.contract import Facts, Game, defines

_MOST_MOVES = 100_000
_STARTS_TRIED = 20

_inferred: dict[tuple[type, str], np.ndarray | None] = {}


def second_players_keys(game: Game, facts: Facts) -> np.ndarray | None:
    """The sorted keys of the positions in which the second player moves.

    It is None if the positions cannot all be listed, or if either player may be to move in one of them.
    """
    identity = type(game), repr(game)
    if identity not in _inferred:
        try:
            with np.errstate(over="ignore"), Watch(facts.name):
                seats = _seats_by_key(game, facts)
        except Exception:  # The invariants explain a faulty method, once the game says who moves.
            seats = None
        _inferred[identity] = None if seats is None else np.array(sorted(filter(seats.get, seats)), np.int64)
    return _inferred[identity]


def _seats_by_key(game: Game, facts: Facts) -> dict[int, int] | None:
    starts = {game.key(start := game.start(seeded(seed))) for seed in range(_STARTS_TRIED)}
    if len(starts) > 1 or (facts.chance and not defines(type(game), "outcome")):
        return None
    seats, afterstates, waiting = {game.key(start): 0}, {}, [(start, 0)]
    actions, moves = np.zeros(facts.actions + 1, np.int64), 0
    while waiting:
        state, seat = waiting.pop()
        for action in actions[: game.legal(state, actions)].tolist():
            with Watch(facts.name):
                after = game.play(state, action)[0]
            afterstates[game.key(after)], moves = 1 - seat, moves + 1
            for number in range(0 if game.over(after) else game.outcomes(after)):
                following = game.outcome(after, number)[0]
                key = game.key(following)
                if key not in seats and not game.over(following):
                    seats[key] = 1 - seat
                    waiting.append((following, 1 - seat))
                if seats.get(key) == seat or moves > _MOST_MOVES:
                    return None
    return afterstates | seats
