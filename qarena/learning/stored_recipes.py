"""Reads a stored recipe."""

from typing import Any

from qarena.learning import registry
from qarena.learning.recipe import Recipe


def read_recipe(stored: dict[str, Any]) -> Recipe:
    return registry.stored(str(stored.get("learner"))).recipe_type.model_validate(stored)
