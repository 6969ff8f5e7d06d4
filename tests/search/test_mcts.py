from dataclasses import replace

import pytest

from qarena.core.errors import InputError
from qarena.core.random import seeded
from qarena.games.rules import Rules
from qarena.search.interruption import SearchStopped, time_limit
from qarena.search.mcts import MAX_PLAYOUTS, Mcts
from qarena.search.stakes import Stakes, stakes_of
from tests.games.turn_games import Dice, Trio, max_n
from tests.learning.helpers import make_task


@pytest.fixture(scope="module")
def connect4():
    return make_task("connect4").rules


@pytest.mark.parametrize(("position", "best"), [("445566", "37"), ("17171", "1"), ("4455", "36")])
def test_it_takes_a_win_blocks_a_loss_and_finds_a_double_threat(connect4, position, best):
    state, player = connect4.parse(position), Mcts(connect4, 2000)
    for seed in range(5):
        assert connect4.game.name_action(state, player.choose(state, seeded(seed))) in best


def test_one_seed_gives_one_result(connect4):
    state, player = connect4.parse("44"), Mcts(connect4, 3000)
    assert player.rate(state, seeded(1)) == player.rate(state, seeded(1)) != player.rate(state, seeded(2))


def test_fewer_playouts_than_moves_still_give_a_move_and_a_finished_game_has_none(connect4):
    player = Mcts(connect4, 1)
    assert {player.choose(connect4.parse("start"), seeded(seed)) for seed in range(100)} == set(range(7))
    assert player.rate(connect4.parse("1212121")) == ([], [])


@pytest.mark.parametrize(("game", "playouts", "tolerance"), [(Trio(), 50_000, 1e-9), (Dice(3), 20_000, 0.05)])
def test_each_player_comes_to_play_its_own_best_move(game, playouts, tolerance):
    player = Mcts(Rules(game), playouts)
    for state, moves in max_n(game).items():
        own = {action: values[game.current_player(state)] for action, values in moves.items()}
        assert own[player.choose(state, seeded(0))] >= max(own.values()) - tolerance


def test_random_play_shows_how_a_game_pays(connect4):
    undeclared = Rules(connect4.game)
    undeclared.facts = replace(connect4.facts, returns=None, pays_at_end=None)
    assert (
        stakes_of(undeclared) == stakes_of(connect4) == stakes_of(Rules(Dice(3))) == Stakes(True, 0, True, -1, 1, True)
    )
    trio = stakes_of(Rules(Trio(2)))
    assert (trio.opposed, trio.at_end, trio.win_or_lose) == (False, False, False)
    assert 0 < trio.low < 0.4 < 0.9 < trio.high <= 1


@pytest.mark.parametrize(
    ("declared", "stakes"),
    [
        ({"returns": (0, 1), "pays_at_end": True, "constant_sum": 1}, Stakes(True, 0.5, True, 0, 1, True)),
        ({"returns": (-3, 3), "pays_at_end": True, "constant_sum": 0}, Stakes(True, 0, True, -3, 3, False)),
        ({"returns": (-1, 1), "pays_at_end": False}, Stakes(False, 0, False, -1, 1, False)),
    ],
)
def test_what_a_game_declares_is_taken_without_playing_it(declared, stakes):
    rules = Rules(Dice(3))
    rules.facts, rules.game = replace(rules.facts, **declared), None
    assert stakes_of(rules) == stakes


def test_what_a_game_leaves_out_is_taken_from_random_play():
    rules = Rules(Dice(3))
    rules.facts = replace(rules.facts, returns=(-2, 2))
    assert stakes_of(rules) == Stakes(True, 0, True, -2, 2, False)
    with pytest.raises(InputError, match="the least and the most"):
        replace(rules.facts, returns=(1, -1))


def test_a_time_limit_stops_it(connect4):
    with time_limit(0), pytest.raises(SearchStopped):
        Mcts(connect4, MAX_PLAYOUTS).choose(connect4.parse("start"), seeded(0))


@pytest.mark.parametrize("playouts", [0, MAX_PLAYOUTS + 1, 2.0, True, "5"])
def test_the_playouts_are_a_whole_number_within_the_limit(connect4, playouts):
    with pytest.raises(InputError, match="from 1 to 10,000,000"):
        Mcts(connect4, playouts)
