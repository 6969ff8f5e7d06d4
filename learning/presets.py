"""Named recipes. Each is only settings, and a job can change any of them."""

from typing import Any

from qarena.games.contract import Facts
from qarena.games.twenty48 import hex_tuples
from qarena.learning.recipes import NTupleRecipe

Preset = dict[str, Any]

_LARGE_2048 = "012456 456789 012345 234569 01259a 345678 134567 01489a"
# Retries from the first episode on settle 2048 on keeping its largest tile at an edge, which often ends up weaker.
_RETRIES = {"retries": 8, "retries_after": 12_000}

_BUILT_IN: dict[str, dict[str, Preset]] = {
    "tictactoe": {
        "classic": {
            "learner": "exact",
            "initial": 0.5,
            "loss": 0,
            "running_mean": True,
            "after_exploring": "nothing",
            "epsilon": 0.5,
            "epsilon_decay": 0.99,
            "epsilon_floor": 0.05,
        },
    },
    "connect4": {
        "classic": {"learner": "exact", "rows": "actions", "opponent": "heuristic", "step": 0.3, "discount": 0.9},
    },
    "2048": {
        "large": {
            "learner": "ntuple",
            "tuples": hex_tuples(_LARGE_2048, staged=True),
            "initial": 320_000,
            "epsilon": 0,
        },
        "classic": {
            "learner": "exact",
            "rows": "actions",
            "rewards": {},
            "epsilon": 0.42,
            "step": 0.42,
            "discount": 0.9,
        },
    },
    "sokoban": {
        "default": {"learner": "paths"},
        "classic": {
            "learner": "exact",
            "rows": "actions",
            "rewards": {},
            "step": 0.5,
            "discount": 0.99,
            "max_moves": 10_000,
            "game.steps": True,
        },
    },
}


def presets(facts: Facts, built_in: bool) -> dict[str, Preset]:
    """Every game has `default`, and `exact` for a table of whole positions."""
    exact = _exact(facts)
    general = {"default": _ntuple(facts) if facts.tuples else exact, "exact": exact}
    return general | (_BUILT_IN[facts.name] if built_in else {})


def _exact(facts: Facts) -> Preset:
    preset: Preset = {"learner": "exact", "symmetry": facts.symmetries > 1, "max_moves": 10_000}
    if facts.chance:
        return preset | {"step": 0.1}
    # Without chance one visit tells all that a row can learn, so the step is 1 and what counts is to go everywhere.
    return preset | {"epsilon": 1.0, "patience": 500_000}


def _ntuple(facts: Facts) -> Preset:
    preset: Preset = {"learner": "ntuple", "tuples": facts.tuples}
    if facts.players == 1:
        return preset | ({"epsilon": 0, **_RETRIES} if facts.chance else {"epsilon": 0.1})
    return preset | {"squash": True, "coherence": "cubic", "opening_share": 0.5, "opening_moves": 10}


def fitted(facts: Facts, recipe: NTupleRecipe) -> NTupleRecipe:
    """With a step and a damping that suit its tuples, unless it has its own."""
    lookups = len(recipe.tuples) * (1 + len(facts.cell_images))
    step = min(3.0, lookups / 50) if recipe.squash else 1.0
    suited = {
        "step": step / 10 if recipe.coherence == "off" else step,
        "damping": max(2.0, lookups / (16 if facts.players == 1 else 4)),
    }
    return recipe.model_copy(update={name: suited[name] for name in suited.keys() - recipe.model_fields_set})
