"""Rebuilds a stored task, without letting the stored text choose what code runs."""

import re
from contextlib import suppress

from pydantic import ValidationError

from qarena.core.errors import InputError
from qarena.core.validation import first_fault
from qarena.games import registry
from qarena.games.registry import make
from qarena.learning.task import Task, TaskSpec
from qarena.store.errors import Damaged


def parse_spec(text: str, owner: str) -> TaskSpec:
    try:
        return TaskSpec.model_validate_json(text)
    except ValidationError as error:
        raise Damaged(f"the task in {owner} is damaged, or is from a newer qarena ({first_fault(error)})") from None


def task_with_game(spec: TaskSpec, game: str | None, owner: str) -> Task:
    """Plays by the `game` that the caller names, else by the built-in or installed game of the task's name."""
    reference = registry.resolve(game) if game and game != spec.name else _installed(spec)
    if reference is None:
        raise InputError(f"{owner} is for a game of your own, {spec.name}: name it as path/to/file.py:Class")
    if (name := game_name(reference)) != spec.name:
        raise InputError(f"{owner} is for {spec.name}, not for {name}")
    return Task(spec.model_copy(update={"game": reference}))


def game_name(reference: str) -> str:
    return reference if reference in registry.BUILT_IN else make(reference).facts().name


def _installed(spec: TaskSpec) -> str | None:
    if registry.is_library_game(spec.game):
        return registry.resolve(spec.game)
    if re.fullmatch(r"[\w-]+", spec.name):  # A path or a module would let stored text run code.
        with suppress(InputError):
            return registry.resolve(spec.name)
    return None
