"""`qarena play`."""

from contextlib import closing

import click

from qarena.cli.options import redis_option, runs_option
from qarena.core.errors import InputError


@click.command()
@click.argument("game")
@click.argument("players", nargs=-1, metavar="[PLAYER]...")
@click.option("--hints", metavar="PLAYER", help="Show this player's values at every move.")
@click.option("--position", "--level", metavar="TEXT", help="Start here: a position, or a Sokoban level's number.")
@click.option("--levels", metavar="FILE", help="Sokoban levels. Default: the run's, or those that come with qarena.")
@click.option("--delay", type=float, metavar="SECONDS", help="Between the moves of a game that you only watch.")
@click.option("--seed", type=click.IntRange(0, 2**63 - 1), metavar="S", help="For chance and ties. Default: random.")
@click.option("--replay", metavar="FILE", help="Watch a game that `qarena tournament` saved.")
@click.option("--number", type=click.IntRange(1), metavar="N", help="Which game of that file; 1 by default.")
@redis_option
@runs_option
def play(
    game: str,
    players: tuple[str, ...],
    hints: str | None,
    position: str | None,
    levels: str | None,
    delay: float | None,
    seed: int | None,
    replay: str | None,
    number: int | None,
    redis: str | None,
    runs: str | None,
) -> None:
    """Play in the terminal, or watch. Without players, you play: against heuristic in any other seats.

    A PLAYER is human, random, heuristic, perfect, search:D, mcts:N, ismcts:N, file.py:function, RUN, RUN@N, RUN@best
    or an exported file. A run or an export may be followed by :level=easy, :depth=D, :time=50ms or :temperature=T.
    Players take the seats in the order named; if there are seats to spare, you take the first.
    """
    if delay is not None and not 0 <= delay <= 60:
        raise InputError(f"--delay takes seconds from 0 to 60, not {delay}")
    if replay and (players or position or levels or seed is not None):
        raise InputError("a saved game has its own players, start and seed: give --replay without them")
    if position in ("easy", "medium", "hard"):
        raise InputError(f"a level of difficulty belongs to a player: write it like RUN:level={position}")
    if number and not replay:
        raise InputError("--number picks a saved game: give --replay FILE too")

    from qarena.cli.interactive_game import InteractiveGame
    from qarena.cli.play_by_keys import play_by_keys, suits_keys
    from qarena.cli.play_by_lines import play_by_lines
    from qarena.play.saved_games import read_game
    from qarena.runs.player_loader import LoadedPlayers

    saved = read_game(replay, number or 1) if replay else None
    with closing(LoadedPlayers(game, [*players, *([hints] if hints else [])], levels, runs, redis)) as loaded:
        interactive = (
            InteractiveGame.replaying(loaded, saved)
            if saved
            else InteractiveGame.new(loaded, len(players), position, seed)
        )
    (play_by_keys if suits_keys(interactive) else play_by_lines)(interactive, delay)
