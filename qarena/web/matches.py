"""Plays compared runs against each other, one match at a time, and remembers the latest results."""

import threading
from collections.abc import Hashable, Sequence
from typing import Any

from cachetools import LRUCache

from qarena.api.tournaments import tournament
from qarena.core.clock import awake_time
from qarena.core.errors import InputError
from qarena.render.comparison import PlayedMatch
from qarena.web import limits
from qarena.web.open_tables import Busy
from qarena.web.run_catalog import RunCatalog, game_named


class Matches:
    def __init__(self, catalog: RunCatalog) -> None:
        self._catalog = catalog
        self._results: LRUCache[Hashable, PlayedMatch] = LRUCache(limits.KEPT_MATCHES)
        self._playing, self._reading = threading.Lock(), threading.Lock()

    def result(self, game: str, names: Sequence[str]) -> PlayedMatch | None:
        key = self._key(game, names)
        with self._reading:
            return self._results.get(key)

    def play(self, game: str, names: Sequence[str]) -> None:
        """If these tables have played before, the match is longer by as many games again as the first had."""
        episodes = {}
        for name in names:
            tasks = self._catalog.status(name).tasks
            game = game_named(game, name, list(tasks))
            episodes[name] = tasks[game].episodes
        if not self._playing.acquire(blocking=False):
            raise Busy("a match is being played: try again when it is over")
        try:
            before = self.result(game, names)
            games = limits.MATCH_GAMES + (before.games if before and before.episodes == episodes else 0)
            key, played = self._key(game, names), PlayedMatch(self._tournament(game, names, games), episodes, games)
        finally:
            self._playing.release()
        with self._reading:
            self._results[key] = played

    def _tournament(self, game: str, names: Sequence[str], games: int) -> dict[str, Any]:
        # A run is entered by its folder, because its name could also be that of a baseline or a file.
        named = {self._catalog.run(name).folder or name: name for name in names}
        times: list[float] = []

        def watch_the_clock(done: int, _: int) -> None:
            if done:  # The first games include compiling.
                times.append(awake_time())
                if times[-1] - times[0] > limits.MATCH_SECONDS:
                    raise InputError(f"this match takes over {limits.MATCH_SECONDS:g} s: play it with the command")

        options: dict[str, Any] = {"games": games, "in_process": True, "redis": self._catalog.redis}
        result = tournament(game, *named, progress=watch_the_clock, **options).to_json()
        return {
            "players": [one | {"name": named[one["name"]]} for one in result["players"]],
            "pairs": [pair | {"a": named[pair["a"]], "b": named[pair["b"]]} for pair in result["pairs"]],
        }

    def _key(self, game: str, names: Sequence[str]) -> Hashable:
        return game, frozenset((name, self._catalog.run_id(name)) for name in names)
