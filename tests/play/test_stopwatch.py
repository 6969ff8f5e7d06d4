from itertools import count

import pytest

from qarena.play.players import Player
from qarena.play.referee import Referee
from qarena.play.stopwatch import Stopwatch


@pytest.fixture
def slow(tictactoe, monkeypatch):
    """A player whose every move takes half a second on a clock that nothing else moves. It counts its moves."""
    moves = []
    monkeypatch.setattr("qarena.play.stopwatch.time.thread_time", lambda: len(moves) / 2)

    def move(state, random):
        moves.append(state)
        return tictactoe.rules.legal(state)[0]

    return Player("slow", move), moves


def series(stopwatch, rules, player):
    referee, timed = Referee(rules, 0, opening=0), stopwatch.timed(player)
    return (referee.game_against(timed, timed, number) for number in count())


@pytest.mark.parametrize(("weight", "games"), [(1, 2), (0.25, 6)])
def test_games_go_on_until_their_time_is_used(tictactoe, slow, weight, games):
    stopwatch = Stopwatch(tictactoe.rules, weight, limit=1000)
    assert len(list(stopwatch.within(5, series(stopwatch, tictactoe.rules, slow[0])))) == games  # Each has 7 moves.


def test_without_a_weight_the_clock_has_no_say(tictactoe, slow):
    stopwatch, other = Stopwatch(tictactoe.rules), Stopwatch(tictactoe.rules)
    played = list(stopwatch.within(0.002, series(stopwatch, tictactoe.rules, slow[0])))
    assert len(played) == len(list(other.within(0.002, count()))) > 1


def test_a_game_is_given_up_at_the_limit(tictactoe, slow):
    stopwatch, (player, moves) = Stopwatch(tictactoe.rules, 1, limit=2), slow
    assert list(stopwatch.within(1, series(stopwatch, tictactoe.rules, player))) == []
    assert len(moves) == 4
