"""The levels, presets and drawing of Sokoban."""

import logging
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, cast

from qarena.games.contract import Game
from qarena.games.definition import GameLevel, Options
from qarena.puzzles.definition import PuzzleDefinition
from qarena.puzzles.sokoban.catalog import STARTER, default_levels, make_game
from qarena.puzzles.sokoban.drawing import SokobanDrawing
from qarena.puzzles.sokoban.files import read_levels
from qarena.puzzles.sokoban.heuristics import LOST
from qarena.puzzles.sokoban.level import BoardError, Level
from qarena.puzzles.sokoban.spellings import expand_run_lengths

_CLASSIC = {
    "learner": "exact",
    "rows": "actions",
    "rewards": {},
    "learning_rate": 0.5,
    "discount": 0.99,
    "max_moves": 10_000,
    "game.steps": True,
}

_log = logging.getLogger(__name__)


class SokobanDefinition(PuzzleDefinition):
    presets = {
        "default": {"learner": "paths"},
        "generated": {"learner": "patterns", "level_share": 0},
        "patterns": {"learner": "patterns"},
        "classic": _CLASSIC,
    }
    preset_without_levels = "generated"
    options_for_people = {"steps": True}
    dead_end_value = LOST
    drawing = SokobanDrawing()
    key_delay = 0.25

    def option_defaults(self) -> dict[str, Any]:
        """Only a preset chooses between pushes and single steps, because each needs an algorithm of its own."""
        return {}

    def make(self, options: Options, levels: Sequence[GameLevel] = ()) -> Game:
        return make_game(cast(Sequence[Level], levels) or [STARTER], steps=bool(options.get("steps")))

    def default_levels(self, options: Options) -> list[Level]:
        return [STARTER] if options.get("steps") else default_levels()

    def read_levels(self, path: str, skip_invalid: bool = False) -> list[Level]:
        collection = read_levels(path, skip_invalid)
        for message in collection.skipped:
            _log.warning("%s", message)
        return collection.levels

    def stored_levels(self, levels: Sequence[tuple[int, str, tuple[str, ...]]]) -> list[Level]:
        return [Level(*level) for level in levels]

    def split_moves(self, typed: str) -> list[str]:
        """A line may be a whole solution in LURD, with run lengths as in `3r2(dL)`."""
        with suppress(BoardError):
            if re.fullmatch(r"[lurdLURD0-9()\s]+", typed):
                return list(expand_run_lengths("".join(typed.split())))
        return [typed]

    def placed_pieces(self, players: int) -> Callable[[str], bool]:
        return {"$", "*"}.__contains__
