"""Checks a solution in LURD against a level's rows. It shares no code with the compiled rules, on purpose."""

from qarena.puzzles.sokoban.level import Level

_STEPS = {"l": -1, "r": 1, "u": -1j, "d": 1j}


def solves(level: Level, solution: str) -> bool:
    """Whether each step is possible, just the capitals push, and every box ends on a goal."""

    def cells(symbols: str) -> set[complex]:
        rows = enumerate(level.rows)
        return {complex(x, y) for y, row in rows for x, symbol in enumerate(row) if symbol in symbols}

    walls, boxes, (player,) = cells("#"), cells("$*"), cells("@+")
    for letter in solution:
        step = _STEPS.get(letter.lower())
        if step is None:
            return False
        player += step
        if player in walls or (player in boxes) != letter.isupper():
            return False
        if player in boxes:
            if player + step in walls or player + step in boxes:
                return False
            boxes ^= {player, player + step}
    return boxes == cells(".*+")
