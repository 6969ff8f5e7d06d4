"""Finds out what the rows of an exact table stand for. A key is a hash, so moves are played until it appears."""

import logging
from collections import deque
from collections.abc import Iterable, Iterator, Sequence, Set
from typing import NamedTuple

from qarena.core.random import seeded
from qarena.games.contract import State
from qarena.play.agent import Agent

MAX_MOVES = 200_000
_RANDOM_STARTS = 5000

_log = logging.getLogger(__name__)


class RatedMove(NamedTuple):
    action: int
    after: State
    reward: float
    score: float
    """What `Agent.rate` gives."""
    keys: Sequence[int]
    """Its row, or one for each player where the table keeps the seats apart."""


class RowName(NamedTuple):
    """One of the moves that a row values."""

    position: str
    action: str
    after: str
    reward: float
    lookahead_q: float
    player: int


def name_rows(agent: Agent, keys: Set[int], max_moves: int) -> dict[int, RowName]:
    game, names = agent.rules.game, {}
    for state, moves in known_positions(agent, keys, max_moves):
        for move in moves:
            for player, key in enumerate(move.keys):
                if key in keys and key not in names:
                    texts = game.show(state), game.name_action(state, move.action), game.show(move.after)
                    names[key] = RowName(*texts, move.reward, lookahead_q(agent, move), player)
        if len(names) == len(keys):
            break
    return names


def lookahead_q(agent: Agent, move: RatedMove) -> float:
    """The `q` of a query."""
    return round(agent.value_table.shown(move.score), 6) + 0.0


def known_positions(agent: Agent, keys: Set[int], max_moves: int) -> Iterator[tuple[State, list[RatedMove]]]:
    """The positions in which some move has a row, by breadth-first search until `max_moves` have been tried.

    Moves that lead to a new row are followed first, then those to a row that was met before, and last the others.
    """
    rules, table = agent.rules, agent.value_table
    queues: list[deque[Iterable[State]]] = [deque([_starts(agent)]), deque(), deque()]
    seen: set[int] = set()
    unmet, tried = set(keys), 0
    while any(queues):
        for state in next(filter(None, queues)).popleft():
            if (key := int(rules.game.key(state))) in seen:
                continue
            if tried >= max_moves:
                if tried:
                    _warn_of_limit(max_moves, len(unmet), len(keys))
                return
            seen.add(key)
            moves = []
            for action, score in zip(*agent.rate(state), strict=True):
                after, reward = rules.play(state, action)
                moves.append(RatedMove(action, after, reward, score, table.keys((state, action, after))))
            tried += len(moves)
            if any(not keys.isdisjoint(move.keys) for move in moves):
                for move in moves:
                    rank = 2 if keys.isdisjoint(move.keys) else 1 if unmet.isdisjoint(move.keys) else 0
                    queues[rank].append(next_positions(agent, move.after))
                    unmet.difference_update(move.keys)
                yield state, moves


def has_afterstates(agent: Agent) -> bool:
    """A game that lists its positions does so because a move cannot be tried, and so has no known result."""
    return agent.rules.definition.listed_positions() is None


def _warn_of_limit(max_moves: int, unmet: int, rows: int) -> None:
    _log.warning(
        f"The search for positions stopped after {max_moves:,} moves, having reached {rows - unmet:,} of "
        f"{rows:,} rows: raise --max-moves (max_moves in Python) to go further."
    )


def _starts(agent: Agent) -> Iterable[State]:
    if (listed := agent.rules.definition.listed_positions()) is not None:
        return listed
    if starts := agent.rules.definition.starts(agent.rules.game):
        return starts
    return (agent.rules.start(seeded(seed)) for seed in range(_RANDOM_STARTS if agent.rules.facts.chance else 1))


def next_positions(agent: Agent, after: State) -> Iterator[State]:
    game = agent.rules.game
    if not game.over(after):
        for number in range(game.outcomes(after)):
            yield game.outcome(after, number)[0]
