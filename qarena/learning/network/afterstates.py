"""Values the moves of a position by the afterstates that they lead to.

Siblings differ in few cells. So the hidden sums are added up once, for what most of them hold, and each sibling then
costs only the rows in which it differs, as in the NNUE of chess programs.
"""

from typing import Any

import numpy as np

from qarena.core.jit.decorators import compiled
from qarena.games.contract import Game, State
from qarena.learning.network.form import Form
from qarena.learning.network.layer import END

_U: Any = np.uint64


@compiled
class AfterstateNetwork(Form):
    def q_for(self, game: Game, state: State, action: int, after: State, reward: float, player: int) -> float:
        self.value_move(game, after, reward, self.turns.mover(game, state, 0), self.returns)
        return self.returns[player]

    def value_move(self, game: Game, after: State, reward: float, mover: int, returns: np.ndarray) -> None:
        """Fills in what a move is worth to each player."""
        turns, head, turn = self.turns, -1, 0
        for player in range(turns.players):
            solved, value = turns.known_value(game, after, mover, player, self.discount)
            if not solved:
                if head < 0:
                    self.inputs.read(game, after, self.rows)
                    turn = self.next_mover(game, after, mover)
                    head = self.accumulate(turn)[0]
                value = self.layer.link.value(self.layer.output(head + self.seat(player, turn)))
            returns[player] = turns.reward_to(player, mover, reward) + value

    def rate(self, game: Game, state: State, mover: int) -> int:
        """Fills in the `options` and their `scores`, and returns how many there are."""
        count, inputs, options = self.list_options(game, state, mover), self.inputs, self.option_rows
        one, other, third = options[0], options[count // 2], options[count - 1]
        for at in range(len(self.rows)):
            self.rows[at] = one[at] if one[at] == other[at] else third[at]
        filled, gone, come = self.accumulate(0)[1], 0, 0
        for i in range(count):
            option = self.options[i]
            if not option["solved"]:
                gone, come, growth = inputs.list_changes(self.rows, options[i], self.removed, gone, self.added, come)
                head = self.head(option["turn"], options[i], filled + growth)
                self.heads[i] = head + self.seat(mover, option["turn"])
            self.removed[_U(gone)] = self.added[_U(come)] = END
            gone, come = gone + 1, come + 1
        self.value_changes(count)
        for i in range(count):
            self.scores[i] += 0 if self.options[i]["solved"] else self.outputs[i]
        return count

    def list_options(self, game: Game, state: State, mover: int) -> int:
        count = game.legal(state, self.actions)
        for i in range(count):
            after, reward = game.play(state, self.actions[i])
            self.note(game, i, self.actions[i], after, reward, mover)
        return count

    def note(self, game: Game, at: int, action: int, after: State, reward: float, mover: int) -> None:
        option = self.options[_U(at)]
        option["solved"], value = self.turns.known_value(game, after, mover, mover, self.discount)
        option["action"], option["reward"] = action, reward
        self.scores[_U(at)] = reward + value if option["solved"] else reward
        if not option["solved"]:
            option["turn"] = self.next_mover(game, after, mover)
            self.inputs.read(game, after, self.option_rows[_U(at)])

    def follow(self, game: Game, state: State, option: int) -> tuple[State, float, int]:
        """An option's afterstate, the part of its reward that the option does not list, and its number of moves."""
        return game.play(state, self.options[option]["action"])[0], 0.0, 1

    def value_option(self, game: Game, state: State, option: int, mover: int, returns: np.ndarray) -> None:
        """Fills in what an option is worth to each player."""
        if self.turns.zero_sum or self.turns.players == 1:
            for player in range(self.turns.players):
                returns[player] = self.turns.reward_to(player, mover, self.scores[option])
        else:
            self.value_move(game, self.follow(game, state, option)[0], self.options[option]["reward"], mover, returns)

    def describe(self, option: int, mover: int, sample: Any, filled: np.ndarray) -> None:
        """Fills in all of an option's sample but the targets."""
        self.fill_sample(sample, filled, self.option_rows[option], self.options[option]["turn"], 0)

    def next_mover(self, game: Game, after: State, mover: int) -> int:
        """Before chance has acted, a game may name anybody or nobody."""
        return min(max(self.turns.mover(game, after, mover + 1), 0), self.turns.players - 1)
