"""Networks of games in plain Python, which all share one set of kernels."""

import numpy as np

from qarena.games.kit import Facts
from qarena.games.kit import game as declare
from qarena.learning.network.layout import AGE
from qarena.play.agent import Agent
from tests.games.turn_games import DiceWithCells, Trio
from tests.learning.helpers import make_task


def plain(name, rules):
    """A compiled game's methods, as a plain game."""
    names = ("facts", "start", "current_player", "over", "legal", "play", "payoff", "key", "cell", "show", "parse")
    chance = ("outcomes", "outcome") * rules.facts().chance
    methods = {one: staticmethod(getattr(rules, one)) for one in (*names, *chance)}
    return declare(compiled=False)(type(name, (), methods | {"__module__": __name__}))


PlainTrio = plain("PlainTrio", Trio())
PlainDice = plain("PlainDice", DiceWithCells())


@declare(compiled=False)
class Marks:
    """Tic-tac-toe, whose cells show the turn only by how many are filled."""

    LINES = ((0, 1, 2), (3, 4, 5), (6, 7, 8), (0, 3, 6), (1, 4, 7), (2, 5, 8), (0, 4, 8), (2, 4, 6))

    def facts(self):
        return Facts("marks", players=2, actions=9, cells=(3,) * 9, shape=(3, 3))

    def start(self, random):
        return "." * 9

    def won(self, state):
        return any(state[a] == state[b] == state[c] != "." for a, b, c in self.LINES)

    def legal(self, state):
        return [] if self.won(state) else [cell for cell, mark in enumerate(state) if mark == "."]

    def play(self, state, move):
        after = state[:move] + "OX"[state.count(".") % 2] + state[move + 1 :]
        return after, float(self.won(after))

    def cell(self, state, number):
        return ".XO".index(state[number])

    def show(self, state):
        return state

    def parse(self, text):
        return text


@declare(compiled=False)
class Pairs:
    """Nim in which a turn is two moves, each of 1 or 2 sticks. A state is (sticks, mover, moves made in this turn)."""

    def facts(self):
        return Facts("pairs", players=2, actions=2, cells=(17, 2))

    def start(self, random):
        return 16, 0, 0

    def current_player(self, state):
        return state[1]

    def legal(self, state):
        return [1, 2][: state[0]]

    def play(self, state, move):
        sticks, mover, made = state
        return (sticks - move, mover ^ made, 1 - made), float(sticks == move)

    def cell(self, state, number):
        return (state[0], state[2])[number]

    def show(self, state):
        return ",".join(map(str, state))

    def parse(self, text):
        return tuple(map(int, text.split(",")))


TRIO, DICE, MARKS, PAIRS = (f"{__file__}:{name}" for name in ("PlainTrio", "PlainDice", "Marks", "Pairs"))
FORMS = {
    "parity and tuples": (MARKS, {"hidden": 100}),
    "three seats": (TRIO, {"hidden": 128, "input_tuples": [[1, 0]]}),
    "actions": (MARKS, {"outputs": 9}),
    "actions of three seats": (TRIO, {"outputs": 4}),
}


def network_task(game, **settings):
    return make_task(game, algorithm="network", **settings)


def random_agent(game, **settings):
    """Every weight that training can move is random."""
    agent = Agent(network_task(game, **settings))
    layout, random = agent.task.algorithm.layout, np.random.default_rng(1)
    agent.table.widen(layout.most_blocks if layout.recipe.hidden else 2)
    weights = agent.value_table.plain_network().weights
    weights[:] = random.normal(0, 0.15, weights.shape)
    weights[:, [AGE, *layout.blank_rows]] = 0
    if layout.rules.turns.zero_sum:
        weights[:, layout.first_head + 1 :: 2] = -weights[:, layout.first_head :: 2]
    return agent
