"""The statistics, against simulated players whose true ratings are known."""

from collections import Counter
from itertools import combinations

import choix
import numpy as np
import pytest

from qarena.play.ratings import ELO, Result, fit
from qarena.play.standings import trial_of


def simulate(random, ratings, pairs, first_move=0.0, draws=0.0, twins=0.0):
    """Draws leave the expected score as it is. In a share `twins` of the pairs, one stroke of luck decides both."""
    trials = Counter()
    for a, b in combinations(range(len(ratings)), 2):
        expected = 1 / (1 + np.exp(-(ratings[a] - ratings[b] + np.array([first_move, -first_move])) / ELO))
        margin = draws * np.minimum(expected, 1 - expected)
        luck = random.random((pairs, 2))
        luck[:, 1] = np.where(random.random(pairs) < twins, luck[:, 0], luck[:, 1])
        letters = np.where(luck < expected - margin, "w", np.where(luck < expected + margin, "d", "l"))
        trials.update(trial_of(a, b, first + second) for first, second in letters.tolist())
    return trials


@pytest.mark.parametrize(
    ("ratings", "pairs", "model"),
    [
        ([0, 100], 20, {}),
        ([0, 150, 300, 350], 50, {"first_move": 60, "draws": 0.5}),
        ([0, 100, 200], 50, {"twins": 1.0}),  # resampling single games would cover about 83%
        ([0, 600, 1100], 100, {"first_move": 40}),  # the outer pair often ends 200 to 0
    ],
)
def test_intervals_cover_the_true_ratings_about_95_percent_of_the_time(ratings, pairs, model):
    random, covered = np.random.default_rng(1), []
    for _ in range(300):
        fitted = fit(len(ratings), simulate(random, ratings, pairs, **model), resamples=400)
        gaps = [fitted.gap(player, 0) for player in range(1, len(ratings))]
        covered += [gap.low <= truth <= gap.high for gap, truth in zip(gaps, ratings[1:], strict=True)]
    print(f"covered {np.mean(covered):.1%}")
    assert 0.92 <= np.mean(covered) <= 0.98


def test_the_worth_of_the_first_move_is_told_apart_from_strength():
    fitted = fit(3, simulate(np.random.default_rng(2), [0, 0, 200], 3000, first_move=120, draws=0.3))
    assert fitted.first_move.value == pytest.approx(120, abs=10)
    assert [fitted.gap(player, 0).value for player in (1, 2)] == pytest.approx([0, 200], abs=12)


@pytest.mark.parametrize("pairs", [1, 100, 500_000])
def test_a_perfect_score_stays_finite_and_uncertain(pairs):
    gap = fit(2, {trial_of(0, 1, "ww"): pairs}).gap(0, 1)
    assert gap.value == pytest.approx(ELO * np.log(2 * pairs + 1), abs=1)
    assert gap.low < gap.value - 200 < gap.value + 200 < gap.high < 5000


def test_one_win_proves_nothing():
    assert fit(2, {trial_of(0, 1, "w-"): 1}).gap(0, 1).low < 0


def test_a_long_chain_of_perfect_scores_keeps_its_order():
    fitted = fit(12, {trial_of(at + 1, at, "ww"): 100 for at in range(11)})
    assert all(800 < fitted.gap(at + 1, at).value < 1300 for at in range(11))


def test_without_prior_and_first_move_the_fit_is_that_of_choix():
    random, strengths = np.random.default_rng(3), np.array([0, 80, -150, 300, 20, 170]) / ELO
    games = [tuple(random.choice(6, 2, replace=False).tolist()) for _ in range(900)]
    won = [(a, b) if random.random() < 1 / (1 + np.exp(strengths[b] - strengths[a])) else (b, a) for a, b in games]
    theirs = choix.ilsr_pairwise(6, won) * ELO
    ours = fit(6, Counter((Result(a, b, 1),) for a, b in won), turns=False, prior=0)
    assert [ours.gap(player, 0).value for player in range(6)] == pytest.approx(theirs - theirs[0], abs=0.1)
