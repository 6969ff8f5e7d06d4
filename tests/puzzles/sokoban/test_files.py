import json
import random
import tracemalloc
from contextlib import suppress

import pytest

from qarena.core.errors import InputError
from qarena.core.text import decode
from qarena.puzzles.sokoban import files
from qarena.puzzles.sokoban.catalog import STARTER
from qarena.puzzles.sokoban.files import parse_levels, read_levels
from qarena.puzzles.sokoban.level import MAX_SIDE, Level
from qarena.puzzles.sokoban.sok import write_level
from tests.puzzles.sokoban.reference import random_level

ROOM = "#####\n#@$.#\n#####\n"
NO_PLAYER = "#####\n# $.#\n#####\n"


def boards(collection):
    return [level.rows for level in collection.levels]


def matrix(level):
    width = max(map(len, level.rows))
    return [[" #.$@*+".index(symbol) for symbol in row.ljust(width)] for row in level.rows]


def run_lengths(row):
    runs = []
    for symbol in row.replace(" ", "-"):
        if runs and runs[-1][1] == symbol:
            runs[-1][0] += 1
        else:
            runs.append([1, symbol])
    return "".join(f"{count if count > 1 else ''}{symbol}" for count, symbol in runs)


WRITERS = {
    "xsb": write_level,
    "sok with a solution": lambda level: write_level(level, "lurdLURD" * 20),
    "letters": lambda level: "\n".join(level.rows).translate(str.maketrans(" @+$*", "_pPbB")) + "\n\n",
    "run lengths": lambda level: "|".join(map(run_lengths, level.rows)) + "\n\n",
    "json": lambda level: json.dumps(matrix(level), indent=1) + "\n\n",
    "script": lambda level: f"levels[{level.number}] = {matrix(level)}; // next\n\n",
    "csv": lambda level: "".join(",".join(map(str, row)) + "\n" for row in matrix(level)) + "\n",
    "slc": lambda level: (
        f'<SokobanLevels><Level Id="{level.title}">\n'
        + "".join(f"<L>{row}</L>\n" for row in level.rows)
        + "</Level></SokobanLevels>\n\n"
    ),
    "our own json": lambda level: json.dumps(level.to_json()) + "\n",
}


def test_every_sample_form_gives_the_plain_rows(shared):
    folder = shared / "data/sokoban/forms"
    plain = boards(read_levels(folder / "plain.xsb"))
    assert len(plain) == 4 and plain[0] == STARTER.rows
    assert [path.name for path in folder.iterdir() if boards(read_levels(path)) != plain] == []


def test_the_sample_forms_can_be_joined_in_one_file(shared):
    paths = sorted((shared / "data/sokoban/forms").iterdir())
    plain = boards(read_levels(paths[0]))
    for seed in range(40):
        chosen = random.Random(seed).sample(paths, 3)
        text = "\n\n".join(decode(path.read_bytes()) for path in chosen)
        assert boards(parse_levels(text)) == plain * 3, [path.name for path in chosen]


@pytest.mark.parametrize(("name", "count"), [("microban", 155), ("sasquatch1", 50)])
def test_xsb_and_slc_copies_of_a_collection_agree(shared, name, count):
    xsb, slc = (boards(read_levels(shared / f"data/sokoban/{name}.{form}")) for form in ("xsb", "slc"))
    assert len(xsb) == count and xsb == slc


def test_boxoban_text_is_read(shared):
    levels = read_levels(shared / "data/sokoban/boxoban-hard.txt").levels
    assert [level.title for level in levels] == [str(number) for number in range(1000)]


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("empty.xsb", "empty|no board"),
        ("gap-in-the-wall.xsb", "gap in the wall"),
        ("more-boxes-than-goals.xsb", "more boxes than goals"),
        ("no-player.xsb", "no player"),
        ("other-dialect.txt", "dialect|not a cell"),
        ("tab-in-a-row.xsb", "a tab"),
        ("two-players.xsb", "2 players"),
    ],
)
def test_a_refusal_names_the_level_the_line_and_the_cause(shared, name, cause):
    with pytest.raises(InputError, match=rf"level \d+.*, line \d+: .*({cause})"):
        read_levels(shared / "data/sokoban/refused" / name)


@pytest.mark.parametrize("form", WRITERS)
def test_writing_then_reading_gives_the_same_levels(form):
    levels = [STARTER, *(random_level(seed, 3 + seed % 9, 5 + seed % 13, 2) for seed in range(60))]
    assert boards(parse_levels("".join(map(WRITERS[form], levels)))) == [level.rows for level in levels]


def test_forms_can_be_mixed_level_by_level():
    for seed in range(40):
        draw, levels = random.Random(seed), [random_level(8 * seed + place) for place in range(8)]
        text = "\n".join(draw.choice(list(WRITERS.values()))(level) for level in levels)
        assert boards(parse_levels(text)) == [level.rows for level in levels], text


@pytest.mark.parametrize("title", ["Room 7", "7", "#1", "Title: x", 'The [[1]] "end"', "Zimmer für zwei", "1,2,3"])
def test_a_title_survives_writing(title):
    levels = [Level(1, title, STARTER.rows), Level(2, "2", STARTER.rows), Level(3, title, STARTER.rows)]
    assert parse_levels("".join(write_level(level, "uU") for level in levels)).levels == levels


@pytest.mark.parametrize(
    "text",
    [f"One\n{ROOM}\nTwo\n{ROOM}", f"{ROOM}Title: One\nAuthor: A\n\n{ROOM}Title: Two", f"; One\n\n{ROOM}; Two\n{ROOM}"],
)
def test_titles_stand_before_or_after_their_boards(text):
    assert [level.title for level in parse_levels(text).levels] == ["One", "Two"]


@pytest.mark.parametrize(
    ("text", "titles"),
    [
        (f"; 1\n\n{ROOM}; 2\n\n{ROOM}; 3\n\n{ROOM}", ["1", "2", "3"]),
        (f"One\n\n{ROOM}Two\n\n{ROOM}Three\n\n{ROOM}", ["One", "Two", "Three"]),
        (f"; 7\n\n{ROOM}; 8\n\n{ROOM}; 9\n\n{ROOM}; the end", ["7", "8", "9"]),
        (f"; 7\n\n{ROOM}Author: A\nDate: B\n; 8\n\n{ROOM}", ["7", "8"]),
        (f"{ROOM}; 7\n\n{ROOM}; 8\n\n{ROOM}; 9\n", ["7", "8", "9"]),
        (f"One\n{ROOM}a remark\n\n{ROOM}", ["One", "2"]),
        (
            f"; A set\n; for a test\n; 2 puzzles\n;LEVEL 1\n{ROOM};LEVEL 2\n;COMMENT longer\n;AUTHOR nobody\n{ROOM}",
            ["LEVEL 1", "LEVEL 2"],
        ),
        (f";LEVEL 7\n;COMMENT easy\n{ROOM}; a note\n; Puzzle 8\n; another\n{ROOM}", ["LEVEL 7", "Puzzle 8"]),
        (
            f"First\n\n{ROOM}boxorder: 1\ngoalorder: 1\n\nSecond\n\n{ROOM}boxorder: 1 2 3 4\ngoalorder: 1 2 3 4\n\n"
            f"Chapter 1: Start\n\n{ROOM}\n#2b\n\n{ROOM}",
            ["First", "Second", "Chapter 1: Start", "#2b"],
        ),
        (f"#1-2\n{ROOM}box order 1 2 3\ngoal order 3 2 1\n\n#3p\n{ROOM}", ["#1-2", "#3p"]),
        (f"; My puzzles\n; in winter\n;\n; All can be solved.\n\n\n; Warm-up:\n{ROOM}\n; 2\n{ROOM}", ["Warm-up", "2"]),
        (f"; A set\n\n; Hint: go left\n{ROOM}\n; Last:\n{ROOM}", ["Hint: go left", "Last"]),
    ],
    ids=range(12),
)
def test_a_heading_is_told_from_the_notes_around_it(text, titles):
    assert [level.title for level in parse_levels(text).levels] == titles


def test_a_markdown_fence_is_no_title():
    assert parse_levels(f"```text\n{ROOM}```\n").levels[0].title == "1"


def test_a_title_cannot_steer_a_terminal():
    assert parse_levels(f"{ROOM}Title: a\x1b[2Jb").levels[0].title == "a [2Jb"


def test_run_lengths_nest():
    assert boards(parse_levels("9#|#@2(2($).)#|#3-2.2-#|9#")) == [("#########", "#@$$.$$.#", "#   ..  #", "#########")]


def test_damaged_files_give_levels_or_our_own_error():
    samples = ["".join(map(write, [STARTER, random_level(1)])).encode() for write in WRITERS.values()]
    outcomes = set()
    for seed in range(1500):
        draw = random.Random(seed)
        data = bytearray(draw.choice(samples) if seed % 10 else draw.randbytes(200))
        for _ in range(draw.randint(1, 6)):
            place = draw.randrange(len(data))
            data[place : place + draw.randint(0, 3)] = draw.choice(
                [draw.randbytes(2), *b'# | ( ) [ ] < > 99 & , "'.split()]
            )
        outcome = "refused"
        with suppress(InputError):
            outcome = "read" if parse_levels(decode(bytes(data))).levels else "nothing"
        outcomes.add(outcome)
    assert outcomes == {"read", "refused"}


def test_a_bad_level_stops_the_file_unless_it_is_skipped():
    text = f"{ROOM}\n{NO_PLAYER}\n{ROOM}"
    with pytest.raises(InputError, match=r"level 2, line 5: there is no player.*--skip-invalid"):
        parse_levels(text)
    collection = parse_levels(text, skip_invalid=True)
    assert [level.number for level in collection.levels] == [1, 3]
    assert collection.skipped == ["levels: level 2, line 5: there is no player: add an @"]


def test_levels_are_chosen_by_number_and_keep_it():
    text = f"{ROOM}\n" * 9
    assert [level.number for level in parse_levels(text, choose="8-, 2-3,5").levels] == [2, 3, 5, 8, 9]
    for choice in ("0", "10", "3-2", "first", ""):
        with pytest.raises(InputError, match="cannot"):
            parse_levels(text, choose=choice)


def test_xml_entities_are_not_expanded():
    text = '<?xml version="1.0"?><!DOCTYPE x [<!ENTITY w "#####">]><Level><L>&w;</L><L>#@$.#</L><L>&w;</L></Level>'
    with pytest.raises(InputError, match="never expanded"):
        parse_levels(text)


def open_room(side):
    return "\n".join(["#" * side, "#@$.".ljust(side - 1) + "#", *["#".ljust(side - 1) + "#"] * (side - 3), "#" * side])


def test_the_largest_board_is_read_and_a_larger_one_refused():
    assert len(parse_levels(open_room(MAX_SIDE)).levels[0].rows) == MAX_SIDE >= 200
    with pytest.raises(InputError, match="limit of 200"):
        parse_levels(open_room(MAX_SIDE + 1))


def test_a_level_with_too_many_boxes_is_refused_alone():
    crowded = "\n".join(["#" * 200, "#@$.".ljust(199) + "#", *["#" + "*" * 198 + "#"] * 197, "#" * 200])
    collection = parse_levels(f"{crowded}\n\n{ROOM}", skip_invalid=True)
    assert [level.number for level in collection.levels] == [2]
    assert "39,007 boxes, more than the limit of 25,000" in collection.skipped[0]


@pytest.mark.parametrize("row", ["1000000000#", "999(999(999(#)))", "9999(#|)"])
def test_a_huge_run_length_is_refused_in_little_memory(row):
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="limit"):
            parse_levels(f"5#|#@$.#|{row}")
        assert tracemalloc.get_traced_memory()[1] < 2**21
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(("limit", "value"), [("MAX_BYTES", 50), ("MAX_LEVELS", 2), ("MAX_CELLS", 40)])
def test_a_file_past_a_limit_is_refused(limit, value, tmp_path, monkeypatch):
    (path := tmp_path / "three.xsb").write_text(f"{ROOM}\n" * 3)
    monkeypatch.setattr(files, limit, value)
    with pytest.raises(InputError, match=r"limit of .*split it"):
        read_levels(path)
