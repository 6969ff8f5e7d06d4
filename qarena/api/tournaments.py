"""Tournaments from Python."""

from collections.abc import Callable
from contextlib import closing

from qarena.cluster.distributed_matches import MatchPlacement, play_tournament
from qarena.core.errors import InputError
from qarena.play.player_names import PathLike
from qarena.play.schedule import Count, TournamentFormat
from qarena.play.standings import Tournament
from qarena.play.supervision import contained
from qarena.runs.player_loader import LoadedPlayers


@contained
def tournament(
    game: str,
    *players: PathLike | list[PathLike],
    games: Count = None,
    first_to: Count = None,
    matches: Count = None,
    opening: int | None = None,
    levels: PathLike | None = None,
    seed: int = 0,
    save: PathLike | None = None,
    workers: int | None = None,
    ray: str | None = None,
    in_process: bool = False,
    runs: PathLike | None = None,
    redis: str | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Tournament:
    """Lets every player meet every other, as `qarena tournament` does. Games are kept only if `save` names a file.

    `progress` is told how many games, or matches, have been played, and how many there will be.
    """
    format = TournamentFormat.of(games, first_to, matches, opening, seed)
    placement = MatchPlacement(workers, ray, in_process)
    names = [one for some in players for one in (some if isinstance(some, list | tuple) else [some])]
    with closing(LoadedPlayers(str(game), names, levels, runs, redis)) as loaded:
        if loaded.has_human:
            raise InputError("a human needs a terminal: use `qarena tournament` or `qarena play`")
        return play_tournament(loaded, format, placement, save, progress)
