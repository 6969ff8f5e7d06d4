import pytest
from click.testing import CliRunner

from qarena.cli.main import qarena
from qarena.core.errors import InputError
from qarena.learning.settings import plan_task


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
        ("step_floor", "learning_rate_floor", 0.25),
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
