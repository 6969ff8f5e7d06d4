"""Compiles a run's kernels on the core that Ray's start leaves idle. The actors then find them in the cache.

It only saves time: whatever it has not got to, or fails at, is compiled by the process that needs it.
"""

import os
import threading
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import xxhash

from qarena.actors.evaluator import compile_evaluations
from qarena.cluster.child_process import ChildProcess, Parent
from qarena.core.jit.cache import cache_folder
from qarena.learning.task import Task, TaskSpec


class _Code(NamedTuple):
    spec: str
    game_source: str | None
    algorithm_source: str | None


class Precompiler:
    """It starts no process for games and algorithms that have been trained here before, as they are now."""

    def __init__(self, tasks: Iterable[Task]) -> None:
        new = [
            _Code(one.spec.model_dump_json(), one.source, one.algorithm.load_code()) for one in tasks if _is_new(one)
        ]
        self._process = ChildProcess(_compile, new, advice="") if new else None
        self._told = False

    def note_training(self) -> None:
        """Evaluations are compiled only from now on, so that they do not hold up the workers."""
        if self._process and not self._told:
            self._process.send(None)
            self._told = True

    def close(self) -> None:
        if self._process:
            self._process.close()


def _is_new(task: Task) -> bool:
    """True only once for the same code. Rules in Python may be slow or have side effects, and are left out."""
    if not task.rules.definition.compiled:
        return False
    with suppress(OSError):
        _marker(task).touch(exist_ok=False)
        return True
    return False


def _marker(task: Task) -> Path:
    code = task.spec.game, task.source, task.spec.recipe.algorithm, task.algorithm.load_code()
    return cache_folder() / f"{xxhash.xxh3_64_hexdigest(repr(code).encode())}.trained"


def _compile(parent: Parent, codes: Sequence[_Code]) -> None:
    """The actors begin with a run's first game, so this begins with its last."""
    training, tasks = threading.Event(), []
    threading.Thread(target=_listen, args=(parent, training), daemon=True).start()
    for code in reversed(codes):
        tasks.append(task := Task(TaskSpec.model_validate_json(code.spec), code.game_source))
        if code.algorithm_source:
            task.algorithm.load_code(code.algorithm_source)
        task.algorithm.learner([0], 1)
    for task in tasks[:-1]:
        training.wait()
        compile_evaluations(task)


def _listen(parent: Parent, training: threading.Event) -> None:
    with suppress(EOFError, OSError):
        parent.connection.recv()
        training.set()
        parent.connection.poll(None)
    os._exit(0)
