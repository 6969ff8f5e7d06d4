"""Searches within a time limit. Iterative deepening refuses early what will not fit, and finds the depth that does."""

import time
from collections.abc import Sequence

from qarena.core.clock import awake_time
from qarena.core.errors import InputError
from qarena.games.notation import quoted
from qarena.play.agent import Agent
from qarena.play.answers import Answer
from qarena.runs.table_reader import TableReader
from qarena.search.interruption import SearchStopped, time_limit
from qarena.search.limits import Limits
from qarena.web import limits

NO_SEARCH = Limits(depth=1, seconds=None)
_COMPILING_DEPTH = 2
"""The first search at each depth up to this may have to compile, which says nothing of the next one's cost."""


def search(reader: TableReader, positions: Sequence[str], asked: Limits) -> list[Answer]:
    """Nothing else may be using `reader`."""
    if asked.seconds and asked.seconds * len(positions) > limits.SEARCH_SECONDS:
        raise InputError(
            f"{asked.seconds * len(positions):g} s of search would pass the limit of {limits.SEARCH_SECONDS:g} s for a "
            f"request: ask for less time{', or send fewer positions' * (len(positions) > 1)}"
        )
    for position in positions:  # Bad input is refused before the table is loaded.
        reader.task.rules.parse(position)
    agent, left = reader.follow(), limits.SEARCH_SECONDS
    if asked.seconds or not asked.depth:
        return [agent.query(position, *asked) for position in positions]
    answers: list[Answer] = []
    for position in positions:
        answer, cost = _deepen(agent, position, asked.depth, left, len(answers))
        answers.append(answer)
        left -= cost
    return answers


def _deepen(agent: Agent, position: str, depth: int, budget: float, answered: int) -> tuple[Answer, float]:
    """The answer, and the time that it took. The forecast rests on processor time, which a pause does not inflate."""
    costs: list[float] = []
    spent = 0.0
    while True:
        level = len(costs) + 1
        if level <= _COMPILING_DEPTH:
            agent.query(position, level)
        began, processor_began = awake_time(), time.process_time()
        try:
            with time_limit(budget - spent):
                answer = agent.query(position, level)
        except SearchStopped:
            break
        elapsed = awake_time() - began
        spent += elapsed
        costs.append(max(min(elapsed, time.process_time() - processor_began), 1e-5))
        if level == depth or answer.terminal:
            return answer, spent
        if spent + costs[-1] * _growth(costs, len(answer.actions)) > budget:
            break
    mend = f"send at most {answered} positions, or ask for less depth" if answered else f"ask for depth {len(costs)}"
    raise InputError(
        f"depth {depth} from {quoted(position)} would pass the limit of {limits.SEARCH_SECONDS:g} s "
        f"of search for a request: {mend}"
    )


def _growth(costs: list[float], moves: int) -> float:
    """By how much one more ply multiplies the cost. Alpha-beta's odd and even plies differ, so it looks at two."""
    if len(costs) < 3:
        return moves
    return max(costs[-1] / costs[-2], costs[-2] / costs[-3], 1)
