"""The players that `evaluate_against` names."""

from collections.abc import Sequence
from pathlib import Path

from qarena.core.errors import InputError
from qarena.learning.task import Task
from qarena.play.agent import Agent
from qarena.play.player_names import PathLike, PlayerSpec, is_human, parse_player
from qarena.play.players import Player
from qarena.runs.job import TaskSettings
from qarena.runs.player_loader import check_same_rules, make_players, open_player
from qarena.runs.table_reader import is_export
from qarena.store.disk.runs import Runs, split_reference


def opponents_for(task: Task, names: Sequence[str], runs: PathLike | None = None) -> list[Player]:
    """A table among them is read now, and does not change afterwards."""
    if not names:
        return []
    if task.rules.facts.players == 1:
        raise InputError(f"{task.name} has one player, so no opponent: leave out evaluate_against")
    if any(map(is_human, names)):
        raise InputError("evaluate_against cannot wait for a human: name a player such as mcts:200")
    specs, agents = list(map(parse_player, names)), {"this run": Agent(task)}
    for reference in (spec.reference for spec in specs if spec.kind == "table"):
        with open_player(reference, task.spec.game, runs, None) as reader:
            agents[reference] = reader.agent()
    check_same_rules(agents)
    return make_players(task.rules, specs, agents)


def with_pinned_opponents(settings: TaskSettings, task: Task, runs: PathLike | None) -> TaskSettings:
    """Checks the opponents, and names them in a way that holds from any folder."""
    opponents_for(task, names := settings.evaluate_against, runs)
    return settings.model_copy(update={"evaluate_against": tuple(_pinned(parse_player(name), runs) for name in names)})


def _pinned(spec: PlayerSpec, runs: PathLike | None) -> str:
    if spec.source:
        return f"{spec.source.path}:{spec.source.function}"
    if spec.kind != "table":
        return spec.name
    if is_export(spec.reference):
        return str(Path(spec.reference).expanduser().absolute()) + spec.name.removeprefix(spec.reference)
    run = split_reference(spec.reference)[0]
    return str(Runs(runs).find(run)) + spec.name.removeprefix(run)
