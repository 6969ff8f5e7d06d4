"""Which row of the network stands for what, and what each weight is before anything is learned.

    the bias | the age | each cell's values | each tuple's patterns | each mover's actions | each mover's heads

A stored table holds how far each weight has moved from its first value, so the order and those values are fixed.
"""

import math
from functools import cached_property

import numpy as np

from qarena.core.errors import InputError
from qarena.core.jit.decorators import kernel
from qarena.core.jit.simd import WIDE
from qarena.core.random import mix
from qarena.games.cells import MOST_UNROLLED
from qarena.games.rules import Rules
from qarena.learning.cell_groups import check_cell_facts
from qarena.learning.network.inputs import LINE, Inputs
from qarena.learning.network.layer import BIAS, Link
from qarena.learning.network.recipe import NetworkRecipe
from qarena.learning.network.symmetry import image_of

AGE = 1
"""No input reads this row. Its first weight counts the millions of samples that the network has learned from."""
MOST_ROWS, MOST_KINDS = 2**16, 4
"""A cell with more values than `MOST_KINDS` may hold a number, so its neighbouring values also learn together."""
_FIRST_SPREAD = 0.15
"""About how far apart a new unit's sums lie in different positions."""
_MOST_WEIGHTS, _WIDEST = 2**22, 1024
"""A network that widens by itself stops at either."""
_REPLAY_SIZE, _HIDDEN_REPLAY_SIZE, _MOST_REPLAY_CELLS = 2**15, 2**18, 2**25


class Layout:
    def __init__(self, rules: Rules, recipe: NetworkRecipe) -> None:
        facts, self.rules, self.recipe, (low, high) = rules.facts, rules, recipe, recipe.returns
        check_cell_facts(facts, "a network")
        self.link = Link(recipe.bounded, (low + high) / 2, (high - low) / 2)
        self.facts, self.sizes, usual = facts, np.array(facts.cells), dict(recipe.blanks)
        self.blanks = np.array([min(usual.get(size, 0), size - 1) for size in facts.cells])
        """Each cell's commonest value."""
        for cells in recipe.input_tuples:
            if len(set(cells)) < len(cells) or not 0 <= min(cells) <= max(cells) < len(facts.cells):
                raise InputError(f"the tuple {list(cells)} must list different cells from 0 to {len(facts.cells) - 1}")
        if recipe.turn_clue >= 0 and facts.cells[recipe.turn_clue :][:1] != (2,):
            raise InputError(f"turn_clue={recipe.turn_clue} must name a cell with two values")
        found = [image for one in recipe.symmetries if (image := image_of(facts, one)) is not None]
        self._cell_images = [*map(np.array, facts.cell_images)] or found
        if len(found) < len(recipe.symmetries):
            raise InputError(f"the board of {facts.name} does not have the symmetries {list(recipe.symmetries)}")
        patterns = [math.prod(facts.cells[cell] for cell in cells) for cells in recipe.input_tuples]
        counts = [AGE + 1, *facts.cells, *patterns, facts.players * recipe.outputs, facts.players**2]
        if sum(counts) > MOST_ROWS:
            raise InputError(
                f"a network has room for {MOST_ROWS:,} values of cells, patterns of tuples and outputs, and "
                f"{facts.name} would need {sum(counts):,}: give fewer or shorter input_tuples, or algorithm=ntuple"
            )
        *firsts, self.first_action, self.first_head, self.rows = np.cumsum(counts).tolist()
        self.first_rows, self.first_patterns = np.array(firsts[: len(facts.cells)]), firsts[len(facts.cells) :]
        self.cell_rows = AGE + 1 + sum(facts.cells)
        """The rows up to the last cell's."""
        self.most_blocks = math.ceil((recipe.hidden or min(_WIDEST, _MOST_WEIGHTS // self.rows)) / WIDE)
        self._unrolled = (0,) * len(facts.cells) * (rules.definition.compiled and len(facts.cells) <= MOST_UNROLLED)

    @property
    def most_inputs(self) -> int:
        return len(self.sizes) + len(self.recipe.input_tuples) + 1

    @property
    def replay_size(self) -> int:
        """A large buffer holds outdated targets. With hidden cards, evening out the luck of more deals matters more."""
        fitting = min(_HIDDEN_REPLAY_SIZE, _MOST_REPLAY_CELLS // len(self.sizes))
        return max(fitting, _REPLAY_SIZE) if self.rules.has_views else _REPLAY_SIZE

    @cached_property
    def blank_rows(self) -> np.ndarray:
        """Those of the cells and then those of the tuples."""
        tuples = zip(self.first_patterns, self.recipe.input_tuples, strict=True)
        patterns = [first + self.blanks[list(cells)] @ self.strides(cells) for first, cells in tuples]
        return np.array([*(self.first_rows + self.blanks), *patterns])

    def strides(self, cells: tuple[int, ...]) -> np.ndarray:
        """A tuple's pattern is the sum of each cell's value times its stride."""
        return np.cumprod([1, *self.sizes[list(cells[:-1])]])

    def inputs(self) -> Inputs:
        count, recipe = len(self.sizes), self.recipe
        blank, tuples = _padded(self.blank_rows[:count]), _padded(self.blank_rows[count:])
        cells = self._unrolled, self.first_rows.astype(np.uint16), self.sizes.astype(np.uint16), blank, recipe.turn_clue
        return Inputs(*cells, self._codes, tuples, tuples.copy(), tuples.copy())

    def images(self) -> np.ndarray:
        """An action has no image, so symmetries serve only afterstates."""
        images = [np.arange(len(self.sizes)), *([] if self.recipe.outputs else self._cell_images)]
        rows = np.arange(self.cell_rows)
        shifts = [np.pad(np.repeat(self.first_rows[to] - self.first_rows, self.sizes), (AGE + 1, 0)) for to in images]
        return (rows + np.array(shifts)).astype(np.uint16)

    def ramps(self, cell: int) -> np.ndarray:
        """For a cell that may hold a number, how far each value is above the blank one, and how far below."""
        distances = (np.arange(self.sizes[cell]) - self.blanks[cell]) / max(self.sizes[cell] / 8, 2)
        return np.maximum([distances, -distances], 0)

    def first_weights(self, block: int) -> np.ndarray:
        """By row and unit. The heads start at 0, so a block that is added changes no value."""
        noise = _noise(block, self.rows * WIDE).reshape(self.rows, WIDE)
        weights = np.zeros_like(noise)
        weights[BIAS] = noise[BIAS]
        for cell, (first, size) in enumerate(zip(self.first_rows, self.sizes, strict=True)):
            own = noise[first : first + size]
            weights[first : first + size] = own if size <= MOST_KINDS else self.ramps(cell).T @ own[:2]
        weights[self.first_action : self.first_head] = noise[self.first_action : self.first_head]
        weights[self.blank_rows] = 0
        if self.recipe.hidden:  # Units beyond the width stay at 0, where their gradient is 0 too.
            weights[:, max(self.recipe.hidden - block * WIDE, 0) :] = 0
        return weights * np.float32(_FIRST_SPREAD / math.sqrt(min(len(self.sizes), 256) / 3))

    @cached_property
    def _codes(self) -> np.ndarray:
        codes = np.zeros((self.cell_rows, len(_padded(self.blank_rows[len(self.sizes) :]))), np.int64)
        for number, cells in enumerate(self.recipe.input_tuples):
            for cell, stride in zip(cells, self.strides(cells), strict=True):
                values = np.arange(self.sizes[cell])
                codes[self.first_rows[cell] + values, number] = (values - self.blanks[cell]) * stride
        return codes.astype(np.uint16)


def _padded(rows: np.ndarray) -> np.ndarray:
    return np.pad(rows, (0, -len(rows) % LINE)).astype(np.uint16)


@kernel
def _noise(block: int, count: int) -> np.ndarray:
    """Uniform numbers with a variance of 1, which are the same on every machine."""
    noise = np.empty(count, np.float32)
    for i in range(count):
        noise[i] = (mix(block << 32 | i) >> 40) / 2**23 * math.sqrt(3)
    return noise
