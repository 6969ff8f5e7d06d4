import random as standard

import pytest

from qarena.core.random import seeded
from qarena.games.draws import listed_draws, one_draw
from qarena.games.registry import make
from tests.games.card_games import CompiledKuhn


class Dealer:
    def __init__(self, start):
        self.start = start

    def facts(self):
        return CompiledKuhn().facts()

    def show(self, state):
        return str(state)


def until_different(random):
    first = second = random.below(3)
    while second == first:
        second = random.below(3)
    return first, second


def by_shares(random):
    left = random.uniform()
    for card, share in enumerate((0.5, 0.3, 0.2)):
        if (left := left - share) < 0:
            return card
    raise AssertionError


@pytest.mark.parametrize(
    ("start", "expected"),
    [
        (lambda random: random.below(2) + random.below(2), {0: 0.25, 1: 0.5, 2: 0.25}),
        (until_different, {(a, b): 1 / 6 for a in range(3) for b in range(3) if a != b}),
        (by_shares, {0: 0.5, 1: 0.3, 2: 0.2}),
        (lambda random: int(2.5 * random.uniform() + 1), {1: 0.4, 2: 0.4, 3: 0.2}),
        (lambda random: random.uniform() >= 0.9, {False: 0.9, True: 0.1}),
    ],
)
def test_each_result_has_its_exact_probability(start, expected):
    assert dict(listed_draws(Dealer(start), "start", most=1000)) == pytest.approx(expected, abs=1e-10)


@pytest.mark.parametrize(
    "start",
    [
        lambda random: standard.Random(random.bits()).randrange(3),
        lambda random: random.uniform() ** 2 < 0.5,
        lambda random: random.uniform() < random.uniform(),
        lambda random: random.uniform(),
        lambda random: (1, random.uniform()),
    ],
)
def test_draws_that_cannot_be_listed_are_not_guessed(start):
    assert listed_draws(Dealer(start), "start", most=1000) is None
    assert one_draw(Dealer(start), "start", random=seeded(0)) is None


def test_too_many_ways_are_not_listed():
    assert listed_draws(Dealer(lambda random: random.below(1001)), "start", most=1000) is None


@pytest.mark.parametrize("name", ["Kuhn", "CompiledKuhn"])
def test_a_game_lists_its_deals(name):
    game = make(f"tests.games.card_games:{name}")
    deals = {game.show(state): odds for state, odds in listed_draws(game, "start", most=10)}
    assert deals == pytest.approx(dict.fromkeys(["JQ", "JK", "QJ", "QK", "KJ", "KQ"], 1 / 6))
