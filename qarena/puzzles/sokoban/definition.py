"""The levels, presets and drawing of Sokoban."""

import logging
import os
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any, cast

from qarena.core.errors import InputError
from qarena.core.validation import converted
from qarena.games.contract import Game
from qarena.games.definition import FixedStart, Options
from qarena.puzzles.definition import PuzzleDefinition
from qarena.puzzles.sokoban.catalog import STARTER, default_levels, make_game
from qarena.puzzles.sokoban.drawing import SokobanDrawing
from qarena.puzzles.sokoban.files import read_levels
from qarena.puzzles.sokoban.heuristics import LOST
from qarena.puzzles.sokoban.level import BoardError, Level
from qarena.puzzles.sokoban.spellings import expand_run_lengths

_CLASSIC = {
    "algorithm": "exact",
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
        "default": {"algorithm": "paths"},
        "generated": {"algorithm": "patterns", "level_share": 0},
        "patterns": {"algorithm": "patterns"},
        "classic": _CLASSIC,
    }
    options_for_people = {"steps": True}
    dead_end_value = LOST
    drawing = SokobanDrawing()
    key_delay = 0.25

    def option_defaults(self) -> dict[str, Any]:
        """Only a preset chooses between pushes and single steps, because each needs an algorithm of its own."""
        return {}

    def make(self, options: Options, starts: Sequence[FixedStart] = ()) -> Game:
        return make_game(cast(Sequence[Level], starts) or [STARTER], steps=bool(options.get("steps")))

    def default_starts(self, options: Options) -> list[Level]:
        return [STARTER] if options.get("steps") else default_levels()

    def implied_preset(self, settings: Mapping[str, Any]) -> str:
        """Without levels to solve, a job learns a policy."""
        return "default" if settings.keys() & {"levels", "algorithm"} else "generated"

    def starts_from(self, settings: Mapping[str, Any]) -> Sequence[Level]:
        if (given := settings.get("levels")) is None:
            return []
        if isinstance(given, Sequence) and given and all(isinstance(level, Level) for level in given):
            return given
        if not isinstance(given, str | os.PathLike):
            raise InputError("levels: give the path of one level file")
        collection = read_levels(os.fspath(given), converted(bool, settings.get("skip_invalid", False), "skip_invalid"))
        for message in collection.skipped:
            _log.warning("%s", message)
        return collection.levels

    def stored_starts(self, stored: Sequence[tuple[int, str, tuple[str, ...]]]) -> list[Level]:
        return [Level(*level) for level in stored]

    def split_moves(self, typed: str) -> list[str]:
        """A line may be a whole solution in LURD, with run lengths as in `3r2(dL)`."""
        with suppress(BoardError):
            if re.fullmatch(r"[lurdLURD0-9()\s]+", typed):
                return list(expand_run_lengths("".join(typed.split())))
        return [typed]

    def placed_pieces(self, players: int) -> Callable[[str], bool]:
        return {"$", "*"}.__contains__
