import pytest
from pydantic import BaseModel, Field, ValidationError, field_validator

from qarena.core.errors import InputError
from qarena.core.validation import converted, first_fault


class Inner(BaseModel):
    win: float = Field(0, le=1)


class Outer(BaseModel):
    name: str
    rewards: Inner = Inner()

    @field_validator("name")
    @classmethod
    def _not_blank(cls, name):
        if not name.strip():
            raise InputError("Give it a letter")
        return name


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({}, "name: it is missing"),
        ({"name": " "}, "name = ' ': Give it a letter"),
        ({"name": "a", "rewards": {"win": 2}}, "rewards.win = 2: it should be less than or equal to 1"),
        (3, "it should be a valid dictionary or instance of Outer"),
    ],
)
def test_a_fault_names_its_field_its_value_and_the_reason(values, words):
    with pytest.raises(ValidationError) as caught:
        Outer.model_validate(values)
    assert str(first_fault(caught.value)) == words


def test_text_is_converted_or_refused_by_name():
    assert converted(bool, "off", "game.misere") is False
    with pytest.raises(InputError, match=r"^game.size = 'big': it should be a valid integer"):
        converted(int, "big", "game.size")
