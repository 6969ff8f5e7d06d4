"""Where a turn consists of several moves, an option is a whole turn, and only its end is valued.

So such a game is learned as well as if its author had written each turn as one move.
"""

from typing import Any

import numpy as np

from qarena.core.jit.decorators import compiled
from qarena.core.random import mix
from qarena.games.contract import Game, State
from qarena.learning.network.afterstates import AfterstateNetwork

MOST_STEPS = 4096
"""A turn is followed through so many positions. The network values any further ones as they stand."""
SEEN_SLOTS = 8 * MOST_STEPS
_HASTE = 1e-6
"""What each further move of a turn costs, so that a player does not go round in circles within it."""
_U: Any = np.uint64


@compiled
class TurnNetwork(AfterstateNetwork):
    def q_for(self, game: Game, state: State, action: int, after: State, reward: float, player: int) -> float:
        mover, total, moves = self.turns.mover(game, state, 0), 1.0 * reward, 0
        if self.goes_on(game, after, mover):
            after = game.outcome(after, 0)[0]
            best = int(np.argmax(self.scores[: self.rate(game, after, mover)]))
            (after, _, moves), total = self.follow(game, after, best), total + self.options[best]["reward"]
        self.value_move(game, after, total, mover, self.returns)
        return self.returns[player] - self.turns.reward_to(player, mover, _HASTE * moves)

    def goes_on(self, game: Game, after: State, mover: int) -> bool:
        if game.over(after) or self.turns.mover(game, after, 0) != mover or game.outcomes(after) != 1:
            return False
        following = game.outcome(after, 0)[0]
        return not game.over(following) and self.turns.mover(game, following, 0) == mover

    def list_options(self, game: Game, state: State, mover: int) -> int:
        """Goes through the turn breadth first. Orders of moves that lead to the same position count once."""
        positions, at, count = [state], 0, 0
        self.steps[0]["reward"], self.steps[0]["moves"] = 0, 0
        self.seen[SEEN_SLOTS] += 1
        while at < len(positions) and count < MOST_STEPS:
            moves, step = game.legal(positions[at], self.actions), self.steps[at]
            for i in range(moves):
                after, reward = game.play(positions[at], self.actions[i])
                total = step["reward"] + reward
                last_chance = count == 0 and i == moves - 1 and at == len(positions) - 1
                is_new = self.is_new(game.key(after), total)
                if is_new and len(positions) < MOST_STEPS and self.goes_on(game, after, mover):
                    reached = self.steps[len(positions)]
                    reached["action"], reached["reward"] = self.actions[i], total
                    positions.append(game.outcome(after, 0)[0])
                elif is_new or last_chance:
                    self.note(game, count, self.actions[i], after, total, mover)
                    reached, count = self.options[count], count + 1
                else:
                    continue
                reached["from"], reached["moves"] = at, step["moves"] + 1
            at += 1
        return count

    def is_new(self, key: int, reward: float) -> bool:
        """A slot holds the last position that fell on it, mixed with the number of the listing."""
        mark = mix(mix(key ^ int(np.float64(reward).view(np.int64))) + self.seen[SEEN_SLOTS])
        slot = _U(mix(key) & SEEN_SLOTS - 1)
        known, self.seen[slot] = self.seen[slot] == mark, mark
        return not known

    def follow(self, game: Game, state: State, option: int) -> tuple[State, float, int]:
        last = self.options[option]
        for moves in range(1, last["moves"]):
            step = self.steps[last["from"]]
            while step["moves"] > moves:
                step = self.steps[step["from"]]
            state = game.outcome(game.play(state, step["action"])[0], 0)[0]
        return game.play(state, last["action"])[0], 0.0, last["moves"] + 0
