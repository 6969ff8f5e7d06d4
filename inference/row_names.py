"""Finds out what the rows of an exact table stand for. A key is a hash, so moves are played until it appears."""

from collections import deque
from collections.abc import Iterable, Iterator, Set
from typing import Any, NamedTuple

from qarena.core.random import seeded
from qarena.games.contract import State
from qarena.learning.agent import Agent

MAX_MOVES = 200_000
_RANDOM_STARTS = 5000


class RowName(NamedTuple):
    """One of the moves that a row values, and what a query shows for it."""

    position: str
    action: str
    q: float


def name_rows(agent: Agent, keys: Set[int]) -> dict[int, RowName]:
    """Searches breadth first from the start, along the moves that have a row, until `MAX_MOVES` have been looked at."""
    rules, game = agent.rules, agent.rules.game
    names: dict[int, RowName] = {}
    seen: set[int] = set()
    waiting: deque[Iterable[State]] = deque([_starts(agent)])
    moves = 0
    while waiting:
        for state in waiting.popleft():
            if moves >= MAX_MOVES or len(names) == len(keys):
                return names
            if (key := int(game.key(state))) in seen:
                continue
            seen.add(key)
            for action, score in zip(*agent.rate(state), strict=True):
                moves += 1
                after = rules.play(state, action)[0]
                row = agent.value_table.keys((state, action, after))[0]
                if row in keys and row not in names:
                    q = round(agent.value_table.shown(score), 6) + 0.0
                    names[row] = RowName(game.show(state), game.name_action(state, action), q)
                    waiting.append(_next_positions(agent, after))
    return names


def _starts(agent: Agent) -> Iterator[State]:
    game: Any = agent.rules.game
    if agent.task.levels:
        return map(game.opening, range(len(agent.task.levels)))
    return (agent.rules.start(seeded(seed)) for seed in range(_RANDOM_STARTS if agent.rules.facts.chance else 1))


def _next_positions(agent: Agent, after: State) -> Iterator[State]:
    game = agent.rules.game
    if not game.over(after):
        for number in range(game.outcomes(after)):
            yield game.outcome(after, number)[0]
