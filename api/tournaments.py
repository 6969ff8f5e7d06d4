"""Tournaments from Python."""

from collections.abc import Callable, Iterator
from contextlib import closing, nullcontext

from qarena.arena.referee import Referee
from qarena.arena.saved_games import header_line
from qarena.arena.schedule import Count, MatchBatch, Outcome, TournamentFormat, schedule
from qarena.arena.standings import Tournament, tabulate
from qarena.cluster.distributed_matches import MatchPlacement, play_batches
from qarena.core.errors import InputError
from qarena.inference.player_loader import Lineup, PathLike
from qarena.store.disk.storage_path import StoragePath

OnProgress = Callable[[int, int], None]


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
    progress: OnProgress | None = None,
) -> Tournament:
    """Lets every player meet every other, as `qarena tournament` does. Games are kept only if `save` names a file.

    `progress` is told how many games, or matches, have been played, and how many there will be.
    """
    form, spread = (
        TournamentFormat.of(games, first_to, matches, opening, seed),
        MatchPlacement(workers, ray, in_process),
    )
    names = [one for some in players for one in (some if isinstance(some, list | tuple) else [some])]
    with closing(Lineup(str(game), names, levels, runs, redis)) as lineup:
        if lineup.attended:
            raise InputError("a human needs a terminal: use `qarena tournament` or `qarena play`")
        return hold(lineup, form, spread, save, progress)


def hold(
    lineup: Lineup, form: TournamentFormat, spread: MatchPlacement, save: PathLike | None, progress: OnProgress | None
) -> Tournament:
    referee = Referee(lineup.rules, form.seed, form.opening)
    batches = schedule(form, referee, lineup.players, lineup.attended)
    total, report = sum(len(batch.numbers) for batch in batches), progress or (lambda done, total: None)

    def played() -> Iterator[tuple[MatchBatch, Outcome]]:
        done = 0
        report(done, total)
        for batch, outcome in zip(batches, outcomes, strict=True):
            if file:
                file.write("".join(outcome.lines).encode())
            done += len(batch.numbers)
            report(done, total)
            yield batch, outcome

    with (
        StoragePath.at(save).writing() if save else nullcontext() as file,
        closing(play_batches(lineup, form, referee, batches, spread, saving=bool(save))) as outcomes,
    ):
        if file:
            file.write(header_line(lineup.rules, lineup.options).encode())
        return tabulate(form, referee, [player.name for player in lineup.players], played())
