"""Searches within a budget. Compiled search cannot be interrupted, so its cost is predicted from shallower searches."""

import time
from collections.abc import Sequence

from qarena.core.errors import InputError
from qarena.games.notation import quoted
from qarena.inference.table_reader import TableReader
from qarena.learning.agent import Agent, Answer
from qarena.web import limits

_COMPILING_DEPTH = 2
"""The first search at each depth up to this may have to compile, which says nothing of the next one's cost."""


def search(reader: TableReader, positions: Sequence[str], depth: int) -> list[Answer]:
    """Nothing else may be using `reader`."""
    for position in positions:  # Bad input is refused before the table is loaded.
        reader.task.rules.parse(position)
    agent, left = reader.follow(), limits.SEARCH_SECONDS
    answers: list[Answer] = []
    for position in positions:
        answer, cost = _deepen(agent, position, depth, left, len(answers))
        answers.append(answer)
        left -= cost
    return answers


def _deepen(agent: Agent, position: str, depth: int, budget: float, answered: int) -> tuple[Answer, float]:
    """The answer, and the processor time that it took."""
    costs: list[float] = []
    while True:
        level = len(costs) + 1
        if level <= _COMPILING_DEPTH:
            agent.query(position, level)
        began = time.thread_time()
        answer = agent.query(position, level)
        costs.append(max(time.thread_time() - began, 1e-5))
        if level == depth or answer.terminal:
            return answer, sum(costs)
        if sum(costs) + costs[-1] * _growth(costs, len(answer.actions)) > budget:
            mend = f"send at most {answered} positions, or ask for less depth" if answered else f"ask for depth {level}"
            raise InputError(
                f"depth {depth} from {quoted(position)} would pass the limit of {limits.SEARCH_SECONDS:g} s "
                f"of search for a request: {mend}"
            )


def _growth(costs: list[float], moves: int) -> float:
    """By how much one more ply multiplies the cost. Alpha-beta's odd and even plies differ, so it looks at two."""
    if len(costs) < 3:
        return moves
    return max(costs[-1] / costs[-2], costs[-2] / costs[-3], 1)
