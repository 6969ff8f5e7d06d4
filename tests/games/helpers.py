from pathlib import Path
from random import Random

from qarena.games.registry import definition

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
NIM, OTHELLO = f"{EXAMPLES}/nim.py:Nim", f"{EXAMPLES}/othello.py:Othello"


def edited(reference, folder, *replacements):
    """A reference to a copy of a game's file, with some of its text replaced."""
    path, _, name = reference.rpartition(":")
    source = Path(path).read_text()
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
