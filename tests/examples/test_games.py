from functools import reduce
from itertools import product
from operator import xor

import pytest

import qarena
from qarena.games.registry import make
from qarena.games.rules import Rules
from tests.games.helpers import EXAMPLES, NIM, OTHELLO, random_positions


def nim_is_won(heaps, misere):
    """Bouton's strategy, for the player to move."""
    return (reduce(xor, heaps) != 0) != (misere and max(heaps) <= 1)


@pytest.mark.parametrize("misere", [False, True])
@pytest.mark.slow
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


@pytest.mark.slow
def test_othello_beats_random(tmp_path):
    run = qarena.train(OTHELLO, episodes="100k", seed=1, threads=1, in_process=True, runs=tmp_path)
    assert run.evaluate(games=1000).to_json()["against"]["random"]["wins"] >= 950


def sown(pits, turn, pit):
    """Kalah on a ring of 13 holes, seen by the mover, from which the other player's store is left out."""
    ring = (pits[7:] + pits[:7]) if turn else list(pits)
    seeds, ring[pit] = ring[pit], 0
    for step in range(1, seeds + 1):
        ring[(pit + step) % 13] += 1
    last = (pit + seeds) % 13
    if last < 6 and ring[last] == 1 and ring[12 - last]:
        ring[6], ring[last], ring[12 - last] = ring[6] + 1 + ring[12 - last], 0, 0
    return [*((ring[7:] + ring[:7]) if turn else ring), turn if last == 6 else 1 - turn]


def test_kalah_agrees_with_rules_written_on_a_ring():
    rules, extra_turns = Rules(make(f"{EXAMPLES}/kalah.py:Kalah")), 0
    for seed in range(20):
        for state in random_positions(rules, seed):
            *pits, turn = state.tolist()
            side, ended = pits[7 * turn :][:6], not (any(pits[:6]) and any(pits[7:13]))
            assert rules.legal(state) == ([] if ended else [pit for pit in range(6) if side[pit]])
            for pit in rules.legal(state):
                assert rules.play(state, pit)[0].tolist() == sown(pits, turn, pit)
                extra_turns += sown(pits, turn, pit)[-1] == turn
        lead = sum(pits[:7]) - sum(pits[7:])
        assert rules.game.result(state) == ("first" if lead > 0 else "second" if lead < 0 else "draw")
    assert extra_turns


@pytest.mark.slow
def test_pig_reaches_the_first_players_known_chance(tmp_path):
    """Under optimal play the first player wins 53.06% of games, which is a value of 0.0612."""
    run = qarena.train(f"{EXAMPLES}/pig.py:Pig", episodes="50k", workers=1, in_process=True, runs=tmp_path)
    assert run.agent().query("start").value == pytest.approx(0.0612, abs=0.0002)
