"""Chooses tuples from a game's cells and shape.

Families of tuples are taken in order, short ones first, and one that does not fit is passed over. Short tuples
generalise from the first games on, and long ones take over where they have seen enough.

    a grid             straight lines, and all patches of 2x2, 2x3 and 3x3
    a few numbers      each alone, all pairs, and tile coding of all together
    many other cells   each alone, all pairs, runs of neighbours, and groups drawn at random
    a small game       all its cells as one tuple
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import combinations

import numpy as np

from qarena.core.errors import InputError
from qarena.core.random import seeded
from qarena.games.contract import Facts
from qarena.learning.cell_groups import grid_of, patches
from qarena.learning.ntuple.network import MAX_LOOKUPS, Bins, check_cells

View = tuple[int, tuple[int, ...]]
"""A cell, and the values at which its bins after the first begin."""
Family = list[tuple[View, ...]]

_ENOUGH_LOOKUPS = 400
"""A move's time grows with the look-ups, so only the first family may go beyond this."""
_LONG_TUPLE_ROWS, _WHOLE_GAME_ROWS, _LONGEST = 2**16, 2**20, 8
MOST_KINDS = 16
"""A cell with more values than this is taken for a number, whose neighbouring values may share a weight."""
_FEW_NUMBERS, _PAIRED_CELLS, _DRAWN_GROUPS = 6, 24, 48


def choose_tuples(
    facts: Facts, most_rows: int, seen: Sequence[Sequence[int]] = ()
) -> tuple[tuple[tuple[int, ...], ...], Bins]:
    """The `tuples` and `bins` of a recipe. `seen` holds the cells of some positions, whose values shape the bins."""
    check_cells(facts)
    flags, images = _flags(facts), (range(len(facts.cells)), *facts.cell_images)
    chosen: dict[tuple[View, ...], tuple[View, ...]] = {}
    for family in _families(facts, flags, seen):
        more = dict(chosen)
        for views in family:  # A tuple shares its weights with its images, so one of them is enough.
            views += tuple(_exact(facts, flag) for flag in flags)
            more.setdefault(min(tuple(sorted((to[cell], edges) for cell, edges in views)) for to in images), views)
        rows = sum(math.prod(len(edges) + 1 for _, edges in views) for views in more)
        if rows <= most_rows and len(more) * len(images) <= (_ENOUGH_LOOKUPS if chosen else MAX_LOOKUPS):
            chosen = more
    if not chosen:
        raise InputError(f"no tuples of {facts.name} fit into this machine's memory: use --preset exact")
    bins = sorted({view for views in chosen for view in views if view != _exact(facts, view[0])})
    numbers = {view: number for number, view in enumerate(bins, len(facts.cells))}
    return tuple(tuple(numbers.get(view, view[0]) for view in views) for views in chosen.values()), tuple(bins)


def is_small(facts: Facts) -> bool:
    """Whether one tuple can hold all cells, and so a weight for each position."""
    return math.prod(facts.cells) <= _WHOLE_GAME_ROWS


def _flags(facts: Facts) -> list[int]:
    """The few small cells beside the board, like the turn. They change what the rest mean, so all tuples have them."""
    first = math.prod(facts.shape) if facts.shape else 0
    small = [cell for cell, values in enumerate(facts.cells) if cell >= first and 1 < values <= max(2, facts.players)]
    has_others = sum(values > 1 for values in facts.cells) > len(small)
    return small if has_others and len(small) <= 3 else []


def _families(facts: Facts, flags: list[int], seen: Sequence[Sequence[int]]) -> Iterator[Family]:
    @cache
    def edges(values: int, levels: int) -> tuple[int, ...]:
        """Cells with as many values are taken to be alike, so that a cell and its images get the same bins."""
        held = [value for cells in seen for value, size in zip(cells, facts.cells, strict=True) if size == values]
        return _edges(np.bincount(np.array(held, int).clip(0, values - 1), minlength=values), levels)

    def binned(groups: Iterable[Sequence[int]], levels: int = MOST_KINDS) -> Family:
        return [tuple((cell, edges(facts.cells[cell], levels)) for cell in group) for group in groups]

    cells = [cell for cell, values in enumerate(facts.cells) if values > 1 and cell not in flags] or [0]
    loose = cells
    if facts.shape:
        grid = grid_of(facts)
        kinds = max(facts.cells[: grid.size])
        if kinds <= 4 or len(cells) > _PAIRED_CELLS:  # On a small grid of numbers, far cells matter to each other too.
            loose = [cell for cell in cells if cell >= grid.size]
        yield binned(patches(grid, 2, 2) or patches(grid, 1, 1))
    yield [(_exact(facts, cell),) for cell in cells if cell in loose or facts.cells[cell] > MOST_KINDS]
    yield binned(combinations(loose, 2) if len(loose) <= _PAIRED_CELLS else _runs(loose, 2), 128)
    if facts.shape:
        yield binned(run for line in _lines(grid) for run in _runs(line, _length(kinds)))
        yield binned(patches(grid, 2, 3) + patches(grid, 3, 2) if kinds <= MOST_KINDS else ())
        yield binned(patches(grid, 3, 3) if kinds <= 4 else ())
    if len(loose) > _FEW_NUMBERS:
        length = _length(max(facts.cells[cell] for cell in loose))
        yield binned(_runs(loose, length))
        yield binned(_drawn(loose, min(length, len(loose)) - 1))
    elif loose:
        yield _tilings(facts, loose, 4, 4)
        yield _tilings(facts, loose, 8, min(13, int(_LONG_TUPLE_ROWS ** (1 / len(loose)))))
    if is_small(facts):
        yield [tuple(_exact(facts, cell) for cell in cells)]


def _length(values: int) -> int:
    """How many such cells make a long tuple."""
    return min(_LONGEST, round(math.log(_LONG_TUPLE_ROWS, min(max(values, 2), MOST_KINDS)) - 0.499))


def _lines(grid: np.ndarray) -> list[list[int]]:
    """The rows, columns and diagonals that are longer than a patch, or as long as the grid allows."""
    diagonals = [board.diagonal(at) for board in (grid, grid[::-1]) for at in range(1 - len(grid), grid.shape[1])]
    return [line.tolist() for line in (*grid, *grid.T, *diagonals) if len(line) >= min(4, max(grid.shape))]


def _runs(cells: Sequence[int], length: int) -> list[Sequence[int]]:
    return [cells[first : first + length] for first in range(max(1, len(cells) - length + 1))]


def _drawn(cells: list[int], length: int) -> list[list[int]]:
    random = seeded(len(cells), length)
    return [sorted(sorted(cells, key=lambda _: random.bits())[:length]) for _ in range(_DRAWN_GROUPS)]


def _exact(facts: Facts, cell: int) -> View:
    return cell, tuple(range(1, facts.cells[cell]))


def _edges(counts: np.ndarray, levels: int) -> tuple[int, ...]:
    """Merges the two neighbouring bins that are met least, until `levels` are left. Common values so keep their own.

    Good play also meets values that random play does not. They are expected the less, the further they lie from the
    commonest value, so that bins widen from there.
    """
    expected = 1 / (1 + abs(np.arange(len(counts)) - counts.argmax()))
    met = np.sqrt(counts)  # The root keeps one very common value, such as an empty cell, from outweighing the rest.
    weights, starts = list(expected / expected.sum() + 3 * met / max(met.sum(), 1)), list(range(len(counts)))
    while len(starts) > levels:
        at = int(np.add(weights[:-1], weights[1:]).argmin())
        weights[at : at + 2] = [weights[at] + weights[at + 1]]
        del starts[at + 1]
    return tuple(starts[1:])


def _tilings(facts: Facts, cells: list[int], count: int, levels: int) -> Family:
    """Tile coding: even bins, which each tiling shifts by a different odd multiple for each cell."""

    def view(tiling: int, place: int, cell: int) -> View:
        values = facts.cells[cell]
        width = -(-values // levels) if values > MOST_KINDS else 1
        return cell, tuple(range(tiling * (2 * place + 1) * width // count % width or width, values, width))

    return [tuple(view(tiling, place, cell) for place, cell in enumerate(cells)) for tiling in range(count)]
