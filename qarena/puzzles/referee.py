"""How play on levels is judged: solving beats failing, and then the shorter solution wins."""

import math
from collections.abc import Callable, Iterator, Sequence
from statistics import fmean
from typing import Any, cast

from qarena.play.playouts import Playout
from qarena.play.referee import Evaluation, Played, Referee, Scores, points_of
from qarena.play.sequential_test import EQUAL, Decision
from qarena.puzzles.contract import PuzzleGame

_GATE_LEVELS = 200


class PuzzleReferee(Referee):
    """A level that is not solved scores minus infinity."""

    def final_scores(self, playout: Playout) -> list[float]:
        solved = not self.rules.legal(playout.end) and self.rules.game.result(playout.end) == "solved"
        return playout.scores if solved else [-math.inf]

    def figures(self, scores: Sequence[float]) -> dict[str, Any]:
        return {"solved": sum(map(math.isfinite, scores))}

    def challenge(self, trials: Callable[[int], Iterator[Scores]]) -> Decision:
        """Levels are not a random sample, so there is no test: more levels solved win, and then shorter solutions."""
        played = list(trials(self.most_games(_GATE_LEVELS)))
        more_solved = sum(math.isfinite(mine) - math.isfinite(theirs) for [(mine, theirs)] in played)
        mean = fmean(map(points_of, played))
        score = EQUAL + more_solved / len(played) / 2 if more_solved else mean
        return Decision("passed" if score > EQUAL else "failed", len(played), score)

    def sum_up(self, games: Sequence[Played]) -> Evaluation:
        numbers = cast(PuzzleGame, self.rules.game).numbers
        unsolved = [int(numbers[game.place]) for game in games if game.scores[0] == -math.inf]
        solved, moves = len(games) - len(unsolved), sum(len(one.actions) for one in games if one.scores[0] > -math.inf)
        details = {"games": len(games), "solved": solved, "moves": moves, "unsolved": unsolved}
        headline = f"solves {solved:,} of {len(games):,} levels"
        share = solved / len(games)  # Levels are played without chance, so its interval has no width.
        return Evaluation("share of levels solved", share, headline, details, (share, share))
