"""The presets of Connect Four."""

from qarena.games.connect4.drawing import ConnectFourDrawing
from qarena.games.definition import GameDefinition

_CLASSIC = {"learner": "exact", "rows": "actions", "opponent": "heuristic", "learning_rate": 0.3, "discount": 0.9}


class ConnectFourDefinition(GameDefinition):
    presets = {"classic": _CLASSIC}
    drawing = ConnectFourDrawing()
    example_position = "4453"
