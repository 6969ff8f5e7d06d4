"""`qarena tournament`."""

import secrets
import time
from contextlib import closing

import click

from qarena.cli.options import json_option, print_json, redis_option, runs_option
from qarena.core.errors import InputError

_GAMES_WITH_A_PERSON = 2


@click.command()
@click.argument("game")
@click.argument("players", nargs=-1, required=True, metavar="PLAYER...")
@click.option("--games", metavar="N", help="Per pair; 200 by default. With --first-to, the most that a match may take.")
@click.option("--first-to", metavar="N", help="Play matches, each until a player has N wins.")
@click.option("--matches", metavar="N", help="Per pair, with --first-to; 1 by default.")
@click.option("--opening", type=int, metavar="N", help="Random moves that open each game. Default: by the game.")
@click.option("--levels", metavar="FILE", help="Sokoban levels. Default: those of the first run among the players.")
@click.option("--seed", type=int, default=0, metavar="S", help="One seed gives one result.")
@click.option("--save", metavar="FILE", help="Where the games go. Default: a new file in RUNS/_tournaments.")
@click.option("--no-save", is_flag=True, help="Keep no games.")
@click.option("--workers", type=int, metavar="N", help="Play on Ray, N games at once. Default: if it would be long.")
@click.option("--ray", metavar="ADDRESS", help="Play on this Ray cluster.")
@click.option("--in-process", is_flag=True, help="Never start Ray.")
@redis_option
@runs_option
@json_option
def tournament(
    game: str,
    players: tuple[str, ...],
    games: str | int | None,
    first_to: str | None,
    matches: str | None,
    opening: int | None,
    levels: str | None,
    seed: int,
    save: str | None,
    no_save: bool,
    workers: int | None,
    ray: str | None,
    in_process: bool,
    redis: str | None,
    runs: str | None,
    as_json: bool,
) -> None:
    """Let every player meet every other, and rate them.

    A PLAYER is random, heuristic, perfect, search:D, human, RUN, RUN@N, RUN@best or an exported file. A run or a file
    may be followed by :depth=D, or by :bare for the table alone.
    """
    if save and no_save:
        raise InputError("give --save or --no-save, not both")

    from qarena.arena.schedule import TournamentFormat
    from qarena.cli.standings import progress_display, show_standings
    from qarena.cluster.distributed_matches import MatchPlacement
    from qarena.inference.player_loader import Lineup, is_human
    from qarena.store.disk.runs import Runs
    from qarena.tournaments import hold

    attended = any(map(is_human, players))
    if attended and not (games or first_to):
        games = _GAMES_WITH_A_PERSON
    form, spread = (
        TournamentFormat.of(games, first_to, matches, opening, seed),
        MatchPlacement(workers, ray, in_process),
    )
    with closing(Lineup(game, players, levels, runs, redis)) as lineup:
        if attended:
            from qarena.cli.prompts import person

            lineup.seat_humans(person(lineup.rules))
        if not (save or no_save):
            name = f"{lineup.rules.facts.name}-{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}.jsonl"
            save = str(Runs(runs).root / "_tournaments" / name)
        with progress_display("matches" if first_to else "games", quiet=attended) as progress:
            result = hold(lineup, form, spread, save, progress)
    if as_json:
        print_json(result.to_json())
    else:
        show_standings(result)
    if save:
        click.echo(f"The games are in {save}; `qarena play {game} --replay FILE` shows one.", err=True)
