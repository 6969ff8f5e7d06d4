"""The presets of Connect Four."""

from qarena.games.connect4.drawing import ConnectFourDrawing
from qarena.games.connect4.features import line_tuples
from qarena.games.definition import GameDefinition

_DEFAULT = {"algorithm": "ntuple", "tuples": line_tuples(72, 8), "opening_share": 0.8, "opening_moves": 20}
_CLASSIC = {"algorithm": "exact", "rows": "actions", "opponent": "heuristic", "learning_rate": 0.3, "discount": 0.9}


class ConnectFourDefinition(GameDefinition):
    presets = {"default": _DEFAULT, "classic": _CLASSIC}
    drawing = ConnectFourDrawing()
    example_position = "4453"
