"""The one place where a puzzle is joined to the general code: by its starts, its agent and its referee."""

from collections.abc import Sequence
from typing import Any, cast

from qarena.games.contract import Game, State
from qarena.games.definition import GameDefinition
from qarena.puzzles.agent import PuzzleAgent
from qarena.puzzles.contract import PuzzleGame
from qarena.puzzles.referee import PuzzleReferee


class PuzzleDefinition(GameDefinition):
    agent_type, referee_type = PuzzleAgent, PuzzleReferee
    job_settings = ("levels", "skip_invalid")
    give_up_after = 5000

    def starts(self, game: Game) -> Sequence[State]:
        return _Openings(cast(PuzzleGame, game))


class _Openings(Sequence[State]):
    """A collection may have a million levels, so each is unpacked only when it is wanted."""

    def __init__(self, game: PuzzleGame) -> None:
        self._game = game

    def __len__(self) -> int:
        return self._game.openings()

    def __getitem__(self, place: Any) -> State:
        return self._game.opening(range(len(self))[place])
