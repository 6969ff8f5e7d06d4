"""The presets and metrics of 2048."""

from qarena.games.definition import EndMetric, GameDefinition
from qarena.games.twenty48.drawing import Twenty48Drawing
from qarena.games.twenty48.features import staged_tuples
from qarena.games.twenty48.rules import largest_tile

_LARGE = {
    "learner": "ntuple",
    "tuples": staged_tuples("012456 456789 012345 234569 01259a 345678 134567 01489a"),
    "initial": 320_000,
    "epsilon": 0,
}
_CLASSIC = {
    "learner": "exact",
    "rows": "actions",
    "rewards": {},
    "epsilon": 0.42,
    "learning_rate": 0.42,
    "discount": 0.9,
}


class Twenty48Definition(GameDefinition):
    presets = {"large": _LARGE, "classic": _CLASSIC}
    preset_seeds = {"classic": 42}
    end_metric = EndMetric("max_tile", largest_tile, tuple(2**power for power in range(7, 16)), goal=2048)
    drawing = Twenty48Drawing()
    example_position = "2,0,0,0/0,4,0,0/0,0,0,0/0,0,2,0"
    key_delay = 0.03
