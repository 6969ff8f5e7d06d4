"""The presets and metrics of 2048."""

from qarena.games.definition import EndMetric, GameDefinition
from qarena.games.notation import hex_tuples
from qarena.games.twenty48.drawing import Twenty48Drawing
from qarena.games.twenty48.features import TUPLES
from qarena.games.twenty48.rules import largest_tile

_POINTS = {"algorithm": "ntuple", "tuples": TUPLES, "epsilon": 0, "restarts": 8, "restarts_after": 12_000}
_DEFAULT = {
    "algorithm": "ntuple",
    "tuples": hex_tuples("012456 456789 012345 234569 01259a 345678 134567 01489a"),
    "rank_from": 8,
    "horizon": 1000,
    "horizon_value": 250_000,
    "advice": 250,
    "epsilon": 0,
    "restarts": 40,
    "restart_span": 320,
    "restarts_after": 6000,
    "learning_rate_decay": 0.975,
    "learning_rate_floor": 0.25,
}
_LARGE = _DEFAULT | {"ranks": 6, "learning_rate_decay": 0.985, "learning_rate_floor": 0.15}
_CLASSIC = {
    "algorithm": "exact",
    "rows": "actions",
    "rewards": {},
    "epsilon": 0.42,
    "learning_rate": 0.42,
    "discount": 0.9,
}


class Twenty48Definition(GameDefinition):
    presets = {"default": _DEFAULT, "large": _LARGE, "points": _POINTS, "classic": _CLASSIC}
    preset_seeds = {"classic": 42}
    end_metric = EndMetric("max_tile", largest_tile, tuple(2**power for power in range(7, 16)), goal=2048)
    drawing = Twenty48Drawing()
    example_position = "2,0,0,0/0,4,0,0/0,0,0,0/0,0,2,0"
    key_delay = 0.03
