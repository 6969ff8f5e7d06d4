import re
from pathlib import Path
from random import Random

from qarena.games.registry import definition

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
NIM, OTHELLO = f"{EXAMPLES}/nim.py:Nim", f"{EXAMPLES}/othello.py:Othello"
PARTS = ("rules", "features", "heuristics", "notation", "game")


def as_one_file(package):
    """The source of a built-in game, with its parts joined."""
    parts = [EXAMPLES.parent / "qarena" / "games" / package / f"{part}.py" for part in PARTS]
    source = "".join(part.read_text() for part in parts if part.exists())
    return re.sub(rf"^from qarena\.games\.{package}\..*$", "", source, flags=re.MULTILINE)


def edited(reference, folder, *replacements):
    """A reference to a copy of a game's file or of a built-in game's package, with some of its text replaced."""
    path, _, name = reference.rpartition(":")
    source = Path(path).read_text() if path.endswith(".py") else as_one_file(path)
    for old, new in replacements:
        assert old in source
        source = source.replace(old, new)
    (folder / "game.py").write_text(source)
    return f"{folder}/game.py:{name}"


def edited_game(reference, folder, *replacements):
    return definition(edited(reference, folder, *replacements)).cls()


def random_positions(rules, seed):
    """The positions of one random game without chance, from its start to its end."""
    random, state = Random(seed), rules.parse("start")
    yield state
    while actions := rules.legal(state):
        state = rules.play(state, random.choice(actions))[0]
        yield state
