"""The network as a table to play by."""

import threading
from collections.abc import Sequence

import numpy as np

from qarena.core.jit.simd import LANES, WIDE
from qarena.core.memory import reserve
from qarena.learning.network.actions import ActionNetwork, ViewNetwork
from qarena.learning.network.afterstates import AfterstateNetwork
from qarena.learning.network.form import OPTION, Form
from qarena.learning.network.gradient import CHUNK
from qarena.learning.network.inputs import PARITY
from qarena.learning.network.layer import BIAS, HiddenLayer
from qarena.learning.network.layout import AGE, Layout
from qarena.learning.network.whole_turns import MOST_STEPS, SEEN_SLOTS, TurnNetwork
from qarena.store.rows import Rows
from qarena.tables.dense import WEIGHT, DenseWeights
from qarena.tables.plain_layer import PlainLayer
from qarena.tables.plain_network import Lookup
from qarena.tables.position_arrays import cell_sizes
from qarena.tables.value_table import Move, ValueTable


class NetworkValues(ValueTable):
    table: DenseWeights
    columns = (WEIGHT.name,)
    read_whole = True

    def __init__(self, layout: Layout) -> None:
        self._layout, self.table = layout, DenseWeights(layout.first_weights, layout.most_blocks)
        self._local = threading.local()
        self.cache_in_search = not (layout.rules.names_mover or layout.recipe.outputs)

    def q_function(self) -> Form:
        local, table = self._local, self.table
        if getattr(local, "blocks", None) != table.blocks:
            local.form, local.blocks = new_form(self._layout, table.values[0], table.blocks), table.blocks
        return local.form

    def keys(self, move: Move) -> Sequence[int]:
        return range(self.table.size)

    def rows(self) -> Rows:
        return self.table.rows()

    def readable(self, rows: Rows) -> Rows:
        """The weights themselves, in place of how far they have moved."""
        self.table.load(rows)
        blocks, row, unit = np.unravel_index(rows.keys, (self.table.blocks, self._layout.rows, WIDE))
        weights = np.where(row == AGE, 0, self.table.values[0, rows.keys])
        return Rows(rows.keys, {"row": row, "unit": WIDE * blocks + unit, WEIGHT.name: weights})

    def plain_network(self) -> PlainLayer:
        layout, table = self._layout, self.table
        groups = [*((cell,) for cell in range(len(layout.sizes))), *layout.recipe.input_tuples]
        lookups = [Lookup(BIAS, [], [])]
        for first, cells in zip([*layout.first_rows.tolist(), *layout.first_patterns], groups, strict=True):
            strides = zip(cells, layout.strides(cells), strict=True)
            lookups.append(Lookup(first, list(cells), [np.arange(layout.sizes[at]) * by for at, by in strides]))
        weights = table.values[0, : table.size].reshape(table.blocks, layout.rows, WIDE)
        actions = np.arange(layout.first_action, layout.first_head).reshape(layout.facts.players, -1)
        return PlainLayer(
            cell_sizes(layout.rules), lookups, weights, self._turn(), self._heads(), actions, *layout.link
        )

    def _turn(self) -> Lookup:
        layout, clue = self._layout, self._layout.recipe.turn_clue
        if layout.rules.names_mover:
            return Lookup(0, [len(layout.sizes)], [np.arange(layout.facts.players)])
        if clue == PARITY:
            filled = [1 * (np.arange(size) != blank) for size, blank in zip(layout.sizes, layout.blanks, strict=True)]
            return Lookup(0, list(range(len(filled))), filled)
        return Lookup(0, [clue], [np.arange(2)]) if clue >= 0 else Lookup(0, [], [])

    def _heads(self) -> np.ndarray:
        """An action's value is its mover's. An afterstate's is that of the last cell's player, or of who made it."""
        layout = self._layout
        heads = np.arange(layout.first_head, layout.rows).reshape(layout.facts.players, -1)
        if layout.recipe.outputs:
            return heads[:, :1]
        return np.array([*map(np.roll, heads, range(len(heads)))]) if layout.rules.names_mover else heads[:, -1:]


def new_form(layout: Layout, weights: np.ndarray, blocks: int) -> Form:
    """A view of the weights for one thread."""
    recipe, rules, inputs = layout.recipe, layout.rules, layout.inputs()
    options = rules.facts.actions + MOST_STEPS * recipe.whole_turns
    by_action = ViewNetwork if rules.has_views else ActionNetwork
    sums = reserve(layout.most_blocks * WIDE, np.float32, huge_pages=False)
    lanes = reserve(max(options, CHUNK * rules.facts.players) * LANES, np.float32, huge_pages=False)
    listed = 2 * options + layout.most_inputs * (1 if recipe.outputs else options)
    return (by_action if recipe.outputs else TurnNetwork if recipe.whole_turns else AfterstateNetwork)(
        HiddenLayer(weights, layout.rows, blocks * WIDE, layout.link, sums, lanes),
        inputs,
        rules.turns,
        layout.first_head,
        layout.first_action,
        recipe.outputs,
        recipe.discount,
        actions=rules.action_buffer(),
        options=np.zeros(options, OPTION),
        scores=np.zeros(options),
        option_rows=np.tile(inputs.blank, (1 if recipe.outputs else options, 1)),
        rows=inputs.blank.copy(),
        removed=np.zeros(listed, np.uint16),
        added=np.zeros(listed, np.uint16),
        heads=np.zeros(options, np.uint16),
        outputs=np.zeros(options, np.float32),
        returns=np.zeros(rules.facts.players),
        steps=np.zeros(MOST_STEPS * recipe.whole_turns, OPTION),
        seen=np.zeros(SEEN_SLOTS * recipe.whole_turns + 1, np.int64),
    )
