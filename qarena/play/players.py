"""The players: baselines, search without a table, perfect play, tables, and a user's function."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from operator import itemgetter

from qarena.core.errors import InputError
from qarena.core.random import Random, seeded
from qarena.games.contract import State
from qarena.games.rules import Rules
from qarena.play.agent import Agent
from qarena.play.choice import GREEDY, MoveChooser, PlayOptions
from qarena.play.function_players import FunctionChooser, PlayerSource
from qarena.play.playouts import Chooser, choose
from qarena.search.analysis import Analysis
from qarena.search.ismcts import Ismcts
from qarena.search.mcts import Mcts
from qarena.search.policy import BARE, HEURISTIC, LEVEL, RANDOM, SOONER, TABLE, Policy, heuristic_q, policy
from qarena.search.searcher import Searcher
from qarena.tables.value_table import QFunction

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
    options: PlayOptions = GREEDY
    """How its `agent` plays."""


def yardsticks(rules: Rules) -> list[str]:
    """The baselines to measure by. In a game without a heuristic, `heuristic` can be worse than `random`."""
    return list(BASELINES) if rules.definition.has_heuristic(rules.game) else ["random"]


def baseline(rules: Rules, name: str, beside: Agent | None = None) -> Player:
    """`beside` changes nothing in its play, but lets it use the kernels that are compiled for that agent."""
    values: QFunction | None = beside.value_table.q_function() if beside and not beside.mixes else None
    return Player(name, policy(rules, BASELINES[name], values))


def by_table(name: str, agent: Agent, options: PlayOptions = GREEDY) -> Player:
    """It plays as the agent does: where an exact table has learned nothing, by a short search."""
    if options.bare or not (options.searches or agent.task.algorithm.row_per_position):
        return as_learned(name, agent, options)
    chooser = MoveChooser(agent.rules, agent.fork().analyse, options, agent.calibration)
    return Player(name, chooser, chooser.rate, agent, options)


def as_learned(name: str, agent: Agent, options: PlayOptions = GREEDY) -> Player:
    """No search makes up for what the table lacks, so this is the player by which learning is measured."""
    chooser = MoveChooser(agent.rules, agent.fork().consult, options, agent.calibration)
    if agent.mixes:
        return Player(name, chooser, chooser.rate, agent, options)
    kind = BARE if options.bare else TABLE if options.level is None else LEVEL
    compiled = policy(agent.rules, kind, agent.value_table.q_function(), chooser.temperature)
    return Player(name, chooser if options.searches else compiled, chooser.rate, agent, options)


def pausing(rules: Rules, player: Player, pause: Callable[[], None]) -> Player:
    """The same player, but it calls `pause` before each move, unless all its games are soon over anyway."""
    if (chooser := player.chooser) is None or (rules.definition.compiled and isinstance(chooser, Policy)):
        return player

    def move(state: State, random: Random) -> int:
        pause()
        return choose(rules, chooser, state, random)

    return replace(player, chooser=move)


def by_search(name: str, rules: Rules, options: PlayOptions) -> Player:
    chooser = MoveChooser(rules, partial(Searcher(rules).analyse, heuristic_q(rules)), options)
    return Player(name, chooser, chooser.rate)


def by_mcts(name: str, rules: Rules, playouts: int) -> Player:
    mcts = Mcts(rules, playouts)
    return Player(name, mcts.choose, mcts.rate)


def by_ismcts(name: str, rules: Rules, playouts: int) -> Player:
    ismcts = Ismcts(rules, playouts)
    return Player(name, ismcts.choose, ismcts.rate)


def by_function(name: str, rules: Rules, source: PlayerSource) -> Player:
    return Player(name, FunctionChooser(name, rules, source))


def perfect(name: str, rules: Rules) -> Player:
    """Solves the whole game first. It wins as soon and loses as late as it can, and draws by any move that will."""
    if rules.has_views:
        rules.require_search("the perfect player")
    solver = _MaxN(rules)
    if rules.facts.players == 1 or rules.facts.chance or not solver.solves(rules.start(seeded(0))):
        raise InputError(
            f"{rules.facts.name} has no perfect player, which takes a game for two or more, without chance or "
            f"repetition, and of at most {MOST_SOLVED_POSITIONS:,} positions: try search:4 or mcts:1000"
        )
    return Player(name, MoveChooser(rules, lambda state, *_: Analysis(*solver.rate(state))), solver.rate)


class _MaxN:
    """Max^n with a memo of every position's values. With two players in a zero-sum game, that is minimax."""

    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self._values: dict[int, list[float]] = {}
        """Each seat's value. Where players alternate, seat 0 is whoever moves in that position."""

    def solves(self, state: State) -> bool:
        try:
            self.rate(state)
        except InputError:
            return False
        return True

    def rate(self, state: State) -> Rated:
        mover, moves = self._moves(state, 0)
        return list(moves), [values[mover] for values in moves.values()]

    def _moves(self, state: State, depth: int) -> tuple[int, dict[int, list[float]]]:
        """The mover, and what each of its actions is worth to each seat."""
        if len(self._values) > MOST_SOLVED_POSITIONS or depth > _LONGEST_SOLVED_GAME:
            raise InputError("this position is too large for the perfect player to solve")
        rules, moves = self._rules, {}
        actions = rules.legal(state)
        mover = rules.mover(state) if actions else 0
        for action in actions:
            after, reward = rules.play(state, action)
            later = self._value(after, depth + 1)[:: 1 if rules.names_mover else -1]
            moves[action] = [
                now + (1 - SOONER) * then for now, then in zip(rules.rewards(mover, reward), later, strict=True)
            ]
        return mover, moves

    def _value(self, state: State, depth: int) -> list[float]:
        if (key := self._rules.key(state)) not in self._values:
            mover, moves = self._moves(state, depth)
            self._values[key] = max(moves.values(), key=itemgetter(mover)) if moves else self._rules.payoffs(state)
        return self._values[key]
