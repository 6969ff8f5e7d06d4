import pytest
from click.testing import CliRunner

from qarena.cli.main import qarena
from qarena.core.errors import InputError
from qarena.games.registry import make
from qarena.learning.settings import changed_recipe, plan_task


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
def test_the_old_and_the_new_name_of_a_setting_give_one_recipe(old, new, value):
    by_old, by_new = (plan_task("2048", settings={name: str(value)}).recipe for name in (old, new))
    assert by_old == by_new != plan_task("2048").recipe
    assert getattr(by_new, new) == value


@pytest.mark.parametrize("key", ["algorithm", "learner"])
def test_an_algorithm_that_is_named_brings_its_own_defaults(key):
    assert plan_task("connect4", settings={key: "exact"}).recipe == plan_task("connect4", preset="exact").recipe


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
