"""Who moves and who is paid, in any game. `Rules.turns` holds it, and kernels take it as an argument.

A player's return is the sum of `reward_to` over the moves, plus its `payoff` when the game is over. The payoff comes
with the move that ends the game, whether the move itself or chance after it does so, and is discounted like that move's
reward. Each player maximises its own return (max^n), and every value is a player's expected return from there on:

    q_for(player) = reward_to(player) + V(player, after)
    V(player, after) = the known value, if there is one; otherwise the mean, over chance's outcomes, of
                       payoff(player)                                    where the game is then over
                       discount * q_for(player) of the mover's best move elsewhere

`QFunction.q` is the mover's value. Unless `one_value` holds, a table has `q_for` as well, which gives anybody's.
"""

from typing import Literal, NamedTuple

import numpy as np

from qarena.core.errors import InputError
from qarena.core.jit.decorators import compiled, inline
from qarena.games.contract import MAX_PLAYERS, Facts, Game, State, defines
from qarena.games.seat_inference import second_players_keys


@compiled
class Turns(NamedTuple):
    """Make one with `turns_of`. Where a field is None, Numba leaves out the code for it."""

    players: int
    zero_sum: bool
    """Whether the game is for two and has no `payoff`, so that a reward to one player is a loss to the other."""
    one_value: bool = True
    """Whether one number can speak for all players: the game is zero-sum, or is for one and has no `payoff`."""
    names_mover: Literal[True] | None = None
    """Whether a position says who moves, as with `current_player` or `payoff`. If not, only the moves made do."""
    second_moves: np.ndarray | None = None
    """For a game with `payoff` alone: the sorted keys of the positions in which the second player moves."""

    def mover(self, game: Game, state: State, ply: int) -> int:
        """Who moves in `state`, which is not over, `ply` moves after a position in which player 0 moved."""
        return _mover(game, state, ply & (self.players - 1), self.names_mover, self.second_moves)

    def side(self, game: Game, after: State, mover: int) -> float:
        """What a point of a table with one value for each afterstate is worth to the `mover` who made this one.

        Between two players that value is the opponent's of whoever is named next. So this is 1 unless the turn stays.
        """
        if self.names_mover and self.zero_sum and not game.over(after):
            return -1.0 if (self.mover(game, after, 0) > 0) == (mover > 0) else 1.0
        return 1.0

    def reward_to(self, player: int, mover: int, reward: float) -> float:
        """What `player` gets when `play` pays `reward` to `mover`."""
        return reward if player == mover else -reward if self.zero_sum else 0.0

    def payoff(self, game: Game, state: State, player: int) -> float:
        """What a game that is over pays `player`, beside the rewards."""
        return _payoff(game, state, player, self.names_mover)

    def known_value(self, game: Game, after: State, mover: int, player: int, discount: float) -> tuple[bool, float]:
        """Whether V(player, after) is known without search, and that value. `mover` made the afterstate."""
        if self.names_mover and game.over(after):
            return True, self.payoff(game, after, player)
        if self.zero_sum or self.players == 1:
            solved, value = game.known_value(after)
            if solved:
                return True, discount * self.reward_to(player, self.mover(game, after, mover + 1), value)
        return False, 0.0

    def heuristic_value(self, game: Game, after: State, mover: int, player: int) -> float:
        """The game's estimate of V(player, after). The others share the negative of the next mover's."""
        value = game.heuristic_value(after)
        return value if player == self.mover(game, after, mover + 1) else -value / max(self.players - 1, 1)


@inline
def _mover(game: Game, state: State, in_turn: int, names_mover: bool | None, second_moves: np.ndarray | None) -> int:
    if second_moves is not None:
        at = np.searchsorted(second_moves, game.key(state))
        return 1 if at < len(second_moves) and second_moves[at] == game.key(state) else 0
    # Numba's `int` keeps a narrow type, for which every caller would be compiled again.
    return in_turn if names_mover is None else int(np.int64(game.current_player(state)))


@inline
def _payoff(game: Game, state: State, player: int, names_mover: bool | None) -> float:
    return 0.0 if names_mover is None else 1.0 * game.payoff(state, player)  # Numba's `float` refuses a bool.


def turns_of(game: Game, facts: Facts) -> Turns:
    if not 1 <= facts.players <= MAX_PLAYERS:
        raise InputError(f"{facts.name} must have 1 to {MAX_PLAYERS} players, not {facts.players}")
    names_mover, pays = defines(type(game), "current_player"), defines(type(game), "payoff")
    if defines(type(game), "view") and not names_mover and facts.players > 1:
        raise InputError(
            f"{facts.name} has views, so a position must say whose turn it is: "
            "add the method current_player(self, state), which counts from 0"
        )
    listed = second_players_keys(game, facts) if pays and not names_mover and facts.players == 2 else None
    if not names_mover and listed is None and facts.players > (1 if pays else 2):
        cause = "a payoff for each seat" if pays else f"{facts.players} players"
        raise InputError(
            f"{facts.name} has {cause}, so a position must say whose turn it is: "
            "add the method current_player(self, state), which counts from 0"
        )
    one_value = facts.players <= 2 and not pays
    return Turns(facts.players, one_value and facts.players == 2, one_value, names_mover or pays or None, listed)
