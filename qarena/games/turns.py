"""Who moves and who is paid. `Rules.turns` is one of three classes with the same methods.

A kernel that takes it as an argument is compiled for that class alone, so alternating games pay nothing for the others.

A player's return is the sum of `reward_to` over the moves, plus its `payoff` when the game is over. The payoff comes
with the move that ends the game, whether the move itself or chance after it does so, and is discounted like that move's
reward. Each player maximises its own return (max^n), and every value is a player's expected return from there on:

    q_for(player) = reward_to(player) + V(player, after)
    V(player, after) = the known value, if there is one; otherwise the mean, over chance's outcomes, of
                       payoff(player)                                    where the game is then over
                       discount * q_for(player) of the mover's best move elsewhere

`QFunction.q` is the mover's value. The tables of `AnyOrder` games have `q_for` as well, which gives anybody's.
"""

from typing import NamedTuple, cast

import numpy as np

from qarena.core.errors import InputError
from qarena.core.jit.decorators import compiled
from qarena.games.contract import MAX_PLAYERS, Facts, Game, State, defines
from qarena.games.seat_inference import second_players_keys


@compiled
class Alternating(NamedTuple):
    """One player, or two who alternate in a zero-sum game. Only the number of moves made says whose turn it is."""

    players: int
    zero_sum: bool

    def any_order(self) -> bool:
        return False

    def mover(self, game: Game, state: State, ply: int) -> int:
        """Who moves in `state`, which is not over, `ply` moves after a position in which player 0 moved."""
        return ply & (self.players - 1)

    def reward_to(self, player: int, mover: int, reward: float) -> float:
        """What `player` gets when `play` pays `reward` to `mover`."""
        return reward if player == mover else -reward

    def payoff(self, game: Game, state: State, player: int) -> float:
        """What a game that is over pays `player`, beside the rewards."""
        return 0.0

    def known_value(self, game: Game, after: State, mover: int, player: int, discount: float) -> tuple[bool, float]:
        """Whether V(player, after) is known without search, and that value. `mover` made the afterstate."""
        solved, value = game.known_value(after)
        return solved, discount * self.reward_to(player, (mover + 1) & (self.players - 1), value)

    def heuristic_value(self, game: Game, after: State, mover: int, player: int) -> float:
        """The game's estimate of V(player, after)."""
        return self.reward_to(player, (mover + 1) & (self.players - 1), game.heuristic_value(after))


@compiled
class AnyOrder(NamedTuple):
    """A game with `current_player` or `payoff`. The methods mean what those of `Alternating` do."""

    players: int
    zero_sum: bool
    """Whether the game is for two and has no `payoff`, so that a reward to one player is a loss to the other."""

    def any_order(self) -> bool:
        return True

    def mover(self, game: Game, state: State, ply: int) -> int:
        # Numba's `int` keeps a narrow type, for which every caller would be compiled again.
        return int(np.int64(game.current_player(state)))

    def reward_to(self, player: int, mover: int, reward: float) -> float:
        return reward if player == mover else -reward if self.zero_sum else 0.0

    def payoff(self, game: Game, state: State, player: int) -> float:
        return 1.0 * game.payoff(state, player)  # Numba's `float` refuses a bool.

    def known_value(self, game: Game, after: State, mover: int, player: int, discount: float) -> tuple[bool, float]:
        if game.over(after):
            return True, self.payoff(game, after, player)
        if self.zero_sum or self.players == 1:
            solved, value = game.known_value(after)
            if solved:
                return True, discount * self.reward_to(player, self.mover(game, after, 0), value)
        return False, 0.0

    def heuristic_value(self, game: Game, after: State, mover: int, player: int) -> float:
        """The others share the negative of the next mover's estimate."""
        value = game.heuristic_value(after)
        return value if player == self.mover(game, after, 0) else -value / max(self.players - 1, 1)


class InferredOrder(NamedTuple):
    """Two players who alternate, with a `payoff` for each seat. It acts as `AnyOrder` does, on a list of positions."""

    players: int
    zero_sum: bool
    second_moves: np.ndarray
    """The sorted keys of the positions in which the second player moves."""

    def mover(self, game: Game, state: State, ply: int) -> int:
        key = game.key(state)
        at = np.searchsorted(self.second_moves, key)
        return 1 if at < len(self.second_moves) and self.second_moves[at] == key else 0


for _name in ("any_order", "reward_to", "payoff", "known_value", "heuristic_value"):
    setattr(InferredOrder, _name, getattr(AnyOrder, _name))
compiled(InferredOrder)


Turns = Alternating | AnyOrder
"""Type checkers take an `InferredOrder` for an `AnyOrder`."""


def turns_of(game: Game, facts: Facts) -> Turns:
    if not 1 <= facts.players <= MAX_PLAYERS:
        raise InputError(f"{facts.name} must have 1 to {MAX_PLAYERS} players, not {facts.players}")
    names_mover, pays = defines(type(game), "current_player"), defines(type(game), "payoff")
    if pays and not names_mover and facts.players == 2 and (keys := second_players_keys(game, facts)) is not None:
        return cast(AnyOrder, InferredOrder(2, False, keys))
    if not names_mover and facts.players > (1 if pays else 2):
        cause = "a payoff for each seat" if pays else f"{facts.players} players"
        raise InputError(
            f"{facts.name} has {cause}, so a position must say whose turn it is: "
            "add the method current_player(self, state), which counts from 0"
        )
    return (AnyOrder if names_mover or pays else Alternating)(facts.players, facts.players == 2 and not pays)
