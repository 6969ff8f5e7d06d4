"""The built-in games as Gymnasium and PettingZoo environments. Importing this registers `qarena/GAME-v0`."""

import os
from typing import Any, ClassVar, cast

import numpy as np

from qarena.core.errors import InputError
from qarena.core.random import seeded
from qarena.games import registry
from qarena.games.registry import make
from qarena.games.rules import Rules
from qarena.games.sokoban.catalog import STARTER
from qarena.games.sokoban.files import read_levels
from qarena.learning.agent import Agent

try:
    import gymnasium
    from gymnasium.spaces import Box, Dict, Discrete
    from pettingzoo import AECEnv  # type: ignore[import-untyped]
except ImportError as error:
    raise ImportError(f"qarena.envs needs {error.name}: install qarena with its `envs` extra") from error

Levels = str | os.PathLike[str] | None

_SOKOBAN_PLANES = ("#", ".*+", "$*", "@+")


class _Episode:
    """One game in progress. Sokoban goes by single steps, so that every game has a few fixed actions."""

    def __init__(self, game: str, levels: Levels = None) -> None:
        self.name = registry.resolve(str(game))
        if self.name not in registry.BUILT_IN:
            raise InputError(f"there are environments for the built-in games only: {', '.join(registry.BUILT_IN)}")
        if levels is not None and self.name != "sokoban":
            raise InputError(f"levels are for sokoban, not for {self.name}")
        if self.name == "sokoban":
            chosen = [STARTER] if levels is None else read_levels(os.fspath(levels)).levels
            self.rules = Rules(make("sokoban", {"steps": True}, chosen))
        else:
            self.rules = Rules(make(self.name))
        self.game = cast(Any, self.rules.game)
        rewards = dict(self.rules.facts.rewards)
        if self.name == "sokoban":  # Pushing a box off a goal takes the bonus back, or a loop would earn it for ever.
            rewards["off_goal"] = -rewards["onto_goal"]
        self._rewards = np.array(list(rewards.values()), np.float64)
        self.restart(0)
        starts = map(self.game.opening, range(self.game.openings())) if self.name == "sokoban" else [self.state]
        self._size = np.max([(len(grid), max(map(len, grid))) for grid in map(self.game.grid, starts)], axis=0)

    def restart(self, seed: int) -> None:
        self.random, self.moves = seeded(seed), 0
        self.state = self.rules.start(self.random)
        self.legal = self.rules.legal(self.state)

    def play(self, action: int) -> float:
        before = self.state
        self.state, reward = self.rules.play(before, action)
        if self.rules.facts.chance:
            self.state = self.rules.sample_outcome(self.state, self.random)
        self.legal, self.moves = self.rules.legal(self.state), self.moves + 1
        if self.name == "sokoban":  # With only a cost for each step, the best play would be to get stuck.
            return float(self.game.shaped_reward(before, action, reward, self.state, self._rewards)[0])
        return reward

    def mask(self) -> np.ndarray:
        mask = np.zeros(self.rules.facts.actions, np.int8)
        mask[self.legal] = 1
        return mask

    def board(self, seat: int) -> np.ndarray:
        grid = self.game.grid(self.state)
        if self.name == "2048":
            return np.array([[min(int(tile or 1).bit_length() - 1, 15) for tile in row] for row in grid], np.int8)
        planes = _SOKOBAN_PLANES if self.name == "sokoban" else ("OX" if seat else "XO")
        board = np.zeros((*self._size, len(planes)), np.int8)
        for y, row in enumerate(grid):
            board[y, : len(row)] = [[label != "" and label in plane for plane in planes] for label in row]
        return board

    def board_space(self) -> Box:
        return Box(0, 15 if self.name == "2048" else 1, self.board(0).shape, np.int8)

    def info(self) -> dict[str, Any]:
        return {"position": self.game.show(self.state)}

    def text(self) -> str:
        grid, empty = self.game.grid(self.state), " " if self.name == "sokoban" else "."
        width = {"sokoban": 1, "2048": 6}.get(self.name, 2)
        return "\n".join("".join((label or empty).rjust(width) for label in row) for row in grid)


def _checked_mode(render_mode: str | None) -> str | None:
    if render_mode not in (None, "ansi"):
        raise InputError(f'render_mode is "ansi" or None, not {render_mode!r}')
    return render_mode


class GymnasiumEnv(gymnasium.Env):
    """One player's view of a game. In a game for two, `opponent` moves in between: an agent, or else at random.

    An action that `info["action_mask"]` rules out changes nothing, and sets `info["illegal"]`.
    """

    metadata: ClassVar[dict[str, Any]] = {"render_modes": ["ansi"], "render_fps": 2}  # type: ignore[misc]

    def __init__(
        self,
        game: str,
        *,
        opponent: Agent | None = None,
        first: bool = True,
        levels: Levels = None,
        render_mode: str | None = None,
    ) -> None:
        self._episode, self._opponent, self._seat = _Episode(game, levels), opponent, int(not first)
        facts = self._episode.rules.facts
        if facts.players == 1 and (opponent or not first):
            raise InputError(f"{facts.name} has one player, so it takes no opponent")
        if opponent and opponent.task.name != facts.name:
            raise InputError(f"the opponent plays {opponent.task.name}, not {facts.name}")
        self.observation_space, self.action_space = self._episode.board_space(), Discrete(facts.actions)
        self.render_mode = _checked_mode(render_mode)

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        self._episode.restart(int(self.np_random.integers(2**63)))
        if self._seat:
            self._reply()
        return self._episode.board(self._seat), self._info(illegal=False)

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        episode, reward, illegal = self._episode, 0.0, int(action) not in self._episode.legal
        if not illegal:
            reward = episode.play(int(action))
            if episode.rules.facts.players == 2 and episode.legal:
                reward -= self._reply()
        return episode.board(self._seat), reward, not episode.legal, False, self._info(illegal)

    def action_masks(self) -> np.ndarray:
        """Whether each action is legal now. Maskable learners call this by name."""
        return self._episode.mask().astype(bool)

    def render(self) -> Any:
        return self._episode.text() if self.render_mode else None

    def _reply(self) -> float:
        episode = self._episode
        choices = episode.legal
        if self._opponent:
            actions, scores = self._opponent.rate(episode.state)
            choices = [action for action, score in zip(actions, scores, strict=True) if score == max(scores)]
        return episode.play(choices[episode.random.below(len(choices))])

    def _info(self, illegal: bool) -> dict[str, Any]:
        return self._episode.info() | {"action_mask": self._episode.mask(), "illegal": illegal}


class PettingZooEnv(AECEnv):
    """Players take turns, as in PettingZoo's own board games. An action that the mask rules out is an error."""

    def __init__(
        self, game: str, *, levels: Levels = None, max_moves: int | None = None, render_mode: str | None = None
    ) -> None:
        super().__init__()
        self._episode, self._max_moves = _Episode(game, levels), max_moves
        facts = self._episode.rules.facts
        self.metadata = {"name": f"qarena_{facts.name}_v0", "render_modes": ["ansi"], "is_parallelizable": False}
        self.render_mode = _checked_mode(render_mode)
        self.possible_agents = [f"player_{seat}" for seat in range(facts.players)]
        self.action_spaces = {agent: Discrete(facts.actions) for agent in self.possible_agents}
        self.observation_spaces = {
            agent: Dict(observation=self._episode.board_space(), action_mask=Box(0, 1, (facts.actions,), np.int8))
            for agent in self.possible_agents
        }
        self._seeds = np.random.default_rng()

    def observation_space(self, agent: str) -> gymnasium.Space:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> gymnasium.Space:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict | None = None) -> None:
        if seed is not None:
            self._seeds = np.random.default_rng(seed)
        self._episode.restart(int(self._seeds.integers(2**63)))
        self.agents = list(self.possible_agents)
        self.rewards, self._cumulative_rewards = dict.fromkeys(self.agents, 0.0), dict.fromkeys(self.agents, 0.0)
        self._publish()

    def observe(self, agent: str) -> dict[str, np.ndarray]:
        board = self._episode.board(self.possible_agents.index(agent))
        return {"observation": board, "action_mask": self._episode.mask() * (agent == self.agent_selection)}

    def step(self, action: Any) -> None:
        mover = self.agent_selection
        if self.terminations[mover] or self.truncations[mover]:
            self._was_dead_step(action)
            return
        if action is None or int(action) not in self._episode.legal:
            raise InputError(f"{mover} cannot play {action}: the legal actions are {self._episode.legal}")
        reward = self._episode.play(int(action))
        self.rewards = {agent: reward if agent == mover else 0.0 - reward for agent in self.agents}
        self._cumulative_rewards[mover] = 0.0
        self._accumulate_rewards()
        self._publish()

    def action_masks(self) -> np.ndarray:
        """Whether each action is legal for the player to move."""
        return self._episode.mask().astype(bool)

    def render(self) -> str | None:
        return self._episode.text() if self.render_mode else None

    def close(self) -> None:
        """It holds nothing open."""

    def _publish(self) -> None:
        episode = self._episode
        self.agent_selection = self.agents[episode.moves % len(self.agents)]
        self.terminations = dict.fromkeys(self.agents, not episode.legal)
        self.truncations = dict.fromkeys(self.agents, bool(episode.legal) and episode.moves == self._max_moves)
        self.infos = {agent: episode.info() for agent in self.agents}


# A step limit also ends the episode of a policy that repeats an illegal action.
for _name, _steps in {"tictactoe": 100, "connect4": 200, "2048": 100_000, "sokoban": 1000}.items():
    gymnasium.register(
        f"qarena/{_name}-v0", f"{__name__}:GymnasiumEnv", max_episode_steps=_steps, kwargs={"game": _name}
    )
