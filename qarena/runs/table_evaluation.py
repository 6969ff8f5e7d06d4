"""Evaluates a run's table or an export, against the baselines or against any players."""

from collections.abc import Sequence
from contextlib import closing

from qarena.core.errors import InputError
from qarena.play.evaluation import evaluate_fully
from qarena.play.player_names import PathLike, PlayerSpec
from qarena.play.referee import Evaluation
from qarena.play.supervision import contained
from qarena.runs.player_loader import LoadedPlayers


@contained
def evaluate_table(
    table: PlayerSpec,
    game: str | None,
    games: int | None = None,
    seed: int = 0,
    against: PathLike | Sequence[PathLike] = (),
    runs: PathLike | None = None,
    redis: str | None = None,
    levels: PathLike | None = None,
) -> Evaluation:
    opponents = against if isinstance(against, list | tuple) else [against]
    with closing(LoadedPlayers(game, [table, *opponents], levels, runs, redis)) as loaded:
        if loaded.has_human:
            raise InputError("a human needs a terminal: use `qarena tournament` or `qarena play`")
    return evaluate_fully(loaded.rules, loaded.players[0], games, seed, loaded.players[1:])
