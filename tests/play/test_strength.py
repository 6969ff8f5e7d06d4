import math
import random

import pytest

from qarena.core.intervals import Interval
from qarena.play.players import by_mcts
from qarena.play.referee import Referee
from qarena.play.stopwatch import Stopwatch
from qarena.play.strength import Belief, Gauge


def simulate(belief, strength, slope, games, luck, seats=2, most=20):
    """Plays games by the Elo formula, against opponents up to `mcts` with 2 ** `most` playouts."""
    for number in range(games):
        doublings = min(max(round(belief.quantile((0.5, 0.1, 0.95)[number % 3])), 0), most)
        chance = 1 / (1 + (seats - 1) * 10 ** ((doublings - strength) * slope / 400))
        belief.observe(2**doublings, luck.random() < chance)


@pytest.mark.parametrize(("slope", "seats", "widest"), [(150, 2, 2), (40, 2, 8), (100, 5, 4)])
def test_the_interval_holds_the_true_strength_and_is_narrow_where_playouts_matter(slope, seats, widest):
    luck, found = random.Random(0), []
    for _ in range(20):
        simulate(belief := Belief(seats), strength := luck.uniform(4, 13), slope, 100, luck, seats)
        found.append((belief.strength.low - strength, belief.strength.high - strength))
    assert sum(low < 0 < high for low, high in found) >= 17
    assert sorted(high - low for low, high in found)[10] < widest


def test_gains_against_earlier_tables_raise_the_strength_beyond_every_opponent():
    luck, belief, curve = random.Random(0), Belief(2), []
    for strength in range(6, 22, 2):
        simulate(belief, strength, 120, 30, luck, most=9)
        curve.append(belief.strength.value)
        belief.advance(Interval(value=240, low=200, high=280))
    assert curve == sorted(curve)
    assert curve[-1] > 16
    assert belief.playouts == (512, 512, None)
    assert str(belief.playouts) == "beats mcts:512, the strongest tried"


def test_draws_with_every_opponent_do_not_make_a_bot_look_weak():
    belief = Belief(2)
    for number in range(100):
        doublings = round(belief.quantile((0.5, 0.1, 0.95)[number % 3]))
        belief.observe(2 ** min(doublings, 8), 0.5 if doublings > 3 else 1)
    assert belief.quantile(0.9) > math.log2(200)


def test_a_few_wins_against_a_weak_opponent_claim_little():
    belief = Belief(2)
    for _ in range(3):
        belief.observe(16, 1)
    assert str(belief.playouts).startswith("at least mcts:")
    assert belief.strength.value < 10


def test_mcts_is_found_to_be_level_with_itself(tictactoe):
    rules = tictactoe.rules
    gauge = Gauge(Referee(rules, 0, opening=0))
    assert gauge.measure(by_mcts("", rules, 20), Stopwatch(rules), 200, math.inf) == 200
    assert 4 < gauge.belief.playouts.low <= 20 <= gauge.belief.playouts.high < 100
