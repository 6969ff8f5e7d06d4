"""The presets of tic-tac-toe."""

from qarena.games.definition import GameDefinition
from qarena.games.tictactoe.drawing import TicTacToeDrawing

_CLASSIC = {
    "algorithm": "exact",
    "initial": 0.5,
    "loss": 0,
    "running_mean": True,
    "after_exploring": "nothing",
    "epsilon": 0.5,
    "epsilon_decay": 0.99,
    "epsilon_floor": 0.05,
}


class TicTacToeDefinition(GameDefinition):
    presets = {"classic": _CLASSIC}
    drawing = TicTacToeDrawing()
    example_position = "X..O....."
