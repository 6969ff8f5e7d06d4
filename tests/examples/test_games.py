from functools import reduce
from itertools import product
from operator import xor

import pytest

import qarena
from qarena.games.registry import make
from qarena.games.rules import Rules
from tests.games.helpers import NIM, OTHELLO, random_positions


def nim_is_won(heaps, misere):
    """Bouton's strategy, for the player to move."""
    return (reduce(xor, heaps) != 0) != (misere and max(heaps) <= 1)


@pytest.mark.parametrize("misere", [False, True])
def test_nim_is_learned_exactly(tmp_path, misere):
    settings = {"game.misere": misere, "evaluation_games": 0, "tournament_share": 0}
    agent = qarena.train(NIM, episodes="30k", seed=1, set=settings, in_process=True, runs=tmp_path).agent()
    for heaps in filter(any, product(range(2), range(4), range(6), range(8))):
        for move in agent.query(",".join(map(str, heaps))).actions:
            left = [int(size) for size in move.after.split(",")]
            assert move.q == (-1 if nim_is_won(left, misere) else 1)


def plain_moves(grid, mark):
    """Othello on lists: each cell that `mark` can play, with the cells that it turns."""
    moves = {}
    for y, x, dy, dx in product(range(6), range(6), (-1, 0, 1), (-1, 0, 1)):
        line = [(y + n * dy, x + n * dx) for n in range(1, 6) if 0 <= y + n * dy < 6 and 0 <= x + n * dx < 6]
        between, closed, _ = "".join(grid[row][column] or "." for row, column in line).partition(mark)
        if not grid[y][x] and closed and between and "." not in between:
            moves.setdefault(f"{'abcdef'[x]}{y + 1}", {(y, x)}).update(line[: len(between)])
    return moves


def test_othello_agrees_with_rules_written_on_lists():
    rules, passes = Rules(make(OTHELLO)), 0
    for seed in range(12):
        for ply, state in enumerate(random_positions(rules, seed)):
            grid, mark, other = rules.game.grid(state), "XO"[ply % 2], "OX"[ply % 2]
            expected = plain_moves(grid, mark) or ({"pass": set()} if plain_moves(grid, other) else {})
            passes += "pass" in expected
            assert rules.moves(state).keys() == expected.keys()
            for name, action in rules.moves(state).items():
                after = [[mark if (y, x) in expected[name] else grid[y][x] for x in range(6)] for y in range(6)]
                assert rules.game.grid(rules.play(state, action)[0]) == after
    assert passes


@pytest.mark.chaos
def test_othello_beats_random(tmp_path):
    run = qarena.train(OTHELLO, episodes="100k", seed=1, threads=1, in_process=True, runs=tmp_path)
    assert run.evaluate(games=1000).to_json()["against"]["random"]["wins"] >= 950
