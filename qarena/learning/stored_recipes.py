"""Reads a stored recipe. This is the one place that knows how earlier releases wrote them."""

from typing import Any

from qarena.learning import registry
from qarena.learning.recipe import Recipe

_RENAMED = {
    "learner": "algorithm",
    "step": "learning_rate",
    "step_decay": "learning_rate_decay",
    "step_interval": "learning_rate_interval",
    "step_floor": "learning_rate_floor",
    "trace": "td_lambda",
    "squash": "tanh",
    "retries": "restarts",
    "retries_after": "restarts_after",
}


def read_recipe(stored: dict[str, Any]) -> Recipe:
    """A recipe with the field `learner` is in the first form, where `current_player` gave each seat its own values."""
    first_form = "learner" in stored
    fields = {_RENAMED.get(name, name): value for name, value in stored.items()} if first_form else stored
    recipe_type = registry.stored(str(fields.get("algorithm"))).recipe_type
    implied = {"per_seat": True} if first_form and "per_seat" in recipe_type.model_fields else {}
    return recipe_type.model_validate(implied | fields)
