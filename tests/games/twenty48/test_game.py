from collections import Counter

import numpy as np
import pytest

from qarena.core.errors import InputError
from qarena.core.random import seeded
from qarena.games.rules import Rules
from qarena.games.twenty48.game import Twenty48

GAME = Twenty48()
RULES = Rules(GAME)
EMPTY = "/0,0,0,0"


def slid(position, move):
    state = RULES.parse(position)
    return RULES.play(state, RULES.moves(state)[move])


def outcomes(after):
    return dict(GAME.outcome(after, number) for number in range(GAME.outcomes(after)))


@pytest.mark.parametrize(
    ("row", "move", "after", "points"),
    [
        ("8,8,16,0", "left", "16,16,0,0", 16),
        ("2,2,2,2", "right", "0,0,4,4", 8),
        ("0,4,4,4", "right", "0,0,4,8", 8),
        ("16384,16384,0,0", "right", "0,0,0,32768", 32768),
        ("0,32768,0,32768", "left", "65536,0,0,0", 65536),
        ("65536,65536,32768,32768", "right", "0,0,131072,65536", 196608),
        ("0,65536,32768,2", "left", "65536,32768,2,0", 0),
    ],
)
@pytest.mark.parametrize("place", ["{}" + EMPTY * 3, (EMPTY * 3)[1:] + "/{}"], ids=["top", "bottom"])
def test_a_row_slides_and_each_tile_merges_once(row, move, after, points, place):
    state, reward = slid(place.format(row), move)
    assert (GAME.show(state), reward) == (place.format(after), points)


def test_a_move_that_changes_nothing_is_illegal():
    assert list(RULES.moves(RULES.parse("8,4,4,2/0,2,2,0" + EMPTY * 2))) == ["left", "right", "down"]
    assert list(RULES.moves(RULES.parse("65536,32768,0,0" + EMPTY * 3))) == ["right", "down"]


def slid_by_lists(rows, move):
    """A second implementation, on a grid of tiles."""
    grid, points = np.rot90(rows, turns := {"left": 0, "up": 1, "right": 2, "down": 3}[move]).tolist(), 0
    for row in grid:
        tiles, row[:] = [tile for tile in row if tile], []
        while tiles:
            row.append(tiles.pop(0))
            if tiles[:1] == row[-1:] and row[-1] < 131072:
                row[-1] += tiles.pop(0)
                points += row[-1]
        row += [0] * (4 - len(row))
    return np.rot90(grid, -turns).tolist(), points


@pytest.mark.parametrize("tiles", [(0, 2, 16384, 32768), (0, 4, 32768, 65536, 131072), (2, 4, 8, 32768, 65536, 131072)])
def test_the_largest_tiles_slide_as_in_a_second_implementation(tiles):
    def text(rows):
        return "/".join(",".join(map(str, row)) for row in rows)

    keys = {}
    for rows in np.random.default_rng(1).choice(tiles, (300, 4, 4)).tolist():
        state = RULES.parse(text(rows))
        results = {move: slid_by_lists(rows, move) for move in ("left", "right", "up", "down")}
        expected = {move: (text(after), points) for move, (after, points) in results.items() if after != rows}
        played = {move: RULES.play(state, action) for move, action in RULES.moves(state).items()}
        assert {move: (GAME.show(after), points) for move, (after, points) in played.items()} == expected
        assert GAME.over(state) == (not expected)
        assert GAME.show(GAME.apply_symmetry(state, 1)) == text(np.rot90(rows, -1).tolist())
        assert keys.setdefault(RULES.key(state), rows) == rows


def test_the_game_can_end_as_the_new_tile_lands():
    after, _ = slid("0,2,4,8/8,2,4,8/2,4,8,16/16,8,4,2", "left")
    assert not GAME.over(after)
    assert [(GAME.over(state), RULES.legal(state)) for state in outcomes(after)] == [(True, [])] * 2


def test_the_new_tile_lands_in_a_cell_that_is_empty_after_the_move():
    after, _ = slid("0,4,8,16/32,64,128,256/8,16,32,64/128,256,2,2", "left")
    random = seeded(1)
    landed = Counter(RULES.sample_outcome(after, random)[0] - after[0] & 2**64 - 1 for _ in range(100_000))
    assert landed.keys() == {tile << 4 * cell for tile in (1, 2) for cell in (3, 15)}
    assert landed[1 << 12] + landed[2 << 12] == pytest.approx(50_000, abs=475)
    assert landed[2 << 12] + landed[2 << 60] == pytest.approx(10_000, abs=285)


@pytest.mark.parametrize(
    "pasted",
    [
        "2 0 0 0 0 4 0 0 0 0 0 0 0 0 0 2048",
        "[[2,0,0,0],[0,4,0,0],[0,0,0,0],[0,0,0,2048]]",
        "[2, null, null, null, null, 4, null, null, null, null, null, null, null, null, null, 2048]",
        "2\t0\t0\t0\r\n0\t4\t0\t0\r\n0\t0\t0\t0\r\n0\t0\t0\t2048\r\n",
        "2 . . .\n. 4 . .\n. . . .\n. . . 2048",
        "2 - - -\n- 4 - -\n- - - -\n- - - 2048",
        "+---+---+\n| 2 | 0 | 0 | 0 |\n| 0 | 4 | 0 | 0 |\n| 0 | 0 | 0 | 0 |\n| 0 | 0 | 0 | 2048 |\n+---+---+",
        "+---+---+\n| 2 |  |  |  |\n+---+---+\n|  | 4 |  |  |\n|  |  |  |  |\n|  |  |  | 2048 |\n+---+---+\n",
        "┌─┬─┐\n│2│ │ │ │\n├─┼─┤\n│ │4│ │ │\n│ │ │ │ │\n│ │ │ │2048│\n└─┴─┘",
        "___2 ____ ____ ____\n____ ___4 ____ ____\n____ ____ ____ ____\n____ ____ ____ 2048",
        "2,,,\n,4,,\n,,,\n,,,2048",
        "2\t\t\t\n\t4\t\t\n\t\t\t\n\t\t\t2048",
        '[["2","","",""],["","4","",""],["","","",""],["","","","2048"]]',
        "2.0,0.0,0.0,0.0/0,4.00,0,0/0,0,0,0/0,0,0,2048.0",
        "array([[2., 0., 0., 0.], [0., 4., 0., 0.], [0., 0., 0., 0.], [0., 0., 0., 2.048e+03]], dtype=float32)",
    ],
)
def test_boards_are_read_as_people_paste_them(pasted):
    assert GAME.show(RULES.parse(pasted)) == "2,0,0,0/0,4,0,0/0,0,0,0/0,0,0,2048"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("2,0,0,0", "16 tiles"),
        ("3,0,0,0" + EMPTY * 3, "'3' is not a 2048 tile"),
        ("2.5,0,0,0" + EMPTY * 3, "'2.5' is not a 2048 tile"),
        ("2,,/,4,,,/,,,/,,,", "16 tiles"),
        ("-2,0,0,0" + EMPTY * 3, "'-2' is not a 2048 tile"),
        ("262144,0,0,0" + EMPTY * 3, "from 2 to 131072"),
        ("0,0,0,0" + EMPTY * 3, "cannot arise"),
        ("start", "no one fixed start"),
    ],
)
def test_anything_else_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        RULES.parse(text)
