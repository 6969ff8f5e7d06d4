"""Games as Gymnasium and PettingZoo environments. Importing this registers `qarena/GAME-v0`."""

from typing import Any, ClassVar

import numpy as np

from qarena.core.errors import InputError
from qarena.play.agent import Agent
from qarena.play.choice import MoveChooser

try:
    import gymnasium
    from gymnasium.spaces import Box, Dict, Discrete
    from pettingzoo import AECEnv  # type: ignore[import-untyped]
except ImportError as error:
    raise ImportError(f"qarena.envs needs {error.name}: install qarena with its `envs` extra") from error

from qarena.api.env_episodes import Levels, episode_of

_MOST_STARTS = 1000
_ILLEGAL_TRIES = 100
"""For each action that there is. A policy that draws actions blindly finds the one legal action well before."""


def _checked_mode(render_mode: str | None) -> str | None:
    if render_mode not in (None, "ansi"):
        raise InputError(f'render_mode is "ansi" or None, not {render_mode!r}')
    return render_mode


class GymnasiumEnv(gymnasium.Env):
    """One player's view of a game. `opponent` makes the other players' moves in between: an agent, or else at random.

    The player has the first seat, the second if `first` is false, or any `seat` from 0.
    An action that `info["action_mask"]` rules out changes nothing, sets `info["illegal"]`, and costs as much as the
    worst game that random play finds, so that stalling never pays. A long run of them truncates the episode.
    """

    metadata: ClassVar[dict[str, Any]] = {"render_modes": ["ansi"], "render_fps": 2}  # type: ignore[misc]

    def __init__(
        self,
        game: str,
        *,
        opponent: Agent | None = None,
        first: bool = True,
        seat: int | None = None,
        levels: Levels = None,
        render_mode: str | None = None,
    ) -> None:
        self._episode, self._opponent, self._seat = (
            episode_of(game, levels),
            opponent,
            int(not first) if seat is None else seat,
        )
        facts = self._episode.rules.facts
        if facts.players == 1 and (opponent or not first):
            raise InputError(f"{facts.name} has one player, so it takes no opponent")
        if self._seat not in range(facts.players):
            raise InputError(f"the seats of {facts.name} are 0 to {facts.players - 1}, not {seat!r}")
        if opponent and opponent.task.name != facts.name:
            raise InputError(f"the opponent plays {opponent.task.name}, not {facts.name}")
        self.observation_space, self.action_space = self._episode.board_space(), Discrete(facts.actions)
        self.render_mode = _checked_mode(render_mode)
        self._owed = 0.0
        """What the player was paid before its first move. The first step hands it over."""
        self._illegal_in_a_row = 0

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        for _ in range(_MOST_STARTS):
            self._episode.restart(int(self.np_random.integers(2**63)))
            self._owed, self._illegal_in_a_row = self._replies(), 0
            if self._episode.legal:
                return self._episode.board(self._seat), self._info(illegal=False)
        raise InputError(f"{_MOST_STARTS} games in a row ended before seat {self._seat} had a move")

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        episode, illegal = self._episode, int(action) not in self._episode.legal
        self._illegal_in_a_row = self._illegal_in_a_row + 1 if illegal else 0
        if illegal:
            reward = episode.worst_loss if episode.legal else 0.0
        else:
            reward, self._owed = self._owed + episode.step(int(action))[self._seat] + self._replies(), 0.0
        stalled = self._illegal_in_a_row >= _ILLEGAL_TRIES * episode.rules.facts.actions
        return episode.board(self._seat), reward, not episode.legal, stalled, self._info(illegal)

    def action_masks(self) -> np.ndarray:
        """Whether each action is legal now. Maskable learners call this by name."""
        return self._episode.mask().astype(bool)

    def render(self) -> Any:
        return self._episode.text(self._seat) if self.render_mode else None

    def _replies(self) -> float:
        """Plays on until it is the player's turn or the game is over, and returns what that pays the player."""
        episode, paid = self._episode, 0.0
        while episode.legal and episode.now.mover != self._seat:
            if self._opponent:
                action = MoveChooser(episode.rules, self._opponent.analyse)(episode.state, episode.chance)
            else:
                action = episode.now.legal[episode.chance.below(len(episode.now.legal))]
            paid += episode.play(action).rewards[self._seat]
        return paid

    def _info(self, illegal: bool) -> dict[str, Any]:
        return self._episode.info(self._seat) | {"action_mask": self._episode.mask(), "illegal": illegal}


class PettingZooEnv(AECEnv):
    """Players take turns, as in PettingZoo's own board games. An action that the mask rules out is an error."""

    def __init__(
        self, game: str, *, levels: Levels = None, max_moves: int | None = None, render_mode: str | None = None
    ) -> None:
        super().__init__()
        self._episode, self._max_moves = episode_of(game, levels), max_moves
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
            raise InputError(f"{mover} cannot play {action}: the legal actions are {list(self._episode.legal)}")
        self.rewards = dict(zip(self.possible_agents, self._episode.step(int(action)), strict=True))
        self._cumulative_rewards[mover] = 0.0
        self._accumulate_rewards()
        self._publish()

    def action_masks(self) -> np.ndarray:
        """Whether each action is legal for the player to move."""
        return self._episode.mask().astype(bool)

    def render(self) -> str | None:
        return self._episode.text(self._episode.now.mover) if self.render_mode else None

    def close(self) -> None:
        """It holds nothing open."""

    def _publish(self) -> None:
        episode = self._episode
        self.agent_selection = self.possible_agents[episode.now.mover]
        self.terminations = dict.fromkeys(self.agents, not episode.legal)
        self.truncations = dict.fromkeys(self.agents, bool(episode.legal) and episode.moves == self._max_moves)
        self.infos = {agent: episode.info(self.possible_agents.index(agent)) for agent in self.agents}


# A step limit also ends the episode of a policy that repeats an illegal action.
for _name, _steps in {"tictactoe": 100, "connect4": 200, "2048": 100_000, "sokoban": 1000}.items():
    gymnasium.register(
        f"qarena/{_name}-v0", f"{__name__}:GymnasiumEnv", max_episode_steps=_steps, kwargs={"game": _name}
    )
