"""What a run's history says of the code that trained it: versions, and hashes of games and algorithms."""

import ast
import platform
import sys
import time
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

from qarena.core.settings import flattened
from qarena.games.registry import BUILT_IN
from qarena.learning.task import Task
from qarena.runs.job import HistoryEntry, Job
from qarena.runs.run_settings import short_hash

_PACKAGES = ("qarena", "numba", "numpy", "ray", "redis")


def with_history(
    job: Job, tasks: Mapping[str, Task], episodes: Mapping[str, int], changed: Mapping[str, dict[str, Any]]
) -> Job:
    """Adds an entry if the job has none yet, if settings have `changed`, or if the code is not that of the last."""
    versions = {"python": platform.python_version()} | {name: version(name) for name in _PACKAGES}
    hashes = {name: code_hashes(task) for name, task in tasks.items()}
    if job.history:
        before = flattened({"versions": job.history[-1].versions, **job.history[-1].hashes})
        new = changes_between(before, flattened({"versions": versions, **hashes}))
        changed = {**changed, **{key: change for key, change in new.items() if not key.endswith(".code_hash")}}
        if not changed:
            return job
    entry = HistoryEntry(
        at=round(time.time(), 3), episodes=dict(episodes), versions=versions, hashes=hashes, changed=dict(changed)
    )
    return job.model_copy(update={"history": (*job.history, entry)})


def changes_between(old: Mapping[str, Any], new: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    return {key: {"old": old.get(key), "new": new.get(key)} for key in {**old, **new} if old.get(key) != new.get(key)}


def code_hashes(task: Task) -> dict[str, str]:
    """A game's hash covers the user's file or module, or all the folder of a built-in game.

    `code_hash` covers all of the user's code, apart from its comments and its layout.
    """
    file = Path(getattr(sys.modules[task.rules.definition.cls.__module__], "__file__", None) or "")
    files = sorted(file.parent.glob("*.py")) if task.spec.game in BUILT_IN else [file]
    code = task.source.encode() if task.source else b"".join(path.read_bytes() for path in files if path.is_file())
    algorithm = task.algorithm.load_code()
    hashes = {"game_hash": short_hash(code)} | ({"algorithm_hash": short_hash(algorithm.encode())} if algorithm else {})
    own_game = not task.rules.definition.cls.__module__.startswith("qarena.")
    if own := [ast.unparse(ast.parse(text)) for text in (own_game and (task.source or code), algorithm) if text]:
        hashes["code_hash"] = short_hash("\n".join(own).encode())
    return hashes
