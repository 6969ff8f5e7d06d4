import pytest
from click.testing import CliRunner

from qarena.cli.main import qarena
from qarena.core.errors import InputError
from qarena.games.registry import make
from qarena.learning.settings import changed_recipe, plan_task
from qarena.learning.stored_recipes import read_recipe


@pytest.mark.parametrize(
    ("typed", "ours"),
    [("lambda", "td_lambda"), ("alpha", "learning_rate"), ("lr", "learning_rate"), ("gamma", "discount")],
)
def test_a_textbook_name_is_answered_with_ours(typed, ours, tmp_path):
    line = ["train", "2048", "--set", f"{typed}=0.5", "--episodes", "1", "--in-process", "--runs", str(tmp_path)]
    with pytest.raises(InputError, match=f"'{typed}': it is called '{ours}'"):
        CliRunner().invoke(qarena, line, catch_exceptions=False)


@pytest.mark.parametrize(
    ("old", "new", "value"),
    [
        ("step", "learning_rate", 0.25),
        ("step_decay", "learning_rate_decay", 0.25),
        ("step_interval", "learning_rate_interval", 7),
        ("step_floor", "learning_rate_floor", 0.125),
        ("trace", "td_lambda", 0.25),
        ("squash", "tanh", True),
        ("retries", "restarts", 7),
        ("retries_after", "restarts_after", 7),
    ],
)
def test_an_earlier_name_is_read_from_a_stored_recipe_and_never_written_or_typed(old, new, value):
    written = read_recipe({"learner": "ntuple", "tuples": [[0, 1]], old: value}).model_dump()
    assert (written["algorithm"], written[new]) == ("ntuple", value)
    assert not {"learner", old} & written.keys()
    with pytest.raises(InputError, match=f"unknown 2048 setting '{old}'"):
        plan_task("2048", settings={old: value})


def test_an_algorithm_of_today_may_give_its_own_setting_an_earlier_name():
    stored = plan_task("tictactoe", settings={"algorithm": "sarsa"}).recipe.model_dump() | {"trace": 0.5}
    assert read_recipe(stored).model_extra == {"trace": 0.5}


def test_an_algorithm_that_is_named_brings_its_own_defaults():
    named = plan_task("connect4", settings={"algorithm": "exact"})
    assert named.recipe == plan_task("connect4", preset="exact").recipe


def test_a_preset_may_be_named_in_capitals():
    assert plan_task("tictactoe", preset="CLASSIC") == plan_task("tictactoe", preset="classic")


def test_a_preset_keeps_its_settings_for_its_own_algorithm_and_refuses_another():
    named = plan_task("tictactoe", preset="classic", settings={"algorithm": "exact"})
    assert named == plan_task("tictactoe", preset="classic")
    with pytest.raises(InputError, match="the preset classic is for the algorithm exact, not for ntuple"):
        plan_task("tictactoe", preset="classic", settings={"algorithm": "ntuple"})


@pytest.mark.parametrize(("game", "preset"), [("2048", "default"), ("2048", "classic"), ("tictactoe", "classic")])
def test_a_changed_recipe_differs_in_that_setting_alone(game, preset):
    spec, facts = plan_task(game, preset=preset), make(game).facts()
    assert changed_recipe(spec, facts, {"epsilon": "0.7"}) == spec.recipe.model_copy(update={"epsilon": 0.7})
    with pytest.raises(InputError, match="did you mean 'epsilon'"):
        changed_recipe(spec, facts, {"epsilom": "0.7"})
