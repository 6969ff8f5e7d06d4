"""Turns the names of players into players: it finds their runs and files, and the rules that they share."""

import os
import re
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal, NamedTuple

from qarena.arena.players import BASELINES, Player, baseline, by_search, by_table, perfect
from qarena.arena.playouts import Chooser
from qarena.core.errors import InputError
from qarena.games import registry
from qarena.games.definition import GameLevel
from qarena.games.notation import quoted
from qarena.games.registry import make
from qarena.games.rules import Rules
from qarena.inference.exports import load_agent
from qarena.inference.table_reader import TableSource, open_reference
from qarena.learning.agent import Agent
from qarena.learning.search.context import MAX_DEPTH
from qarena.store.disk.runs import Runs, split_reference

PathLike = str | os.PathLike[str]

_BUILT_IN = ("human", *BASELINES, "perfect")


class Entry(NamedTuple):
    name: str
    """As it was typed."""
    kind: Literal["built-in", "search", "table"]
    origin: str = ""
    """The built-in player, or the run or file."""
    depth: int = 1
    bare: bool = False


def is_human(name: str) -> bool:
    return name.lower() == "human"


class Lineup:
    """It keeps its runs open until it is closed."""

    def __init__(
        self,
        game: str,
        names: Sequence[PathLike],
        levels: PathLike | None = None,
        runs: PathLike | None = None,
        redis: str | None = None,
    ) -> None:
        self._entries = [_entry(name) for name in names]
        origins = list(dict.fromkeys(entry.origin for entry in self._entries if entry.kind == "table"))
        self._sources: dict[str, TableSource] = {}
        with ExitStack() as stack:
            for origin in origins:
                if not os.path.isfile(os.path.expanduser(origin)):  # noqa: PTH111, PTH113  # Path's can raise
                    self._sources[origin] = stack.enter_context(_open_run(origin, game, runs, redis))
            specs = [source.task.spec for source in self._sources.values()]
            self.game = specs[0].game if specs else registry.resolve(game)
            """As it is named from any folder."""
            definition = registry.definition(self.game)
            if levels and not definition.has_levels:
                raise InputError(f"--levels is for a game of levels, not for {game}")
            self.levels = definition.read_levels(os.fspath(levels)) if levels else []
            self._agents = {
                origin: self._sources[origin].agent() if origin in self._sources else load_agent(origin, self.game)
                for origin in origins
            }
            _check_same_rules(self._agents)
            tasks = [agent.task for agent in self._agents.values()]
            self.options = tasks[0].spec.options if tasks else {}
            self.levels = self.levels or (tasks[0].levels if tasks else [])
            self.rules = Rules(make(self.game, self.options, self.levels))
            self.players = _seat(self.rules, self._entries, self._agents)
            self.attended = any(player.chooser is None for player in self.players)
            self.close = stack.pop_all().close

    def seat_humans(self, chooser: Chooser) -> None:
        self.players = [replace(player, chooser=player.chooser or chooser) for player in self.players]

    def memory_bytes(self) -> int:
        """The most that one copy of the tables can take."""
        return sum(agent.task.algorithm.memory_bytes() for agent in self._agents.values())

    def pack(self) -> "PackedPlayers":
        """A run that is still training is read afresh, so the kit's tables may be newer than those of `players`."""
        tables = {}
        with TemporaryDirectory(prefix="qarena-") as folder:
            for origin in self._agents:
                path = Path(folder, "table.qarena") if origin in self._sources else Path(origin).expanduser()
                if origin in self._sources:
                    self._sources[origin].export(path)
                tables[origin] = path.read_bytes()
        return PackedPlayers(
            self.game, registry.read_source(self.game), self.options, self.levels, self._entries, tables
        )


@dataclass(frozen=True)
class PackedPlayers:
    """All that it takes to seat the same players on a machine without their files."""

    game: str
    source: str | None
    options: Mapping[str, Any]
    levels: Sequence[GameLevel]
    entries: list[Entry]
    tables: dict[str, bytes]

    def unpack(self, folder: Path) -> tuple[Rules, list[Player]]:
        game, agents = self.game, {}
        if self.source is not None:
            (folder / "game.py").write_text(self.source, "utf-8")
            game = f"{folder / 'game.py'}:{game.rpartition(':')[2]}"
        for origin, table in self.tables.items():
            (folder / "table.qarena").write_bytes(table)
            agents[origin] = load_agent(folder / "table.qarena", game)
        rules = Rules(make(game, self.options, self.levels))
        return rules, _seat(rules, self.entries, agents)


def _entry(typed: PathLike) -> Entry:
    if not isinstance(typed, str | os.PathLike):
        raise InputError(f"a player is a name or a path, not {type(typed).__name__}")
    name = os.fspath(typed)
    origin, option = name, ""
    if match := re.fullmatch(r"(.+):([^:/\\]*)", name):
        origin, option = match[1], match[2].lower()
    if origin.lower() == "search":
        return Entry(name, "search", depth=_depth(name, option.removeprefix("depth="), "search:4"))
    if origin.lower() in _BUILT_IN:
        if origin != name:
            raise InputError(f"{origin} takes no options: for a player that looks ahead without a table, use search:D")
        return Entry(name, "built-in", name.lower())
    if option == "bare":
        return Entry(name, "table", origin, bare=True)
    if option.startswith("depth") or option.isdecimal():
        return Entry(name, "table", origin, _depth(name, option.partition("=")[2], f"{origin}:depth=4"))
    return Entry(name, "table", name)


def _depth(name: str, text: str, example: str) -> int:
    if not re.fullmatch("[0-9]{1,3}", text) or not 1 <= int(text) <= MAX_DEPTH:
        raise InputError(f"the player {quoted(name)} needs a depth from 1 to {MAX_DEPTH}, as in {example}")
    return int(text)


def _open_run(origin: str, game: str, runs: PathLike | None, redis: str | None) -> TableSource:
    run = split_reference(origin)[0]
    try:
        if not redis:
            Runs(runs).find(run)
    except InputError:
        known = [*_BUILT_IN, "search:4", *Runs(runs).names()]
        close = get_close_matches(run.lower(), known, n=1)
        choices = f"use {', '.join(_BUILT_IN)}, search:D, an exported file, or a run in {Runs(runs).root}"
        advice = f"did you mean {close[0]!r}?" if close else choices
        raise InputError(f"unknown player {quoted(origin)}: {advice}") from None
    return open_reference(origin, game, runs, redis)


def _check_same_rules(agents: Mapping[str, Agent]) -> None:
    def rules_of(agent: Agent) -> object:
        return type(agent.rules.game) if agent.task.levels else agent.rules.game

    first = next(iter(agents), "")
    for origin, agent in agents.items():
        if rules_of(agent) != rules_of(agents[first]):
            options = " and ".join(str(agents[name].task.spec.options or "the defaults") for name in (first, origin))
            raise InputError(f"{first} and {origin} learned under different options of the game, {options}: pick one")


def _seat(rules: Rules, entries: Sequence[Entry], agents: Mapping[str, Agent]) -> list[Player]:
    def player(entry: Entry) -> Player:
        if entry.kind == "table":
            return by_table(entry.name, agents[entry.origin], entry.depth, entry.bare)
        if entry.kind == "search":
            return by_search(entry.name, rules, entry.depth)
        if entry.origin in BASELINES:
            return replace(baseline(rules, entry.origin, next(iter(agents.values()), None)), name=entry.name)
        return Player(entry.name, None) if is_human(entry.origin) else perfect(entry.name, rules)

    return [player(entry) for entry in entries]
