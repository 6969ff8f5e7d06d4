"""Rewards that random play never reaches are found, and a table is settled only once every value is right."""

import pytest

from qarena.play.agent import Agent
from tests.learning.helpers import make_task, play

pytestmark = pytest.mark.slow

LOCKS = '''
from qarena.games.kit import Facts, game

@game(compiled=False)
class Lock:
    """Take 1 point now, or go on: 100 after 12 steps."""
    def facts(self): return Facts("lock", players=1, actions=8)
    def start(self, random): return 0
    def legal(self, s): return [] if s < 0 else list(range(8))
    def play(self, s, move): return (-1, 1) if move else (-1, 100) if s % 100 == 11 else (s + 1, 0)
    def parse(self, text): return int(text)
    def show(self, s): return str(s)

class Resetting(Lock):
    def play(self, s, move): return (0, 0) if move > 1 else super().play(s, move)

class Several(Lock):
    def facts(self): return Facts("lock", players=1, actions=8, chance=True)
    def start(self, random): return 100 * random.below(5)

class Slippery(Lock):
    """Each step but the last fails one time in ten."""
    def facts(self): return Facts("lock", players=1, actions=8, chance=True)
    def play(self, s, move): return (-1, 1) if move else (-1, 100) if s == 11 else (s + 1001, 0)
    def outcomes(self, after): return 2 if after > 999 else 1
    def outcome(self, after, number): return ((after - 1000, 0.9), (-1, 0.1))[number] if after > 999 else (after, 1.0)

class Endless(Lock):
    def play(self, s, move): return (-1, 1) if move else (s + 1, 0)
'''


@pytest.fixture(scope="module")
def lock(tmp_path_factory):
    (file := tmp_path_factory.mktemp("locks") / "locks.py").write_text(LOCKS)
    return lambda name, **settings: make_task(f"{file}:{name}", patience=1000, **settings)


def until_settled(task, rounds=100):
    learner, agent = task.algorithm.learner([0], 1), Agent(task)
    for _ in range(rounds):
        if not learner.settled:
            play(learner, 300)
    agent.table.apply(learner.table.cut().rows())
    return learner.settled, agent


@pytest.mark.parametrize(
    ("name", "start", "value"),
    [("Lock", 0, 100), ("Resetting", 0, 100), ("Several", 400, 100), ("Slippery", 0, 100 * 0.9**11)],
)
def test_a_reward_behind_a_lock_is_found_before_the_table_settles(lock, name, start, value):
    settled, agent = until_settled(lock(name))
    assert settled
    assert agent.query(str(start)).value == pytest.approx(value, abs=0.01)
    for state in range(start, start + 12):
        onward, *others = agent.rate(agent.rules.parse(str(state)))[1]
        assert onward > max(others)


def test_a_move_that_only_planning_has_valued_is_known(lock):
    agent = until_settled(lock("Lock"))[1]
    planned, beyond = ((state, 0, agent.rules.play(state, 0)[0]) for state in map(agent.rules.parse, ("10", "50")))
    table = agent.value_table
    assert (table.visits(planned), table.knows(planned), table.knows(beyond)) == (0, True, False)
    assert (agent.query("10").known, agent.query("50").known) == (True, False)


@pytest.mark.parametrize(("name", "settings"), [("Endless", {}), ("Lock", {"after_exploring": "nothing"})])
def test_a_table_that_planning_cannot_vouch_for_never_settles(lock, name, settings):
    assert not until_settled(lock(name, **settings), rounds=25)[0]


def test_only_a_game_with_free_circles_is_discounted(lock):
    assert lock("Lock").spec.recipe.discount == 1 > lock("Resetting").spec.recipe.discount > 0.9999
    assert lock("Resetting", discount=1).spec.recipe.discount == 1
