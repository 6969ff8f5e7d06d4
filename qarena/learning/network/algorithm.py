"""The value network as an algorithm."""

from collections.abc import Sequence

from qarena.core.errors import InputError
from qarena.core.jit.simd import WIDE
from qarena.games.contract import Facts
from qarena.games.definition import Preset
from qarena.games.rules import Rules
from qarena.games.views import require_open_play
from qarena.learning.algorithm import Algorithm
from qarena.learning.network import defaults
from qarena.learning.network.layout import Layout
from qarena.learning.network.learner import NetworkLearner, compile_learning
from qarena.learning.network.recipe import NetworkRecipe
from qarena.learning.network.replay import SAMPLE
from qarena.learning.network.values import NetworkValues
from qarena.tables.dense import SCHEMA

_BYTES_A_WEIGHT = 64
"""Two columns, as they are and as they were at the last sync, their changes on the way, and the optimizer's state."""


class ValueNetwork(Algorithm):
    schema = SCHEMA
    recipe_type = NetworkRecipe
    threaded = preallocated = model_free = reads_real_numbers = plays_by_view = True
    row_per_position = False
    round_episodes = 200
    alternative = "ntuple"

    def __init__(self, rules: Rules, recipe: NetworkRecipe) -> None:
        if not recipe.outputs:
            rules.definition.require_look_ahead("a network without outputs")
            require_open_play(rules.game, "a network without outputs", "leave out the setting `outputs`")
        if recipe.whole_turns and (recipe.outputs or recipe.discount < 1 or rules.facts.players == 1):
            raise InputError("whole_turns is for a game of several players, without outputs or a discount")
        low, high = recipe.returns
        if low >= high or (rules.turns.zero_sum and low != -high):
            raise InputError(f"returns={[low, high]} must rise, and be as far below 0 as above in a zero-sum game")
        self.layout, self.discount, self.per_seat = Layout(rules, recipe), recipe.discount, not rules.turns.one_value
        self.divisible = not rules.definition.compiled  # Such rules hold the GIL, so each core needs a worker.
        self.rounds_a_worker = 1 if rules.facts.chance else 10  # Chance calls for more games, not for more rounds.

    @classmethod
    def presets(cls, facts: Facts) -> dict[str, Preset]:
        return {"default": {"algorithm": "network"}} if defaults.suits(facts) else {}

    @classmethod
    def complete(cls, rules: Rules, settings: Preset) -> Preset:
        return defaults.complete(rules, settings)

    def memory_bytes(self) -> int:
        layout = self.layout
        replay = layout.replay_size * (SAMPLE.itemsize + 2 * len(layout.sizes))
        return _BYTES_A_WEIGHT * layout.rows * layout.most_blocks * WIDE + replay

    def learner(self, seeds: Sequence[int], threads: int) -> NetworkLearner:
        return NetworkLearner(self.layout, seeds, threads)

    def compile_last_kernels(self) -> None:
        compile_learning(self.layout)

    def value_table(self) -> NetworkValues:
        return NetworkValues(self.layout)
