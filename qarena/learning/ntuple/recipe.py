"""The settings of TD learning on an n-tuple network."""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field

from qarena.core.errors import InputError
from qarena.games.contract import Facts
from qarena.games.notation import hex_tuples
from qarena.learning.ntuple.network import Bins
from qarena.learning.recipe import AfterstateRecipe, Share
from qarena.tables.ranking import MOST_RANKED_VALUES


class NTupleRecipe(AfterstateRecipe):
    layout_settings = frozenset({"tuples", "bins", "rank_from", "ranks", "tanh", "initial"})

    algorithm: Literal["ntuple"] = "ntuple"
    tuples: tuple[Annotated[tuple[int, ...], Field(min_length=1)], ...] = Field(min_length=1)
    bins: Annotated[Bins, BeforeValidator(lambda bins: json.loads(bins) if isinstance(bins, str) else bins)] = ()
    """Coarse views of cells that hold numbers. Tuples list them by the numbers after the game's own cells."""
    rank_from: Annotated[int, Field(ge=0)] = 0
    """Cell values from this one on are read by their rank among those of the position. With 0 none are."""
    ranks: Annotated[int, Field(ge=1, le=MOST_RANKED_VALUES)] = 4
    """How many ranks are told apart."""
    tanh: bool = False
    """Passes the sum of the weights through tanh, for games that pay from -1 to 1."""
    td_lambda: Share = 0.5
    shared_td_lambda: Share | None = None
    """What `td_lambda` grows to as workers are added, up to 8. With None it stays as it is."""
    after_exploring: Literal["best", "played"] = "best"
    """What the move before an exploring one learns from."""
    restarts: Annotated[int, Field(ge=0, le=100)] = 0
    """How often an episode that has ended plays on from a random position of its latest attempt."""
    restart_span: Annotated[int, Field(ge=0, le=1_000_000)] = 0
    """Unless it is 0, restarts replay only about so many of the first attempt's last moves."""
    restarts_after: Annotated[int, Field(ge=0)] = 0
    """How many episodes the whole run plays before restarts begin."""
    advice: Annotated[float, Field(ge=0, allow_inf_nan=False)] = 0.0
    """Until `restarts_after`, each move also earns this times the game's `advice`."""
    horizon: Annotated[int, Field(ge=0)] = 0
    """The mean number of moves whose rewards a value counts. With 0 it counts all."""
    horizon_value: Annotated[float, Field(allow_inf_nan=False)] = 0.0
    """What a game that is still going at the horizon is taken to be worth."""
    coherence: Literal["off", "linear", "cubic"] = "linear"
    """How a weight's share of the learning rate follows |sum of its errors| / sum of its |errors|."""
    damping: Annotated[float, Field(ge=0)] = 2.0
    """How soon the merge of a round averages a weight's changes in place of adding them."""

    @classmethod
    def from_settings(cls, facts: Facts, settings: Mapping[str, Any]) -> Self:
        """The learning rate and the damping follow the number of look-ups, unless they are among the settings."""
        tuples = settings.get("tuples")
        recipe = cls(**{**settings, "tuples": _parse_tuples(tuples) if isinstance(tuples, str) else tuples})
        lookups = len(recipe.tuples) * (1 + len(facts.cell_images))
        learning_rate = min(3.0, lookups / 50) if recipe.tanh else 1.0
        suited = {
            "learning_rate": learning_rate / 10 if recipe.coherence == "off" else learning_rate,
            "damping": max(2.0, lookups / (16 if facts.players == 1 else 32)),
        }
        return recipe.model_copy(update={name: suited[name] for name in suited.keys() - recipe.model_fields_set})


def _parse_tuples(text: str) -> Any:
    with suppress(ValueError):
        return json.loads(text) if text.lstrip().startswith("[") else hex_tuples(text.replace(",", " "))
    raise InputError(f"tuples = {text!r}: write lists of cells, like [[0,1,2],[4,5,6]], or in hex, like '012 456'")
