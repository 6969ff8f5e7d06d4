"""The settings of the value network."""

import json
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from qarena.games.contract import Facts
from qarena.learning.network.inputs import NO_CLUE, PARITY
from qarena.learning.recipe import EpisodeRecipe, Share

MOST_HIDDEN = 4096
_NOT_TAKEN = {"initial", "expected_outcomes", "opponent", "pool_size"}
_FromJson = BeforeValidator(lambda given: json.loads(given) if isinstance(given, str) else given)


class NetworkRecipe(EpisodeRecipe):
    layout_settings = frozenset(
        {"hidden", "input_tuples", "outputs", "whole_turns", "blanks", "turn_clue", "returns", "bounded"}
    )

    algorithm: Literal["network"] = "network"
    hidden: Annotated[int, Field(ge=1, le=MOST_HIDDEN)] | None = None
    """The width of the hidden layer. With None it widens as training goes on."""
    input_tuples: Annotated[tuple[Annotated[tuple[int, ...], Field(min_length=2)], ...], _FromJson] = ()
    """Groups of cells whose patterns are inputs too."""
    symmetries: Annotated[tuple[Annotated[int, Field(ge=1, le=7)], ...], _FromJson] = ()
    """The turns and mirrors of the board that it learns from, in a game that lists no `cell_images`."""
    outputs: Annotated[int, Field(ge=0)] = 0
    """With 0 it values afterstates. Otherwise it values actions, and those that are equal modulo this count as one."""
    whole_turns: bool = False
    """Whether a player who moves several times in a row, with no chance between, chooses those moves together."""
    td_lambda: Share = 0.7
    temperature: Annotated[float, Field(gt=0)] = 0.1
    """An exploring move is drawn by its value, at this share of half the range of `returns`."""
    replays: Annotated[float, Field(gt=0, le=1000)] = 1.0
    """How often each position is learned from, on average."""
    returns: Annotated[tuple[float, float], _FromJson] = (-1.0, 1.0)
    """The range of a player's return."""
    bounded: bool = False
    """Whether values are kept within `returns`. If not, that range only gives them a scale."""
    blanks: Annotated[tuple[tuple[int, Annotated[int, Field(ge=0)]], ...], _FromJson] = ()
    """Pairs of a number of values, and the commonest value of the cells that have so many. It is 0 by default."""
    turn_clue: Annotated[int, Field(ge=PARITY)] = NO_CLUE
    """Without `current_player`: the cell that holds the turn, or -2 if the parity of the filled cells tells it."""

    @classmethod
    def setting_names(cls, facts: Facts) -> set[str]:
        return super().setting_names(facts) - _NOT_TAKEN

    def model_dump(self, **options: Any) -> dict[str, Any]:
        return {name: value for name, value in super().model_dump(**options).items() if name not in _NOT_TAKEN}
