"""`qarena tournament`."""

import secrets
import sys
import time
from contextlib import closing, redirect_stdout
from typing import Any

import click

from qarena.cli.options import print_json, run_options
from qarena.core.errors import InputError


@click.command()
@click.argument("game")
@click.argument("players", nargs=-1, required=True, metavar="PLAYER...")
@click.option("--games", metavar="N", help="Per pair; 200 by default. With --first-to, the most that a match may take.")
@click.option("--first-to", metavar="N", help="Play matches, each until a player has N wins.")
@click.option("--matches", metavar="N", help="Per pair, with --first-to; 1 by default.")
@click.option("--opening", type=int, metavar="N", help="Random moves that open each game. Default: by the game.")
@click.option("--levels", metavar="FILE", help="Sokoban levels. Default: those of all the runs among the players.")
@click.option("--seed", type=int, default=0, metavar="S", help="One seed gives one result.")
@click.option("--save", metavar="FILE", help="Where the games go. Default: a new file in RUNS/_tournaments.")
@click.option("--no-save", is_flag=True, help="Keep no games.")
@click.option("--workers", type=int, metavar="N", help="Play on Ray, N games at once. Default: if it would be long.")
@click.option("--ray", metavar="ADDRESS", help="Play on this Ray cluster.")
@click.option("--in-process", is_flag=True, help="Never start Ray.")
@run_options
def tournament(
    game: str, players: tuple[str, ...], save: str | None, no_save: bool, as_json: bool, **flags: Any
) -> None:
    """Let every player meet every other, and rate them.

    A PLAYER is random, heuristic, perfect, search:D, mcts:N, ismcts:N, file.py:function, human, RUN, RUN@N, RUN@best
    or an exported file. A run or an export may be followed by :level=easy, :depth=D, :time=50ms, :temperature=T, or
    :bare for the table alone.
    """
    if save and no_save:
        raise InputError("give --save or --no-save, not both")

    from qarena.cli.standings import progress_display, show_standings
    from qarena.cluster.distributed_matches import MatchPlacement, play_tournament
    from qarena.play.player_names import is_human
    from qarena.play.schedule import TournamentFormat
    from qarena.runs.player_loader import LoadedPlayers
    from qarena.store.disk.runs import Runs

    has_human = any(map(is_human, players))
    format = TournamentFormat.of(flags["games"], flags["first_to"], flags["matches"], flags["opening"], flags["seed"])
    placement = MatchPlacement(flags["workers"], flags["ray"], flags["in_process"])
    with (
        redirect_stdout(sys.stderr),  # A user's player may print.
        closing(LoadedPlayers(game, players, flags["levels"], flags["runs"], flags["redis"])) as loaded,
    ):
        if has_human:
            from qarena.cli.play_by_lines import human_chooser

            loaded.connect_humans(human_chooser(loaded.rules))
        if not (save or no_save):
            name = f"{loaded.rules.facts.name}-{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}.jsonl"
            save = str(Runs(flags["runs"]).root / "_tournaments" / name)
        with progress_display("matches" if flags["first_to"] else "games", quiet=has_human) as progress:
            result = play_tournament(loaded, format, placement, save, progress)
    if as_json:
        print_json(result.to_json())
    else:
        show_standings(result)
    if save:
        click.echo(f"The games are in {save}; `qarena play {game} --replay FILE` shows one.", err=True)
