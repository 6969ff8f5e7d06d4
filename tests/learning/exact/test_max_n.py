"""Any turn order and expected updates, against value iteration."""

from functools import cache

import pytest

from qarena.core.errors import InputError
from qarena.play.agent import Agent
from qarena.store.merging import merge_round
from qarena.store.train_stats import TrainStats
from tests.games.helpers import edited, edited_game
from tests.games.turn_games import DICE, TRIO, max_n
from tests.learning.helpers import largest_error, make_task, play, take_changes, trained_agent

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("rows", ["afterstates", "actions"])
@pytest.mark.parametrize("players", [1, 2, 3, 8])
def test_every_players_value_of_every_move_is_learned(players, rows):
    task = make_task(TRIO, "exact", rows=rows, planning_steps=0, **{"game.players": players, "game.sticks": 7})
    assert largest_error(trained_agent(task, 10_000)) < 1e-9


@pytest.mark.parametrize("rows", ["afterstates", "actions"])
def test_expected_updates_reach_the_exact_values_where_chance_decides_the_turn_and_the_end(rows):
    assert largest_error(trained_agent(make_task(DICE, rows=rows, planning_steps=0, epsilon=1), 20_000)) < 1e-6


@pytest.mark.parametrize("rows", ["afterstates", "actions"])
@pytest.mark.parametrize(
    ("game", "options"), [(TRIO, {"game.sticks": 30}), (DICE, {"game.goal": 9})], ids=["trio", "dice"]
)
def test_planning_reaches_the_positions_that_a_few_episodes_never_do(game, options, rows):
    """One episode a call makes each pass stop and go on many times."""
    task = make_task(game, "exact", rows=rows, **options)
    learner, agent = task.algorithm.learner([0], 1), Agent(task)
    stats = sum((play(learner, 1) for _ in range(200)), TrainStats())
    agent.table.apply(learner.table.cut().rows())
    assert largest_error(agent, only_best=True) < 1e-6
    assert agent.table.rows().columns["visits"].sum() == stats.moves * task.rules.facts.players
    unplanned = trained_agent(make_task(game, "exact", rows=rows, planning_steps=0, **options), 200)
    assert largest_error(unplanned, only_best=True) > 0.1


def test_planning_leaves_room_for_episodes_in_a_game_too_large_for_the_table():
    learner = make_task(DICE, max_rows=100_000, max_moves=20, **{"game.goal": 1000}).algorithm.learner([0], 1)
    for _ in range(400):
        play(learner, 1)
    assert 75_000 <= len(learner.table) < 85_000


def test_steps_that_shrink_converge_where_constant_ones_do_not():
    sampled = {"expected_outcomes": 0, "planning_steps": 0, "epsilon": 1}
    assert largest_error(trained_agent(make_task(DICE, **sampled), 200_000)) < 0.1
    constant = make_task(DICE, learning_rate_power=0, learning_rate=0.1, **sampled)
    assert largest_error(trained_agent(constant, 200_000)) > 0.2


@pytest.mark.parametrize("game", [TRIO, DICE])
def test_rounds_merged_from_three_workers_reach_the_same_values(game):
    task = make_task(game, "exact", epsilon=1)
    learners, agent = [task.algorithm.learner([seed], 1) for seed in range(3)], Agent(task)
    for _ in range(60):
        for learner in learners:
            play(learner, 100, workers=3)
        for merged in merge_round(task.schema, [iter([take_changes(one.table)]) for one in learners]):
            for table in (agent.table, *(learner.table for learner in learners)):
                table.apply(merged)
    assert largest_error(agent) < 1e-6


def test_a_fixed_opponent_is_exploited_and_its_moves_are_counted():
    """Against random play the first player's lead is greater than against best play."""
    task = make_task(DICE, opponent="random", **{"game.goal": 2})
    stats = play(task.algorithm.learner([0], 1), 2000)
    assert 0.4 < stats.counts["rival_moves"] / stats.moves < 0.6
    best_play = max(values[0] for values in max_n(task.rules.game)[0, 0, 0, 0].values())
    assert trained_agent(task, 50_000).query("start").value > best_play


def test_two_players_without_payoff_lose_what_the_other_gains(tmp_path):
    """Whoever takes the last stick is paid -1 by `play`, and the same game is written with `payoff` for comparison."""
    two, rewards = ("players: int = 3", "players: int = 2"), "-0.07 if action == 2 else -0.03 if action == 3 else 0.0"
    payoff = "1.0 if player == state[1] else 0.4 if player == (state[1] + 1) % self.players else 0.0"
    by_payoff = edited_game(TRIO, tmp_path, two, (rewards, "0.0"), (payoff, "-1 if player == state[1] else 1"))
    by_reward = edited(TRIO, tmp_path, two, (rewards, "0.0 if left else -1.0"), ("def payoff", "def unused"))
    assert largest_error(trained_agent(make_task(by_reward, "exact"), 5000), by_payoff) == 0


def test_settings_that_change_the_rewards_are_refused():
    with pytest.raises(InputError, match="change what the game itself pays"):
        make_task(DICE, draw=0.5)


WINDY_NIM = """
from qarena.games.kit import Facts, game

@game(compiled=False)
class WindyNim:
    def facts(self): return Facts("windy", players=2, actions=2, chance=True)
    def start(self, random): return 12, False
    def legal(self, state): return [1, 2][: state[0]]
    def play(self, state, taken): return (state[0] - taken, True), int(taken == state[0])
    def outcomes(self, after): return 2
    def outcome(self, after, number): return (after[0] - number * (after[0] > 1), False), (0.7, 0.3)[number]
    def parse(self, text): return int(text), False
    def show(self, state): return str(state[0])
"""


@cache
def windy_q(sticks, taken):
    left = sticks - taken
    replies = [max(windy_q(now, one) for one in (1, 2)[:now]) for now in (left, max(1, left - 1)) if left]
    return -0.7 * replies[0] - 0.3 * replies[1] if left else 1


@pytest.mark.parametrize(("planning_steps", "episodes"), [(0, 500), (8, 5)])
def test_players_who_alternate_learn_exact_values_despite_chance(tmp_path, planning_steps, episodes):
    (tmp_path / "game.py").write_text(WINDY_NIM)
    agent = trained_agent(make_task(f"{tmp_path}/game.py:WindyNim", planning_steps=planning_steps, epsilon=1), episodes)
    for sticks in range(2, 12):
        assert [move.q for move in agent.query(str(sticks)).actions] == [round(windy_q(sticks, n), 6) for n in (1, 2)]
