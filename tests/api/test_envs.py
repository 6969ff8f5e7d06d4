import warnings

import gymnasium
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import api_test, seed_test

import qarena
from qarena.core.errors import InputError
from qarena.envs import GymnasiumEnv, PettingZooEnv
from qarena.games.registry import BUILT_IN
from tests.stored_runs import StoredRun


@pytest.mark.parametrize("game", BUILT_IN)
def test_gymnasiums_checker_has_no_complaint(game):
    with warnings.catch_warnings(action="error"):
        check_env(gymnasium.make(f"qarena/{game}-v0").unwrapped)


@pytest.mark.filterwarnings("ignore::UserWarning")  # it advises against masks in a Dict, but for its own games by name
@pytest.mark.parametrize("game", BUILT_IN)
def test_pettingzoos_checkers_pass(game):
    api_test(PettingZooEnv(game, max_moves=50), num_cycles=100)
    seed_test(lambda: PettingZooEnv(game), num_cycles=20)


def test_each_player_sees_its_own_marks_first_and_the_loser_pays():
    env = PettingZooEnv("tictactoe")
    env.reset(seed=0)
    for action in (0, 3, 1, 4):
        env.step(action)
    with pytest.raises(InputError, match="cannot play 4"):
        env.step(4)
    env.step(2)
    assert env.rewards == {"player_0": 1, "player_1": -1}
    assert env.observe("player_1")["observation"][:, :, 0].tolist() == [[0, 0, 0], [1, 1, 0], [0, 0, 0]]
    assert env.infos["player_0"] == {"position": "XXXOO...."}


def test_an_illegal_action_changes_nothing():
    env = GymnasiumEnv("tictactoe", first=False)
    board, info = env.reset(seed=1)
    after, reward, ended, _, then = env.step(info["position"].index("X"))
    assert ((after == board).all(), reward, ended, then["illegal"]) == (True, 0, False, True)


def test_a_trained_opponent_wins_and_never_loses(tmp_path):
    StoredRun(tmp_path).train(50_000).checkpoint()
    agent = qarena.open_run(tmp_path / "demo").agent()
    env, rewards = gymnasium.make("qarena.envs:qarena/tictactoe-v0", opponent=agent), set()
    env.action_space.seed(0)
    for seed in range(100):
        info, ended = env.reset(seed=seed)[1], False
        while not ended:
            _, reward, ended, _, info = env.step(env.action_space.sample(info["action_mask"]))
        rewards.add(reward)
    assert rewards == {-1, 0}


@pytest.mark.parametrize(("limit", "last"), [(1, (-2, False, True)), (2, (1000, True, False))])
def test_sokoban_is_truncated_only_if_it_is_unsolved(tmp_path, limit, last):
    (tmp_path / "level.xsb").write_text("######\n#@$ .#\n######\n")
    env = PettingZooEnv("sokoban", levels=tmp_path / "level.xsb", max_moves=limit)
    env.reset()
    for _ in range(limit):
        env.step("lurd".index("r"))
    assert env.last()[1:4] == last
