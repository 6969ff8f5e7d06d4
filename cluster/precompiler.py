"""Compiles a run's kernels on a core that its start leaves idle. The actors then find them in the cache.

It only saves time: whatever it has not got to, or fails at, is compiled by the process that needs it.
"""

import threading
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import xxhash

from qarena.actors.evaluator import compile_evaluations
from qarena.cluster.child_process import ChildProcess, Parent
from qarena.core.jit.cache import cache_folder
from qarena.learning.task import Task, TaskSpec
from qarena.store.rounding import compile_rounding


class _Code(NamedTuple):
    spec: str
    game_source: str | None
    algorithm_source: str | None
    evaluated: bool

    def task(self) -> Task:
        task = Task(TaskSpec.model_validate_json(self.spec), self.game_source)
        if self.algorithm_source:
            task.algorithm.load_code(self.algorithm_source)
        return task


class Precompiler:
    """It starts no process for games and algorithms that have been trained here before, as they are now."""

    def __init__(self, tasks: Iterable[Task], evaluated: Collection[str] = (), in_process: bool = False) -> None:
        new = [
            _Code(task.spec.model_dump_json(), task.source, task.algorithm.load_code(), task.name in evaluated)
            for task in filter(_is_new, tasks)
        ]
        work = _compile_beside_threads if in_process else _compile_while_ray_starts
        self._process = ChildProcess(work, new, advice="") if new else None
        self._told = False

    def note_training(self) -> None:
        """Under Ray, evaluations are compiled only from now on, so that they do not hold up the workers."""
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


def _compile_while_ray_starts(parent: Parent, codes: Sequence[_Code]) -> None:
    """The actors begin with a run's first game, so this begins with its last."""
    training, tasks = threading.Event(), []
    parent.exit_on_disconnect(lambda _: training.set())
    for code in reversed(codes):
        tasks.append(task := code.task())
        task.algorithm.learner([0], 1)
    for code, task in zip(reversed(codes[1:]), tasks, strict=False):
        if code.evaluated:
            training.wait()
            compile_evaluations(task)


def _compile_beside_threads(parent: Parent, codes: Sequence[_Code]) -> None:
    """The run is already compiling its learners, one kernel at a time. This takes what it will come to after them."""
    parent.exit_on_disconnect()
    tasks = [code.task() for code in codes]
    for task in tasks:
        task.algorithm.compile_last_kernels()
        compile_rounding(task.schema)
    for code, task in zip(codes, tasks, strict=True):
        if code.evaluated:
            compile_evaluations(task)
