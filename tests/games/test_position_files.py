import pytest

from qarena.core.errors import InputError
from qarena.games.position_files import read_positions
from qarena.games.registry import make
from qarena.games.rules import Rules

BOARD = "2,0,0,0/0,4,0,0/0,0,0,0/0,0,0,8"


def read(game, text):
    rules = Rules(make(game))
    return [rules.game.grid(rules.parse(position)) for position in read_positions(rules, text, "file")]


@pytest.mark.parametrize(
    ("game", "text", "position"),
    [
        *(("connect4", text, "4453") for text in ("4453 2\n", "4453,1", "4453\t-3", "4 4 5 3", '"4453",win')),
        ("connect4", "sep=,\nposition,score\n4453,123", "4453"),
        ("connect4", "id;Position;q\n7;'4453;0,5\n;;\n", "4453"),
        *(("connect4", text, "4453") for text in ("4453.0", "4453.0,1.0", "moves,score\n4453.00,1", "Moves\n4453")),
        ("connect4", 'position,replies\n4455,"3\n6"\n12,4', "4455\n12"),
        ("connect4", "Opening positions\nMade in May,\n\nid,moves\n1,4455\n2,1212", "4455\n1212"),
        ("connect4", "moves,position\n12,4453", "4453"),
        ("connect4", "b," * 12 + "x,o," + "b," * 4 + "x,o,x,o,x,o," + "b," * 18 + "win", "44444433"),
        ("tictactoe", "x,o,b,x,o,b,x,b,b,positive\nx,x,x,x,o,o,o,x,o,positive", "XO.XO.X..\nXXXXOOOXO"),
        ("tictactoe", "TL,TM,TR,ML,MM,MR,BL,BM,BR,class\nx,o,b,x,o,b,x,b,b,true", "XO.XO.X.."),
        ("tictactoe", 'board,note\n"X..\nO..\n...","a ""draw"""', "X..O....."),
        *(("tictactoe", f"X..O.....{label}", "X..O.....") for label in (",1", " 1", "\twin", ";0,5", ",1,0")),
        ("tictactoe", "# the position, and a label\nX..O..... 1", "X..O....."),
        ("tictactoe", "- - X\n- O -\n- - -\n", "..X.O...."),
        *(("2048", text, BOARD) for text in (f"{BOARD} 2", f'"{BOARD}",2', f'move,position\nup,"{BOARD}"')),
    ],
)
def test_a_label_is_no_part_of_the_position(game, text, position):
    assert read(game, text) == read(game, position)


@pytest.mark.parametrize(
    ("game", "text", "words"),
    [
        ("connect4", "4453 123", "line 1: .* could be the moves"),
        ("connect4", "position,score\n4,4,5,3,1", "line 2: it has more fields"),
        ("connect4", "position,score\n#N/A,1", "line 2"),
        ("connect4", "position,score\n-,1", "line 2: its column of positions is empty"),
        ("tictactoe", "X........\nno position here", "line 2"),
        ("connect4", "Best moves\n4453 2", "line 1"),
        ("connect4", "4483\n4453", "line 1"),
        ("connect4", 'position,note\n44,"a\nb"\n48,c', "line 4"),
        ("connect4", "position,score\n48,1\nposition,score\n44,1", "line 2"),
        *(("connect4", text, "line 1") for text in ("4453.5", "4.453E+3", "12345671234567124.0")),
        ("tictactoe", "x,x,x,o,o,o,b,b,b,positive", "cannot arise"),
        ("tictactoe", "-,X,O,-", "line 1"),
        ("2048", f"{BOARD},2", "line 1"),
        ("tictactoe", "id,position\n1,X........\n2", "line 3: its column of positions is empty"),
    ],
)
def test_a_line_that_is_not_certain_is_refused(game, text, words):
    with pytest.raises(InputError, match=words):
        read(game, text)
