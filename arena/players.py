"""The players: baselines, search without a table, perfect play, and tables."""

from collections.abc import Callable
from dataclasses import dataclass

from qarena.arena.playouts import Chooser
from qarena.arena.supervision import supervised
from qarena.core.errors import InputError
from qarena.core.random import Random, seeded
from qarena.core.watchdog import Watch
from qarena.games.contract import State
from qarena.games.rules import Rules
from qarena.learning.agent import Agent
from qarena.learning.algorithm import QFunction
from qarena.learning.policy import BARE, HEURISTIC, RANDOM, SOONER, TABLE, HeuristicQ, policy
from qarena.learning.search.searcher import Searcher, check_depth

BASELINES = {"random": RANDOM, "heuristic": HEURISTIC}
MOST_SOLVED_POSITIONS = 100_000
_LONGEST_SOLVED_GAME = 300

Rated = tuple[list[int], list[float]]
"""The legal actions of a position, and what each is worth."""


@dataclass(frozen=True)
class Player:
    """It holds scratch space, so it is for one thread."""

    name: str
    chooser: Chooser | None
    """None for a person."""
    rate: Callable[[State], Rated] | None = None
    agent: Agent | None = None


def baseline(rules: Rules, name: str, beside: Agent | None = None) -> Player:
    """`beside` changes nothing in its play, but lets it use the kernels that are compiled for that agent."""
    values: QFunction | None = beside.value_table.q_function() if beside else None
    return Player(name, policy(rules, BASELINES[name], values))


def table_chooser(agent: Agent, depth: int = 1, bare: bool = False) -> Chooser:
    check_depth(depth)
    if depth == 1:
        return policy(agent.rules, BARE if bare else TABLE, agent.value_table.q_function())
    return _greedy(lambda state: agent.rate(state, depth, only_best=True))


def by_table(name: str, agent: Agent, depth: int = 1, bare: bool = False) -> Player:
    return Player(name, table_chooser(agent, depth, bare), lambda state: agent.rate(state, depth), agent)


def by_search(name: str, rules: Rules, depth: int) -> Player:
    check_depth(depth)
    searcher, heuristic = Searcher(rules), HeuristicQ(rules.sign)
    chooser = _greedy(lambda state: searcher.rate(heuristic, state, depth, only_best=True))
    return Player(name, chooser, lambda state: searcher.rate(heuristic, state, depth))


def perfect(name: str, rules: Rules) -> Player:
    """Solves the whole game first. It wins as soon and loses as late as it can, and draws by any move that will."""
    solver = _Minimax(rules)
    if rules.facts.players != 2 or rules.facts.chance or not supervised(rules, solver.solves, rules.start(seeded(0))):
        raise InputError(
            f"{rules.facts.name} has no perfect player, which takes a game for two without chance or repetition and of "
            f"at most {MOST_SOLVED_POSITIONS:,} positions: try search:4"
        )
    return Player(name, _greedy(solver.rate), solver.rate)


def _greedy(rate: Callable[[State], Rated]) -> Chooser:
    def choose(state: State, ties: Random) -> int:
        actions, scores = rate(state)
        top = max(scores)
        best = [action for action, score in zip(actions, scores, strict=True) if score == top]
        return best[ties.below(len(best))]

    return choose


class _Minimax:
    """Minimax with a memo of every position's value."""

    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self._values: dict[int, float] = {}

    def solves(self, state: State) -> bool:
        try:
            self.rate(state)
        except InputError:
            return False
        return True

    def rate(self, state: State, depth: int = 0) -> Rated:
        if len(self._values) > MOST_SOLVED_POSITIONS or depth > _LONGEST_SOLVED_GAME:
            raise InputError("this position is too large for the perfect player to solve")
        actions, scores = self._rules.legal(state), []
        for action in actions:
            with Watch(self._rules.facts.name):
                after, reward = self._rules.play(state, action)
            key = self._rules.key(after)
            if key not in self._values:
                self._values[key] = max(self.rate(after, depth + 1)[1], default=0.0)
            scores.append(reward - (1 - SOONER) * self._values[key])
        return actions, scores
