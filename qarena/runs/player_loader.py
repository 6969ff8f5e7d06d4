"""Turns the names of players into players: it finds their runs and files, and the rules that they share."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from qarena.core.errors import InputError
from qarena.export.exports import load_agent
from qarena.games import registry
from qarena.games.definition import FixedStart
from qarena.games.notation import quoted
from qarena.games.registry import make
from qarena.games.rules import Rules
from qarena.games.user_code import load_module, read_source
from qarena.learning.task import Task
from qarena.play.agent import Agent
from qarena.play.player_names import BUILT_IN, PathLike, PlayerSpec, is_human, parse_player
from qarena.play.players import (
    BASELINES,
    Player,
    as_learned,
    baseline,
    by_function,
    by_ismcts,
    by_mcts,
    by_search,
    by_table,
    perfect,
)
from qarena.play.playouts import Chooser
from qarena.runs.table_reader import TableReader, is_export, open_table
from qarena.store.disk.runs import Runs, split_reference


class LoadedPlayers:
    """The players of a game or tournament, with their rules and tables. It keeps their runs open until it is closed."""

    def __init__(
        self,
        game: str | None,
        names: Sequence[PathLike | PlayerSpec],
        levels: PathLike | None = None,
        runs: PathLike | None = None,
        redis: str | None = None,
    ) -> None:
        """`game` may be None if the first player is a run of one game."""
        self._specs = [name if isinstance(name, PlayerSpec) else parse_player(name) for name in names]
        references = list(dict.fromkeys(spec.reference for spec in self._specs if spec.kind == "table"))
        self._readers: dict[str, TableReader] = {}
        with ExitStack() as stack:
            named = None
            for reference in sorted(references, key=is_export):  # A run says where its game is, and a file does not.
                opened = open_player(reference, named if named and is_export(reference) else game, runs, redis)
                self._readers[reference] = stack.enter_context(opened)
                named = named or opened.task.spec.game
            self.game = named or registry.resolve(str(game))
            """A reference to the game that works from any folder."""
            definition = registry.definition(self.game)
            self.starts = definition.starts_from({"levels": levels} if levels else {})
            self._agents = {reference: self._readers[reference].agent() for reference in references}
            check_same_rules(self._agents)
            tasks = [agent.task for agent in self._agents.values()]
            self.options = tasks[0].spec.options if tasks else {}
            self.starts = self.starts or _shared_starts(tasks)
            self.rules = Rules(make(self.game, self.options, self.starts))
            self.players = make_players(self.rules, self._specs, self._agents)
            self.has_human = any(player.chooser is None for player in self.players)
            self.close = stack.pop_all().close

    def connect_humans(self, chooser: Chooser) -> None:
        self.players = [replace(player, chooser=player.chooser or chooser) for player in self.players]

    def memory_bytes(self) -> int:
        """The most memory that one copy of the tables can take."""
        return sum(agent.task.algorithm.memory_bytes() for agent in self._agents.values())

    def pack(self) -> "PackedPlayers":
        """A run that is still training is read again, so the packed tables may be newer than `players`."""
        tables = {}
        with TemporaryDirectory(prefix="qarena-") as folder:
            for reference, reader in self._readers.items():
                reader.export(path := Path(folder, "table.qarena"))
                tables[reference] = path.read_bytes()
        return PackedPlayers(self.game, read_source(self.game), self.options, self.starts, self._specs, tables)


@dataclass(frozen=True)
class PackedPlayers:
    """Everything that is needed to make the same players on a machine without their files."""

    game: str
    source: str | None
    options: Mapping[str, Any]
    starts: Sequence[FixedStart]
    specs: list[PlayerSpec]
    tables: dict[str, bytes]

    def unpack(self, folder: Path) -> tuple[Rules, list[Player]]:
        game, agents = self.game, {}
        if self.source is not None:  # The module's file is the user's own, or else a copy in their cache.
            game = f"{load_module(game, 'game', self.source).__file__}:{game.rpartition(':')[2]}"
        for reference, table in self.tables.items():
            (folder / "table.qarena").write_bytes(table)
            agents[reference] = load_agent(folder / "table.qarena", game)
        rules = Rules(make(game, self.options, self.starts))
        return rules, make_players(rules, self.specs, agents)


def open_player(reference: str, game: str | None, runs: PathLike | None, redis: str | None) -> TableReader:
    if is_export(reference):
        return open_table(reference, game)
    run = split_reference(reference)[0]
    try:
        if not redis:
            Runs(runs).find(run)
    except InputError:
        known = [*BUILT_IN, "search:4", "mcts:1000", "ismcts:200", *Runs(runs).names()]
        close = get_close_matches(run.lower(), known, n=1)
        kinds = ", ".join([*BUILT_IN, "search:D", "mcts:N", "ismcts:N", "file.py:function", "an exported file"])
        choices = f"use {kinds}, or a run in {Runs(runs).root}"
        advice = f"did you mean {close[0]!r}?" if close else choices
        raise InputError(f"unknown player {quoted(reference)}: {advice}") from None
    return open_table(reference, game, runs=runs, redis=redis)


def _shared_starts(tasks: Sequence[Task]) -> Sequence[FixedStart]:
    """Where the tables learned from different starts, all play every one, whatever the order of the players."""
    owned = {tuple(start.rows for start in task.starts): task.starts for task in tasks}
    if len(owned) < 2:
        return tasks[0].starts if tasks else []
    return list({start.rows: start for rows in sorted(owned) for start in owned[rows]}.values())


def check_same_rules(agents: Mapping[str, Agent]) -> None:
    def rules_of(agent: Agent) -> object:
        return type(agent.rules.game) if agent.task.starts else agent.rules.game

    first = next(iter(agents), "")
    for reference, agent in agents.items():
        if rules_of(agent) != rules_of(agents[first]):
            options = " and ".join(str(agents[name].task.spec.options or "the defaults") for name in (first, reference))
            raise InputError(
                f"{first} and {reference} learned under different options of the game, {options}: pick one"
            )


def make_players(rules: Rules, specs: Sequence[PlayerSpec], agents: Mapping[str, Agent]) -> list[Player]:
    """A person meets a table as its agent plays. Matches between programs compare what the tables have learned."""
    table_player = by_table if any(is_human(spec.name) for spec in specs) else as_learned

    def player(spec: PlayerSpec) -> Player:
        if spec.kind in ("search", "mcts") or spec.options.searches:
            rules.require_search(f"the player {spec.name}")
        if spec.kind == "table":
            return table_player(spec.name, agents[spec.reference], spec.options)
        if spec.kind == "search":
            return by_search(spec.name, rules, spec.options)
        if spec.kind == "mcts":
            return by_mcts(spec.name, rules, spec.playouts)
        if spec.kind == "ismcts":
            return by_ismcts(spec.name, rules, spec.playouts)
        if spec.source:
            return by_function(spec.name, rules, spec.source)
        if spec.reference in BASELINES:
            return replace(baseline(rules, spec.reference, next(iter(agents.values()), None)), name=spec.name)
        return Player(spec.name, None) if is_human(spec.reference) else perfect(spec.name, rules)

    return [player(spec) for spec in specs]
