"""Whatever the text, a parser either refuses it or gives a position that it can write and read again."""

from random import Random

import pytest

from qarena.core.errors import InputError
from qarena.games.registry import make

NOISE = [*"XOxo.0123456789 \t\n,/|[]\"'-+_\x00\x1bé²٣", "null", "16", "2048", "----", ""]
SAMPLES = {
    "tictactoe": ["X..O.....", "X | O |  \n--+---+--\n  | X |  \n--+---+--\n  |   | O"],
    "connect4": ["4453", "[4, 4, 5, 3, 1, 1, 1, 1]", "......./" * 4 + "...O.../..OXX.."],
    "2048": ["2,0,0,0/0,4,0,0/0,0,0,0/0,0,0,32768", "[[2,2,2,2],[4,4,4,4],[0,0,0,0],[8,8,8,8]]"],
}


@pytest.mark.parametrize("name", SAMPLES)
def test_garbled_positions_are_refused_or_read_whole(name):
    game, random, read, refused = make(name), Random(7), 0, 0
    for _ in range(3000):
        text = list(random.choice(SAMPLES[name]))
        for _ in range(random.randint(1, 3)):
            at = random.randrange(len(text) + 1)
            text[at : at + random.randint(0, 1)] = [random.choice(NOISE)]
        try:
            state = game.parse("".join(text))
        except InputError as error:
            refused += 1
            assert str(error).isprintable()
        else:
            read += 1
            assert game.show(state) == "start" or game.parse(game.show(state)) == state
    assert min(read, refused) > 100
