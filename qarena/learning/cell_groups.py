"""What the algorithms that read a game's cells share: checks of them, and the groups that a grid suggests."""

import math

import numpy as np

from qarena.core.errors import InputError
from qarena.games.contract import Facts


def check_cell_facts(facts: Facts, table: str) -> None:
    cells = facts.cells
    if not cells:
        raise InputError(f"{facts.name} lists no cells, so it cannot have {table}")
    if min(cells) < 1:
        raise InputError(f"each cell of {facts.name} must have at least one value")
    if facts.shape is not None and (len(facts.shape) != 2 or min(facts.shape) < 1 or grid_of(facts).size > len(cells)):
        raise InputError(
            f"the shape of {facts.name} must be the rows and columns of a grid within its {len(cells)} cells"
        )
    for image in facts.cell_images:
        if sorted(image) != list(range(len(cells))) or tuple(cells[to] for to in image) != cells:
            raise InputError(f"each of the cell_images of {facts.name} must list every cell once, like for like")


def grid_of(facts: Facts) -> np.ndarray:
    """The numbers of the cells that form the board, by row and column."""
    shape = facts.shape or (0, 0)
    return np.arange(math.prod(shape)).reshape(shape)


def patches(grid: np.ndarray, height: int, width: int) -> list[list[int]]:
    corners = np.ndindex(max(0, grid.shape[0] - height + 1), max(0, grid.shape[1] - width + 1))
    return [grid[row : row + height, column : column + width].ravel().tolist() for row, column in corners]
