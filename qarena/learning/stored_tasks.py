"""Rebuilds a stored task. It runs only code that the user has named, and refuses rules that have changed."""

import re
from contextlib import suppress

from pydantic import ValidationError

from qarena.core.errors import InputError
from qarena.core.validation import first_fault
from qarena.games import registry
from qarena.games.libraries.names import is_library_game
from qarena.games.trust import code_of, is_trusted
from qarena.games.user_code import file_of
from qarena.learning.task import Task, TaskSpec
from qarena.store.errors import Damaged


def parse_spec(text: str, owner: str) -> TaskSpec:
    try:
        return TaskSpec.model_validate_json(text)
    except ValidationError as error:
        raise Damaged(f"the task in {owner} is damaged, or is from a newer qarena ({first_fault(error)})") from None


def open_task(spec: TaskSpec, owner: str, game: str | None = None) -> Task:
    """The task that `owner`, such as "run demo", has stored. `game` names its game anew, as when it has moved."""
    reference = registry.resolve(game) if game and game != spec.name else _trusted_game(spec, owner)
    if reference != spec.game and (name := game_name(reference)) != spec.name:
        raise InputError(f"{owner} is for {spec.name}, not for {name}")
    task = Task(spec.model_copy(update={"game": reference}))
    if spec.playthrough and (change := spec.playthrough.change_in(task.rules)):
        upgrade = " An upgrade of its library can do that." * is_library_game(reference)
        raise InputError(
            f"the rules of {reference} have changed since {owner} was trained: in seeded random games, {change}."
            f"{upgrade} Go back to the earlier rules, or train again: `--from RUN` starts from a run's table"
        )
    return task


def game_name(reference: str) -> str:
    return reference if reference in registry.BUILT_IN else registry.make(reference).facts().name


def _trusted_game(spec: TaskSpec, owner: str) -> str:
    """The stored reference if the user has named its code, or else the installed game of the task's name."""
    path = file_of(spec.game)
    if ":" in spec.game and is_trusted(code_of(spec.game)) and (path is None or path.is_file()):
        return spec.game
    if re.fullmatch(r"[\w-]+", spec.name):  # A path or a module would let stored text run code.
        with suppress(InputError):
            return registry.resolve(spec.name)
    own, advice = f"{owner} is for a game of your own, {spec.name}", "name it as path/to/file.py:Class"
    if ":" not in spec.game or (path and not path.is_absolute()):  # An export keeps no folders.
        raise InputError(f"{own}: {advice}")
    if path and not path.is_file():
        raise InputError(f"{own}, and there is no file {str(path)!r} any more: {advice}")
    raise InputError(
        f"{own}, in {spec.game!r}, which you have never named to qarena. If you trust that code, "
        "give that as the game, or say so once with `qarena trust FILE.py` or `qarena trust MODULE`"
    )
