"""What a game supplies beside its rules: its options, fixed starts, presets, metrics and drawing.

Code outside `games/` asks a game's definition for these things, and never asks which game it has. A user's game gets
`GameDefinition` as it is. Each built-in game has a subclass, in the `definition.py` of its folder.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol

from qarena.core.errors import InputError
from qarena.games.contract import Game, State, defines
from qarena.games.drawing import Drawing

Preset = dict[str, Any]
"""Settings by name. `algorithm` names the algorithm, and `game.FIELD` sets an option of the game."""
Options = Mapping[str, Any]


class FixedStart(Protocol):
    """One of a list of positions from which a game is played."""

    @property
    def number(self) -> int: ...

    @property
    def title(self) -> str: ...

    @property
    def rows(self) -> tuple[str, ...]: ...

    @property
    def position(self) -> str:
        """As the game's `show` writes it."""

    @property
    def label(self) -> str:
        """What a list to choose from calls it."""


@dataclass(frozen=True)
class EndMetric:
    """A figure of a finished solo game, which evaluations and tournaments report beside the score."""

    name: str
    measure: Callable[[State], int]
    milestones: tuple[int, ...]
    """An evaluation gives the share of games that reached each of these."""
    goal: int
    """The milestone that an evaluation's headline mentions."""


class GameDefinition:
    presets: ClassVar[Mapping[str, Preset]] = {}
    """Presets beside those that the algorithms offer to every game."""
    default_algorithm: str | None = None
    """Whose `default` preset the game gets, if its facts alone do not show that."""
    continuous: bool = False
    """Whether positions hold real numbers, and so hardly ever come again."""
    preset_seeds: ClassVar[Mapping[str, int]] = {}
    """The default seed of each preset that repeats a published experiment."""
    end_metric: ClassVar[EndMetric | None] = None
    job_settings: ClassVar[tuple[str, ...]] = ()
    """The settings of a job that this game takes beside its options."""
    options_for_people: ClassVar[Options] = {}
    """The options under which a person plays, if those are not a table's."""
    agent_type: ClassVar[type | None] = None
    """The subclass of `Agent` for a kind of game that is searched in a way of its own."""
    referee_type: ClassVar[type | None] = None
    """The subclass of `Referee` for a kind of game that is judged in a way of its own."""
    give_up_after: ClassVar[int | None] = None
    """Where a lone player can go on for ever, it is stopped after this many moves, in a circle, or at a known loss."""
    example_position: ClassVar[str] = "start"
    """A position to suggest in a first query."""
    dead_end_value: ClassVar[float] = float("-inf")
    """A move with this value or less is shown as lost, and not as a number."""
    key_delay: ClassVar[float | None] = None
    """For a game that is played with the arrow keys, the seconds between the moves of a watched game."""
    drawing: Drawing = Drawing()
    """How pages draw the game and take its moves. A game's class may have a `drawing` of its own."""
    compiled: ClassVar[bool] = True
    """Whether the rules are compiled. Rules in Python hold the GIL, so more threads do not play more."""
    moves_per_call: ClassVar[int] = 50_000
    """A kernel should return after about this many moves, so that its caller can look at the clock."""

    def __init__(self, cls: Any) -> None:
        self.cls = cls
        if isinstance(own := getattr(cls, "drawing", None), Drawing):
            self.drawing = own

    def option_defaults(self) -> dict[str, Any]:
        """The options that `--set game.FIELD` can change."""
        return {name: value for name, value in self.cls._field_defaults.items() if type(value) in (bool, int, float)}

    def make(self, options: Options, starts: Sequence[FixedStart] = ()) -> Game:
        """The game with these options. Without `starts`, a game that needs some has just one small one."""
        if missing := [field for field in self.cls._fields if field not in {**self.cls._field_defaults, **options}]:
            raise InputError(f"give {self.cls.__qualname__}'s field {missing[0]} a default")
        return self.cls(**options)

    def require_look_ahead(self, user: str) -> None:
        """Raises `InputError` if a move cannot be tried without being made. `user` says what would try it."""

    @property
    def can_look_ahead(self) -> bool:
        try:
            self.require_look_ahead("search")
        except InputError:
            return False
        return True

    def has_heuristic(self, game: Game) -> bool:
        """Whether the game says which moves the `heuristic` player prefers."""
        return defines(type(game), "move_heuristic")

    def cell_details(self) -> dict[str, Any]:
        """What a program without qarena needs for working out the cells, beside the docstring of `cell`."""
        return {}

    def starts(self, game: Game) -> Sequence[State]:
        """The fixed positions from which the game is played, each once. Most games have none, and use `start`."""
        return ()

    def listed_positions(self) -> Iterable[State] | None:
        """Every position, for a game in which they cannot be found by trying moves."""
        return None

    def default_starts(self, options: Options) -> Sequence[FixedStart]:
        return []

    def starts_from(self, settings: Mapping[str, Any]) -> Sequence[FixedStart]:
        """The starts that the `job_settings` among these choose, if they choose any."""
        if "levels" in settings:
            raise InputError("--levels is for a game of levels, and this game has none: leave it out")
        return []

    def implied_preset(self, settings: Mapping[str, Any]) -> str:
        """The preset of a job with these settings that names none."""
        return "default"

    def stored_starts(self, stored: Sequence[tuple[int, str, tuple[str, ...]]]) -> Sequence[FixedStart]:
        """Makes starts from their numbers, titles and rows, as a task stores them."""
        return []

    def split_moves(self, typed: str) -> list[str]:
        """The names of the moves that one typed line stands for."""
        return [typed]

    def placed_pieces(self, players: int) -> Callable[[str], bool] | None:
        """Tells which labels of the grid are pieces that a move puts on a cell, so that the move is drawn there.

        None means that moves have no cell of their own.
        """
        return bool if players > 1 else None
