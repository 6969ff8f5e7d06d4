from itertools import count, repeat

import numpy as np
import pytest

from qarena.play.sequential_test import MOST_TRIALS, decide

PAIR_SCORES = [0, 0.25, 0.5, 0.75, 1]


def share_passed(chances, gates=2000):
    trials = np.random.default_rng(1).choice(PAIR_SCORES, (gates, MOST_TRIALS), p=chances)
    share = np.mean([decide(scores).verdict == "passed" for scores in trials.tolist()])
    print(f"passed {share:.1%}")
    return share


@pytest.mark.parametrize(
    "chances",
    [
        [0.25, 0, 0.5, 0, 0.25],  # no draws
        [0.5, 0, 0, 0, 0.5],  # a solo game, or pairs that one stroke of luck decides
        [1 / 16, 4 / 16, 6 / 16, 4 / 16, 1 / 16],  # half the games drawn
        [0, 0.02, 0.96, 0.02, 0],  # nearly all drawn
        [0.2, 0, 0.4, 0.4, 0],  # many small gains, and a few collapses
    ],
)
def test_an_equal_player_passes_about_5_percent_of_the_time_at_most(chances):
    assert share_passed(chances) <= 0.06


def test_a_player_who_scores_60_percent_passes_nearly_always():
    assert share_passed([0.16, 0, 0.48, 0, 0.36], gates=500) >= 0.99


@pytest.mark.parametrize(("score", "verdict"), [(1, "passed"), (0.5, "failed"), (0, "failed")])
def test_a_plain_case_takes_few_games_but_more_than_a_lucky_streak(score, verdict):
    decision = decide(repeat(score))
    assert decision.verdict == verdict
    assert 6 <= decision.trials <= 40


def test_a_score_between_the_hypotheses_ends_inconclusive():
    assert decide(number % 2 * 0.95 + 0.05 for number in count())[:2] == ("inconclusive", MOST_TRIALS)
