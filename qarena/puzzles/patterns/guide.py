"""A trained policy as the guide of a search."""

import json
from itertools import compress
from typing import cast

import numpy as np

from qarena.core.errors import InputError
from qarena.core.jit.decorators import kernel
from qarena.games.contract import State
from qarena.games.rules import Rules
from qarena.puzzles.move_features import MoveFeatures, PatternGame
from qarena.puzzles.patterns.policy import fill_logits
from qarena.puzzles.patterns.recipe import PatternsRecipe
from qarena.store.disk.archive import EXPORT, Archive
from qarena.store.disk.storage_path import StoragePath
from qarena.tables.flat import Weights


class PolicyGuide:
    """A `Guide`, for one thread."""

    def __init__(self, rules: Rules, weights: Weights) -> None:
        self._features, self._weights = cast(PatternGame, rules.game).move_features(), weights.weights
        self._logits = np.empty(rules.facts.actions)

    def __call__(self, state: State) -> list[tuple[int, float, int]]:
        count, moves = _logits(self._features, self._weights, state, self._logits), self._features.moves
        columns = moves.actions[:count].tolist(), self._logits[:count].tolist(), moves.bounds[:count].tolist()
        return list(compress(zip(*columns, strict=True), (~moves.pruned[:count]).tolist()))


def read_guide(rules: Rules, path: str) -> Weights:
    """The weights in an export of the `patterns` learner."""
    how = f"`qarena train {rules.facts.name}` and then `qarena export` make one"
    try:
        archive = Archive(StoragePath.at(path).open(), EXPORT, path)
    except (FileNotFoundError, IsADirectoryError):
        raise InputError(f"there is no file {path} to guide the search: {how}") from None
    with archive:
        try:
            recipe = PatternsRecipe.model_validate(json.loads(archive.facts["task"])["recipe"])
        except (ValueError, KeyError, TypeError):
            raise InputError(f"{path} is not a table of patterns, so it cannot guide the search: {how}") from None
        archive.load_into(weights := Weights(1 << recipe.row_bits))
    return weights


@kernel
def _logits(features: MoveFeatures, weights: np.ndarray, state: State, logits: np.ndarray) -> int:
    count = features.describe(state)
    fill_logits(features.moves, count, weights, 1, logits)
    return count
