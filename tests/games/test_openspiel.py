"""Random games, played move for move here and in OpenSpiel."""

from random import Random

import pyspiel
import pytest

from qarena.games.registry import make
from qarena.games.rules import Rules

RESULTS = {1: "first", -1: "second", 0: "draw"}


@pytest.mark.parametrize(("name", "theirs"), [("tictactoe", "tic_tac_toe"), ("connect4", "connect_four")])
def test_two_player_games_agree(name, theirs):
    rules, random, results = Rules(make(name)), Random(1), set()
    for _ in range(300):
        state, twin = rules.parse("start"), pyspiel.load_game(theirs).new_initial_state()
        while not twin.is_terminal():
            assert rules.legal(state) == twin.legal_actions()
            action, mover = random.choice(twin.legal_actions()), twin.current_player()
            state, reward = rules.play(state, action)
            twin.apply_action(action)
            assert reward == twin.returns()[mover]
            assert rules.parse(str(twin)) == state
        assert rules.legal(state) == []
        assert rules.game.result(state) == RESULTS[twin.returns()[0]]
        results.add(rules.game.result(state))
    assert results >= {"first", "second"}


def test_2048_agrees():
    rules, random = Rules(make("2048")), Random(1)
    game = rules.game

    def play_chance(twin):
        twin.apply_action(random.choices(*zip(*twin.chance_outcomes(), strict=True))[0])

    for _ in range(10):
        twin, score = pyspiel.load_game("2048").new_initial_state(), 0
        play_chance(twin)
        play_chance(twin)
        while not twin.is_terminal():
            state = rules.parse(str(twin))
            # OpenSpiel's own list leaves out some moves that only merge, so ask it which moves change the board.
            moves = {twin.action_to_string(way).lower(): way for way in range(4) if str(twin.child(way)) != str(twin)}
            assert rules.moves(state).keys() == moves.keys()
            name = random.choice(sorted(moves))
            after, reward = rules.play(state, rules.moves(state)[name])
            twin.apply_action(moves[name])
            score += reward
            assert (rules.parse(str(twin)), twin.returns()) == (after, [score])
            odds = {game.parse(str(twin.child(tile))): odd for tile, odd in twin.chance_outcomes()}
            assert dict(game.outcome(after, number) for number in range(game.outcomes(after))) == pytest.approx(odds)
            play_chance(twin)
        assert rules.legal(rules.parse(str(twin))) == []
        assert score > 100
