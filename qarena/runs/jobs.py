"""Makes a job from games, a TOML file and flags, and refuses every mistake in it before anything starts.

Later layers win: the recipe of the run that it starts from, the file's top level, its table for the game, the flags
and `--set KEY`, then `--set GAME.KEY`.
"""

import os
import re
import secrets
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from qarena.core.errors import InputError
from qarena.core.settings import flattened, unknown_setting
from qarena.core.text import read_text
from qarena.core.validation import first_fault
from qarena.games.registry import BUILT_IN, canonical_name, definition, resolve
from qarena.learning.settings import plan_task, setting_names
from qarena.learning.stored_tasks import game_name
from qarena.learning.task import Task, TaskSpec
from qarena.runs.job import Job, RunSettings, TaskSettings
from qarena.runs.opponents import with_pinned_opponents
from qarena.runs.warm_start import WarmStart

Settings = dict[str, Any]
M = TypeVar("M", bound=BaseModel)

DEFAULT_SECONDS = 60
_LARGEST_FILE = 2**20
_RUN_KEYS = {"name", *RunSettings.model_fields}
_TASK_KEYS = {"preset", *TaskSettings.model_fields}
_PLACEMENT_KEYS = {"redis", "ray", "runs", "detach", "in_process"}
_BACKSLASH_ADVICE = "Between double quotes a backslash starts an escape: write a path with /, or in 'single quotes'"
_PERIODS = ("evaluate_every", "checkpoint_every")


@dataclass(frozen=True)
class PlannedJob:
    job: Job
    specs: Mapping[str, TaskSpec]
    name: str | None
    start: WarmStart | None = None
    notes: Sequence[str] = ()
    """These tell the user how a setting was understood."""


@dataclass
class _Layer:
    shared: Settings = field(default_factory=dict)
    by_game: dict[str, Settings] = field(default_factory=dict)


def plan_job(
    sources: Sequence[str | os.PathLike[str]],
    settings: Mapping[str, Any],
    start: WarmStart | None = None,
    defaults: Mapping[str, Any] = {},
    runs: str | None = None,
) -> PlannedJob:
    """`sources` are games, or one TOML file; none means those of `start`, or else every built-in game.

    `settings` are the flags and `--set`. Every layer wins over `defaults`. Opponents are looked for in `runs`.
    """
    games, file = _games_and_file([os.fspath(source) for source in sources] or (start.games() if start else []))
    flags, names = _Layer(), {game_name(game): game for game in games}
    for key, value in flattened(settings).items():
        game, key = split_key(key, names)
        (flags.by_game.setdefault(game, {}) if game else flags.shared)[key] = value
    file.shared = {**defaults, **file.shared}
    shared = file.shared | flags.shared
    if stray := min(shared.keys() & _PLACEMENT_KEYS, default=None):
        raise InputError(f"{stray} says where a job runs, and is no part of it: use --{stray.replace('_', '-')}")
    notes = period_notes(shared, *file.by_game.values(), *flags.by_game.values())
    run = {key: value for key, value in shared.items() if key in _RUN_KEYS}
    name, taken = run.pop("name", None), set(_RUN_KEYS)
    specs, tasks = {}, {}
    for game in games:
        own, chosen = file.by_game.get(game, {}), flags.by_game.get(game, {})
        merged = file.shared | own | flags.shared | chosen
        if start:
            keeps_recipe = not merged.keys() & {"preset", "algorithm"}
            merged = start.inherited_settings(game_name(game), game, recipe=keeps_recipe) | merged
        merged = {"preset": definition(resolve(game)).implied_preset(merged)} | merged
        known = _keys_of(game, merged)
        _check_own_keys(game, own | chosen, known)
        spec, task = _plan_task(game, {key: value for key, value in merged.items() if key in known})
        if spec.name in specs:
            raise InputError(f"two of the games are named {spec.name}: a run has one task for each name")
        specs[spec.name] = spec
        tasks[spec.name] = with_pinned_opponents(task, Task(spec), runs) if task.evaluate_against else task
        taken |= known
    _check_shared_keys(shared, taken, games)
    run = {"seed": _default_seed(specs.values())} | checkpoint_schedule(tasks) | run
    origins = {task: start.origin(spec) for task, spec in specs.items()} if start else None
    job = Job(settings=validated(RunSettings, run), tasks=tasks, started_from=origins)
    return PlannedJob(job, specs, None if name is None else str(name), start, notes)


def checkpoint_schedule(tasks: Mapping[str, TaskSettings]) -> Settings:
    """If every task's checkpoints go by episodes, none goes by the clock unless that is asked for too."""
    return {"checkpoint_every": None} if all(task.checkpoint_every_episodes for task in tasks.values()) else {}


def period_notes(*layers: Settings) -> list[str]:
    """A period without a unit is in seconds, though its writer may have meant episodes."""
    given = sorted({(key, str(layer[key]).strip()) for layer in layers for key in _PERIODS if key in layer})
    return [
        f"{key}={text} is taken as every {text} seconds. For episodes, set {key}_episodes={text}."
        for key, text in given
        if text.isdecimal()
    ]


def parse_settings(pairs: Mapping[str, Any] | Iterable[str]) -> Settings:
    """Reads the KEY=VALUE texts of `--set`. Values stay text, unless they are written as a TOML list or table."""
    if isinstance(pairs, Mapping):
        return dict(pairs)
    settings: Settings = {}
    for pair in [pairs] if isinstance(pairs, str) else pairs:
        key, separator, value = (part.strip() for part in pair.partition("="))
        if not (key and separator and value):
            raise InputError(f"--set {pair!r} is not KEY=VALUE: write it like --set checkpoint_every=30s")
        settings[key] = value
        if value.startswith(("[", "{")):
            try:
                settings[key] = tomllib.loads(f"value = {value}")["value"]
            except (tomllib.TOMLDecodeError, RecursionError):
                raise InputError(f"--set {key}: {value} is not a TOML list or table; put text in quotes") from None
    return settings


def validated(model: type[M], values: Mapping[str, Any]) -> M:
    try:
        return model.model_validate(values)
    except ValidationError as error:
        fault = first_fault(error)
        hint = f"; a number of episodes goes in {fault.field}_episodes" if fault.field in _PERIODS else ""
        raise InputError(f"{fault.field}: {fault.reason}{hint}") from None


def _default_seed(specs: Iterable[TaskSpec]) -> int:
    """The seed is random, unless the job's only task repeats an experiment that names its seed."""
    first, *others = specs
    named = None if others else definition(first.game).preset_seeds.get(first.preset)
    return secrets.randbelow(10**6) if named is None else named


def _games_and_file(sources: list[str]) -> tuple[list[str], _Layer]:
    files = [source for source in sources if source.lower().endswith(".toml")]
    if files and len(sources) > 1:
        raise InputError(f"give either games or one job file, not both: list the games inside {files[0]}")
    names, layer = _read_file(Path(files[0])) if files else (sources, _Layer())
    games = [canonical_name(name) for name in names] or list(BUILT_IN)
    if twice := next((game for game in games if games.count(game) > 1), None):
        raise InputError(f"{twice} is named twice: a run has one task for each game")
    return games, layer


def _read_file(path: Path) -> tuple[list[str], _Layer]:
    text = read_text(path, _LARGEST_FILE)
    try:
        shared = tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        advice = f". {_BACKSLASH_ADVICE}" if re.search(r'^[^#\n]*"[^"\n]*\\', text, re.MULTILINE) else ""
        raise InputError(f"{path} is not valid TOML: {error}{advice}") from None
    games = shared.pop("games", None)
    tables: list[tuple[str, Settings]]
    if isinstance(games, list) and all(isinstance(game, str | int) for game in games):
        tables = [(str(game), {}) for game in games]
    else:
        tables = list(games.items()) if isinstance(games, dict) else []
    if not tables or not all(isinstance(table, dict) for _, table in tables):
        raise InputError(f'{path} names no games: write games = ["NAME"], or a [games.NAME] table for each game')
    names = [_located(path, game) for game, _ in tables]
    by_game = {canonical_name(name): _from_file(path, table) for name, (_, table) in zip(names, tables, strict=True)}
    return names, _Layer(_from_file(path, shared), by_game)


def _from_file(path: Path, table: Settings) -> Settings:
    settings = {_canonical_key(key): value for key, value in flattened(table).items()}
    if isinstance(settings.get("levels"), str):
        settings["levels"] = _beside(path, settings["levels"])
    for key in settings.keys() & {"algorithm", "evaluate_against"}:
        value = settings[key]
        settings[key] = [_located(path, one) for one in value] if isinstance(value, list) else _located(path, value)
    return settings


def _located(file: Path, name: Any) -> Any:
    """The name of a game, an algorithm or a player, which may be that of a file."""
    return _beside(file, name) if isinstance(name, str) and re.search(r"\.py:|\.qarena\b", name) else name


def _beside(file: Path, path: str) -> str:
    """A path in a job file starts from the file's folder. One that was written on Windows holds on any system."""
    if re.search(r"[\b\t\n\f\r]", path):
        raise InputError(f"{file} has the path {path!r}. {_BACKSLASH_ADVICE}")
    if PureWindowsPath(path).drive and "\\" in path and not Path(path).drive:
        raise InputError(f"{file} has the Windows path {path}, which this machine lacks: give it from the job's folder")
    path = path.replace("\\", "/")
    return os.fspath(file.parent / os.path.expanduser(path))  # noqa: PTH111  # Path's raises on an unknown ~user


def _canonical_key(key: str) -> str:
    return key.replace("-", "_")


def split_key(key: str, names: Mapping[str, str]) -> tuple[str | None, str]:
    """The game that a key is for, if it starts with one of `names`, and the rest of the key."""
    prefix, dot, rest = key.partition(".")
    name = canonical_name(prefix).lower()
    if dot and name in names:
        return names[name], _canonical_key(rest)
    if dot and name in BUILT_IN:
        raise InputError(f"--set {key}: this job has no {name}, only {', '.join(names)}")
    return None, _canonical_key(key)


def _keys_of(game: str, settings: Settings) -> set[str]:
    recipe = setting_names(game, str(settings["preset"]), settings.get("algorithm"))
    own = _TASK_KEYS.union(definition(resolve(game)).job_settings)
    if clash := min(recipe & (own | _RUN_KEYS | _PLACEMENT_KEYS), default=None):
        raise InputError(f"the algorithm has a setting {clash}, and so has every job: rename the algorithm's")
    return own | recipe


def _plan_task(game: str, settings: Settings) -> tuple[TaskSpec, TaskSettings]:
    running = {key: value for key, value in settings.items() if key in TaskSettings.model_fields}
    if not running.keys() & {"time", "episodes"}:
        running["time"] = DEFAULT_SECONDS
    task = validated(TaskSettings, running)
    defined = definition(resolve(game))
    recipe = {key: value for key, value in settings.items() if key not in _TASK_KEYS.union(defined.job_settings)}
    return plan_task(game, preset=str(settings["preset"]), settings=recipe, starts=defined.starts_from(settings)), task


def _check_own_keys(game: str, own: Settings, known: set[str]) -> None:
    for key in sorted(own.keys() - known):
        if key in _RUN_KEYS:
            raise InputError(f"{key} is a setting of the whole run, not of {game}: give it without the game")
        raise unknown_setting(f"{game} setting", key, known)


def _check_shared_keys(shared: Settings, taken: set[str], games: Sequence[str]) -> None:
    for key in sorted(shared.keys() - taken):
        if owner := next((game for game in BUILT_IN if key in definition(game).job_settings), None):
            raise InputError(f"{key} is a setting of {owner}, and this job has only {', '.join(games)}")
        raise unknown_setting("setting", key, taken)
