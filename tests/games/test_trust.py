"""Somebody else's run may name any code. Only what this user has named is run."""

import json

import pytest
from click.testing import CliRunner

import qarena
from qarena.cli.main import qarena as command
from qarena.games import trust
from qarena.learning import registry as algorithms
from qarena.play.player_names import parse_player
from tests.games.test_playthrough import DICE
from tests.stored_runs import StoredRun

NOTES_THAT_IT_RAN = "import pathlib\npathlib.Path(__file__).with_suffix('.ran').touch()\n"


@pytest.fixture
def run(tmp_path, monkeypatch):
    """A run of a game in a file, as a later process of the same user finds it."""
    (tmp_path / "dice.py").write_text(DICE)
    stored = StoredRun(tmp_path, f"{tmp_path}/dice.py:Dice", settings={"algorithm": "exact"}).train(50).checkpoint()
    monkeypatch.setattr(trust, "_named_here", set())
    monkeypatch.syspath_prepend(tmp_path)
    return stored


def qarena_exits(*arguments):
    done = CliRunner().invoke(command, list(map(str, arguments)))
    if done.exception:
        raise done.exception


def naming(run, game):
    run.folder.replace_task_spec("dice", json.dumps(json.loads(run.specs["dice"]) | {"game": game}))


def test_ones_own_run_needs_no_step(run):
    qarena_exits("query", run.folder, "dice")


@pytest.mark.parametrize("game", ["{}/theirs.py:Dice", "theirs.py:Dice", "theirs:Dice", "gym:theirs:Dice-v0"])
def test_code_that_only_the_folder_names_is_never_run(run, tmp_path, monkeypatch, game):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "theirs.py").write_text(NOTES_THAT_IT_RAN + DICE)
    naming(run, game.format(tmp_path))
    for use in (["query", run.folder, "dice"], ["eval", run.folder, "dice"], ["play", "dice", run.folder]):
        with pytest.raises(qarena.InputError, match="a game of your own, dice"):
            qarena_exits(*use)
    assert not (tmp_path / "theirs.ran").exists()


@pytest.mark.parametrize("how", ["trust", "query"])
def test_naming_it_once_is_enough(run, tmp_path, how):
    (theirs := tmp_path / "theirs.py").write_text(DICE)
    naming(run, f"{theirs}:Dice")
    qarena_exits(*(["trust", theirs] if how == "trust" else ["query", run.folder, f"{theirs}:Dice"]))
    trust._named_here.clear()
    qarena_exits("query", run.folder, "dice")


@pytest.mark.parametrize(("kind", "name"), [("algorithm", algorithms.resolve), ("player", parse_player)])
def test_an_algorithm_or_a_player_is_trusted_once_it_is_named(tmp_path, kind, name):
    (file := tmp_path / "theirs.py").touch()
    with pytest.raises(qarena.InputError, match=f"run demo would run the {kind} in .*theirs.py"):
        trust.require_trust(f"{file}:it", "run demo", kind)
    name(f"{file}:it")
    trust.require_trust(f"{file}:it", "run demo", kind)


@pytest.mark.parametrize("game", ["connect4", "gym:FrozenLake-v1(desc={'a': 1})", "openspiel:pig(winscore=10)"])
def test_a_game_of_qarena_or_of_a_library_needs_no_trust(game):
    assert trust.code_of(game) is None
