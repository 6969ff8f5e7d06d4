"""Environments for a user's own games, with any turn order."""

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import api_test

from qarena.core.errors import InputError
from qarena.envs import GymnasiumEnv, PettingZooEnv
from tests.games.plain.games import PLAIN_DICE
from tests.games.turn_games import DICE, TRIO, max_n
from tests.learning.helpers import make_task, trained_agent

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.mark.parametrize("game", [TRIO, DICE, PLAIN_DICE], ids=["cells", "numbers", "text"])
def test_both_libraries_accept_the_environments(game):
    api_test(PettingZooEnv(game), 100)
    check_env(GymnasiumEnv(game, seat=1), skip_render_check=True)


def test_turns_are_skipped_and_each_player_gets_its_rewards_and_payoff():
    env, movers, returns = PettingZooEnv(TRIO), [], np.zeros(3)
    env.reset()
    for sticks in "33221":
        movers.append(env.agent_selection[-1])
        env.step({name: number for number, name in env.infos[env.agent_selection]["moves"].items()}[sticks])
        returns += list(env.rewards.values())
    assert ("".join(movers), all(env.terminations.values())) == ("02120", True)
    assert returns == pytest.approx([1 - 0.03, 0.4 - 0.07, -0.03 - 0.07])


@pytest.mark.parametrize("seat", range(3))
def test_best_play_against_a_perfect_opponent_earns_the_seats_max_n_value(seat):
    agent = trained_agent(make_task(TRIO, "exact"), 300)
    env = GymnasiumEnv(TRIO, opponent=agent, seat=seat)
    (_, info), total, over = env.reset(seed=0), 0.0, False
    while not over:
        action = next(number for number, name in info["moves"].items() if name == agent.act(info["position"]))
        _, reward, over, _, info = env.step(action)
        total += reward
    assert total == pytest.approx(max(max_n(agent.rules.game)[11, 0].values())[seat])


def test_a_seat_that_the_game_lacks_is_refused():
    with pytest.raises(InputError, match="0 to 2"):
        GymnasiumEnv(TRIO, seat=3)


DEBTS = """
from qarena.games.kit import Facts, game

@game(compiled=False)
class Debts:
    def facts(self): return Facts("debts", players=2, actions=3)
    def start(self, random): return 0
    def current_player(self, moves): return moves % 2
    def legal(self, moves): return [1, 2] if moves < 6 else []
    def play(self, moves, move): return moves + 1, -7.0 * move
    def payoff(self, moves, player): return -5000.0
    def show(self, moves): return str(moves)
    def parse(self, text): return int(text)
"""


def test_stalling_is_worse_than_the_worst_game_and_comes_to_an_end(tmp_path):
    (tmp_path / "debts.py").write_text(DEBTS)
    env = GymnasiumEnv(f"{tmp_path}/debts.py:Debts")
    illegal = int(env.reset(seed=0)[1]["action_mask"].argmin())
    steps = [env.step(illegal) for _ in range(300)]
    assert {reward for _, reward, *_ in steps} == {-5000 - 3 * 14}
    assert [truncated for *_, truncated, _ in steps] == [False] * 299 + [True]
