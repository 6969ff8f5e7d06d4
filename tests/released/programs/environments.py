"""Uses the Gymnasium and PettingZoo environments, as the documentation of commit a480fe9 describes them."""

import gymnasium

import qarena
from qarena.envs import PettingZooEnv

env = gymnasium.make("qarena.envs:qarena/2048-v0")
board, info = env.reset(seed=1)
assert (board.shape, board.dtype, env.action_space.n) == ((4, 4), "int8", 4) and (board > 0).sum() == 2
board, reward, terminated, truncated, info = env.step(int(info["action_mask"].argmax()))
assert not terminated and not truncated and info["position"].count("/") == 3

bot = qarena.load_agent("exact.qarena")
env = gymnasium.make("qarena.envs:qarena/tictactoe-v0", opponent=bot, first=False, render_mode="ansi")
board, info = env.reset(seed=1)
assert board.shape == (3, 3, 2) and board[:, :, 1].sum() == 1 and "X" in env.render()
assert env.step(info["position"].index("X"))[4]["illegal"]

env = gymnasium.make("qarena.envs:qarena/sokoban-v0")
assert env.reset(seed=1)[0].shape[2] == 4
assert env.step(0)[1] == -2

env = PettingZooEnv("connect4", max_moves=20)
env.reset(seed=1)
columns, rewards = iter([0, 1, 0, 1, 0, 1, 0]), {}
for player in env.agent_iter():
    seen, rewards[player], terminated, truncated, info = env.last()
    assert seen["observation"].shape == (6, 7, 2) and len(seen["action_mask"]) == env.action_space(player).n == 7
    env.step(None if terminated or truncated else next(columns))
assert rewards == {"player_0": 1, "player_1": -1}
