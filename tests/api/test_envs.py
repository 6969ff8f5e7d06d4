import copy
import pickle
import warnings
from functools import partial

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
        warnings.simplefilter("ignore", ImportWarning)  # Pygal's import hook causes one at any first import.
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


def test_an_illegal_action_changes_nothing_and_costs_a_loss():
    env = GymnasiumEnv("tictactoe", first=False)
    board, info = env.reset(seed=1)
    after, reward, ended, _, then = env.step(info["position"].index("X"))
    assert ((after == board).all(), reward, ended, then["illegal"]) == (True, -1, False, True)


def test_an_illegal_action_costs_more_than_any_step_of_a_game_for_one():
    env = GymnasiumEnv("sokoban")
    env.reset(seed=0)
    assert env.step(4)[1] <= -1000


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


def test_pushing_a_box_off_its_goal_and_back_gains_nothing(tmp_path):
    (tmp_path / "level.xsb").write_text("########\n#      #\n# @*   #\n#   $. #\n#      #\n########\n")
    env = GymnasiumEnv("sokoban", levels=tmp_path / "level.xsb")
    start = env.reset(seed=0)[1]["position"]
    steps = [env.step("lurd".index(letter)) for letter in "rurrdlulld"]
    assert steps[-1][4]["position"] == start
    assert [reward for _, reward, *_ in steps if reward != -1] == [-12, 10]


def test_action_masks_are_the_legal_actions():
    solo, duel = GymnasiumEnv("tictactoe"), PettingZooEnv("tictactoe")
    solo.reset(seed=0)
    position = solo.step(4)[4]["position"]
    assert (solo.action_masks().dtype, solo.action_masks().tolist()) == (bool, [cell == "." for cell in position])
    duel.reset(seed=0)
    duel.step(4)
    assert duel.action_masks().tolist() == [cell != 4 for cell in range(9)]


@pytest.fixture(scope="module")
def opponent(tmp_path_factory):
    runs = tmp_path_factory.mktemp("runs")
    StoredRun(runs).train(2000).checkpoint()
    return qarena.open_run(runs / "demo").agent()


def positions_to_the_end(env):
    positions = []
    while env.action_masks().any() and len(positions) < 20:
        positions.append(env.step(env.action_masks().argmax())[4]["position"])
    return positions


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
@pytest.mark.parametrize("game", BUILT_IN)
def test_a_copy_of_an_environment_goes_on_alike(opponent, game, duplicate):
    env = GymnasiumEnv(game, opponent=opponent if game == "tictactoe" else None)
    env.reset(seed=3)
    env.step(env.action_masks().argmax())
    assert positions_to_the_end(duplicate(env)) == positions_to_the_end(env) != []


def test_spawned_vector_environments_play_as_local_ones_do(opponent):
    makers = [partial(GymnasiumEnv, "tictactoe", opponent=opponent)]
    seen = []
    for envs in (gymnasium.vector.SyncVectorEnv(makers), gymnasium.vector.AsyncVectorEnv(makers, context="spawn")):
        envs.reset(seed=1)
        seen.append([envs.step([envs.call("action_masks")[0].argmax()])[4]["position"][0] for _ in range(3)])
        envs.close()
    assert seen[0] == seen[1]
