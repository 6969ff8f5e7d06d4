"""Solving Sokoban levels: a training run, and then the answers that its table gives."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, cast

from qarena.api.run import Run, train
from qarena.core.errors import InputError, QarenaError
from qarena.play.agent import Agent
from qarena.puzzles.sokoban.files import read_levels
from qarena.puzzles.sokoban.level import Level
from qarena.puzzles.sokoban.replay import solves
from qarena.puzzles.values import PuzzleValues, SolvingAlgorithm
from qarena.runs.jobs import parse_settings

DEFAULT_TIME = "5m"


@dataclass(frozen=True)
class Solution:
    """The answer for one level."""

    level: Level
    solution: str | None
    """It is in LURD, with a lower-case letter for each step and a capital for each push, or None if unsolved."""
    reason: Literal["unsolvable", "budget"] | None = None
    shortest: bool = False
    """Whether it is proved that no solution has fewer pushes."""

    @property
    def solved(self) -> bool:
        return self.solution is not None

    @property
    def moves(self) -> int:
        return len(self.solution or "")

    @property
    def pushes(self) -> int:
        return sum(map(str.isupper, self.solution or ""))

    def to_json(self) -> dict[str, Any]:
        found = {"solution": self.solution, "moves": self.moves, "pushes": self.pushes, "shortest": self.shortest}
        verdict = found if self.solved else {"reason": self.reason}
        return {"level": self.level.number, "title": self.level.title, "solved": self.solved, **verdict}


def solve(
    levels: str | os.PathLike[str] | Sequence[Level],
    *,
    time: str | float | None = None,
    choose: str | None = None,
    improve: bool = False,
    guide: str | os.PathLike[str] | None = None,
    **flags: Any,
) -> list[Solution]:
    """Solves the levels of a file, as `qarena solve` does. Further keywords are those of `train`."""
    if flags.get("detach"):
        raise InputError("solve waits for its answers, so it cannot detach: use train('sokoban', levels=...)")
    if isinstance(levels, str | os.PathLike):
        levels = read_levels(os.fspath(levels), choose=choose).levels
    elif choose is not None:
        raise InputError("choose picks levels from a file: give a path, or a shorter list")
    return solutions(start_solving(levels, time=time, improve=improve, guide=guide, **flags))


def start_solving(
    levels: Sequence[Level],
    *,
    time: str | float | None,
    improve: bool,
    guide: str | os.PathLike[str] | None = None,
    set: Mapping[str, Any] | Iterable[str] = (),
    **flags: Any,
) -> Run:
    # Levels are counted as they are solved, so evaluations and ratings would only take time from the search.
    settings: dict[str, Any] = {"improve": improve, "evaluation_games": 0, "tournament_share": 0}
    settings |= ({} if guide is None else {"guide": os.fspath(guide)}) | parse_settings(set)
    time = DEFAULT_TIME if time is None else time
    return train("sokoban", levels=levels, time=time, set=settings, **flags)


def solutions(run: Run) -> list[Solution]:
    """Reads the answer for each level from the run's table, and checks each solution by replaying it."""
    agent = run.agent("sokoban")
    if not isinstance(agent.task.algorithm, SolvingAlgorithm):
        raise InputError(f"run {run.name} learned Sokoban by the {agent.task.spec.preset} preset: use eval or query")
    return [_answer(agent, index, cast(Level, level)) for index, level in enumerate(agent.task.starts)]


def _answer(agent: Agent, index: int, level: Level) -> Solution:
    game = agent.rules.game
    state = agent.rules.definition.starts(game)[index]
    actions, final = cast(PuzzleValues, agent.value_table).proof(state)
    if actions is None:
        return Solution(level, None, "unsolvable" if final else "budget")
    pushes = []
    for action in actions:
        pushes.append(game.name_action(state, action))
        state = agent.rules.play(state, action)[0]
    if not solves(level, solution := "".join(pushes)):
        raise QarenaError(f"the table's solution of level {level.number} does not solve it: the table is damaged")
    return Solution(level, solution, shortest=final)
