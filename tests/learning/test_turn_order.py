"""A zero-sum game needs one value for each position, whether or not it has `current_player`."""

import json
from pathlib import Path

import numpy as np
import pytest

from qarena import load_agent
from qarena.learning.turn_cells import cells_show_turn
from tests.games.turn_games import max_n
from tests.learning.helpers import make_task, trained_agent

pytestmark = pytest.mark.slow

RACE = '''
from qarena.games.kit import Facts, game

@game(compiled=False)
class Race:
    """Each move goes 1 or 2 steps, and whoever has gone 6 wins. A state is both players' steps, the turn and a coin.

    With `again`, going 2 tosses the coin, which may take a step back and give another move.
    """

    again = False

    def facts(self): return Facts("race", players=2, actions=2, chance=self.again, cells=(8, 8, 2, 2))
    def start(self, random): return 0, 0, 0, 0
    def legal(self, state): return [] if max(state[:2]) >= 6 else [1, 2]
    def play(self, state, steps):
        first, second, turn, _ = state
        first, second = (first, second + steps) if turn else (first + steps, second)
        won = max(first, second) >= 6
        return (first, second, 1 - turn, int(self.again and steps == 2 and not won)), int(won)
    def cell(self, state, number): return state[number]
    def parse(self, text): return tuple(map(int, text.split(",")))
    def show(self, state): return ",".join(map(str, state))

class Named(Race):
    def current_player(self, state): return state[2]

class Turned(Named):
    def cell(self, state, number): return state[number ^ state[2]] if number < 2 else 0

class Blind(Named):
    def cell(self, state, number): return state[number] if number < 2 else 0

class Shared(Named):
    """Both players add to the first count."""
    def play(self, state, steps): return (state[0] + steps, 0, 1 - state[2], 0), int(state[0] + steps >= 6)
    def cell(self, state, number): return state[0] if number == 0 else 0

class Again(Named):
    again = True
    def play(self, state, steps):
        after, reward = super().play(state, steps)
        return (*after[:2], state[2], 0) if state[state[2]] == 3 and steps == 1 else after, reward
    def outcomes(self, after): return 1 + after[3]
    def outcome(self, after, number):
        first, second, turn, tossed = after
        if number: return (first - 2 * turn, second - 2 + 2 * turn, 1 - turn, 0), 0.25
        return (first, second, turn, 0), 1 - 0.25 * tossed
'''


@pytest.fixture(scope="module")
def race(tmp_path_factory):
    (file := tmp_path_factory.mktemp("race") / "race.py").write_text(RACE)
    return lambda name, **settings: make_task(f"{file}:{name}", **settings)


class Reference:
    """The plain game with what `max_n` asks of it. The end pays the loser, since `max_n` pays a reward to one side."""

    def __init__(self, task):
        self.rules = task.rules.game.rules.game

    def __getattr__(self, name):
        return getattr(self.rules, name)

    def over(self, state):
        return not self.rules.legal(state)

    def legal(self, state, actions):
        actions[:2] = 1, 2
        return 2

    def payoff(self, state, player):
        return -1.0 * (state[player] < 6)


def errors(agent):
    game = Reference(agent.task)
    for state, moves in max_n(game).items():
        for move, values in zip(agent.query(game.show(state)).actions, moves.values(), strict=True):
            yield abs(move.q - values[state[2]])


@pytest.mark.parametrize("algorithm", ["exact", "ntuple"])
def test_current_player_changes_neither_the_recipe_nor_the_memory_nor_the_table(race, algorithm):
    plain, named = (race(name, algorithm=algorithm) for name in ("Race", "Named"))
    assert plain.spec.recipe == named.spec.recipe
    assert plain.algorithm.memory_bytes() == named.algorithm.memory_bytes()
    assert trained_agent(plain, 200).value_table.rows() == trained_agent(named, 200).value_table.rows()


@pytest.mark.parametrize(("name", "shown"), [("Named", True), ("Turned", True), ("Shared", True), ("Blind", False)])
def test_seats_share_weights_only_if_the_cells_show_the_turn(race, name, shown):
    task = race(name)
    assert (cells_show_turn(task.rules), task.algorithm.per_seat) == (shown, not shown)


@pytest.mark.parametrize(
    ("settings", "episodes", "tolerance"),
    [
        ({"algorithm": "exact"}, 300, 1e-6),
        ({"algorithm": "exact", "rows": "actions"}, 300, 1e-6),
        ({"algorithm": "exact", "expected_outcomes": 0, "planning_steps": 0, "epsilon": 1}, 10_000, 0.25),
        ({"algorithm": "ntuple", "per_seat": False, "tuples": "0123", "tanh": False, "epsilon": 1}, 10_000, 0.25),
    ],
    ids=["planned", "by action", "sampled", "ntuple"],
)
def test_one_value_serves_where_a_move_or_chance_keeps_the_turn(race, settings, episodes, tolerance):
    agent = trained_agent(race("Again", **settings), episodes)
    assert not agent.task.algorithm.per_seat
    assert np.mean(list(errors(agent))) < tolerance / 4


@pytest.mark.parametrize("algorithm", ["exact", "ntuple"])
def test_the_value_of_a_position_is_given_for_either_seat(race, algorithm):
    agent = trained_agent(race("Named", algorithm=algorithm, epsilon=1), 2000)
    first, second = (agent.values(["2,0,1,0", "4,2,1,0", "2,2,0,0"], player) for player in (0, 1))
    assert first.tolist() == (-second).tolist() == pytest.approx([1, 1, 1], abs=0.5)


@pytest.mark.parametrize("algorithm", ["exact", "ntuple"])
@pytest.mark.parametrize(("name", "per_seat"), [("Race", False), ("Named", True)])
def test_a_table_stored_in_either_form_answers_as_it_did(race, name, per_seat, algorithm):
    """Commit a099bb6 wrote these samples and their answers. There `current_player` gave each seat its own values."""
    samples, table = Path(__file__).with_name("samples"), f"{name.lower()}-{algorithm}"
    agent = load_agent(samples / f"turn-order-{table}-1.qarena", game=race(name).spec.game)
    assert agent.task.algorithm.per_seat == per_seat
    for position, values in json.loads((samples / "turn-order-1.json").read_text())[table].items():
        assert [move.q for move in agent.query(position).actions] == pytest.approx(values, abs=1e-5)
