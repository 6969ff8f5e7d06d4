"""The exercises and the features of pushes, against the plain implementation."""

from collections import Counter

import numpy as np
import pytest

from qarena.core.random import seeded
from qarena.games.registry import make
from qarena.games.rules import Rules
from qarena.puzzles.contract import UNREACHABLE
from qarena.puzzles.patterns.policy import describe
from qarena.puzzles.sokoban.catalog import STARTER, make_game
from qarena.puzzles.sokoban.generator import generate
from qarena.puzzles.sokoban.level import MAX_SIDE
from qarena.puzzles.sokoban.retrograde import solve_room
from tests.puzzles.sokoban.reference import Board, level, random_level

GAME = make("sokoban")


@pytest.fixture(scope="module")
def features():
    return GAME.move_features()


def described(features, state):
    count = describe(features, state)
    return [array[:count].copy() for array in features.moves]


def test_an_exercise_knows_the_exact_distances_and_the_dead_ends():
    seen = Counter()
    for seed in range(6):
        exercise = GAME.exercise(None, 0.2, seeded(seed))
        board = Board(GAME.show(exercise.start(seeded(seed))).split("|"))
        for position, pushes in list(board.pushes_left().items())[:150]:
            assert exercise.distance(GAME.parse(board.show(position))) == (UNREACHABLE if pushes is None else pushes)
            seen[pushes is None] += 1
    assert min(seen[True], seen[False]) > 50


def test_a_search_that_is_cut_short_keeps_only_exact_distances():
    whole = GAME.exercise(None, 0.2, seeded(1))
    part = solve_room(whole.empty, whole.boxes[0], 12)
    starts = [part.start(seeded(seed)) for seed in range(20)]
    assert 0 < part.depth() < whole.depth()
    assert list(map(part.distance, starts)) == list(map(whole.distance, starts))


def test_an_exercise_from_a_level_has_its_walls_and_goals():
    exercise = make_game([STARTER], steps=False).exercise(0, 1.0, seeded(3))
    floor = [np.count_nonzero(state[:-2] & 1 == 0) for state in (exercise.empty, exercise.start(seeded(0)))]
    assert floor == [12, 12] and exercise.depth() >= 4


def test_bounds_never_overstate_and_only_dead_positions_are_called_dead(features):
    rules, seen = Rules(GAME), Counter()
    boards = [random_level(seed, 4, 5).rows for seed in range(40)] + [generate(seed, 7, 3) for seed in range(6)]
    for board in map(Board, boards):
        left = board.pushes_left()
        for position in list(left)[:40]:
            state = GAME.parse(board.show(position))
            actions, bounds, _, _ = described(features, state)
            assert actions.tolist() == rules.legal(state)
            for action, bound in zip(actions.tolist(), bounds, strict=True):
                pushes = left[position_of(rules.play(state, action)[0])]
                assert pushes is None or (bound <= pushes and (bound == 0) == (pushes == 0))
                seen[bound == UNREACHABLE] += 1
    assert min(seen[True], seen[False]) > 200


def test_pruning_keeps_a_shortest_solution(features):
    rules, waiting = Rules(GAME), 0
    for board in (Board(generate(seed, 7, 3)) for seed in range(6)):
        left = board.pushes_left()
        for position in [position for position, pushes in left.items() if pushes][:150]:
            state = GAME.parse(board.show(position))
            actions, bounds, pruned, _ = described(features, state)
            kept = [left[position_of(rules.play(state, action)[0])] for action in actions[~pruned].tolist()]
            assert left[position] - 1 in kept
            waiting += np.count_nonzero(pruned & (bounds != UNREACHABLE))
    assert waiting > 20


def position_of(state):
    return Board(GAME.show(state).split("|")).start


def test_features_are_the_same_in_a_turned_mirrored_or_padded_level(features):
    def bags(rows):
        _, bounds, _, hashes = described(features, GAME.parse("|".join(rows)))
        return sorted(sorted(row) for row in hashes[bounds != UNREACHABLE].tolist())

    rows = generate(5, 8, 3)
    others = ["".join(column) for column in zip(*rows, strict=True)], rows[::-1], [f"{row}####" for row in rows]
    assert len(bags(rows)) > 1 and all(bags(other) == bags(rows) for other in others)


def test_the_widest_level_with_more_boxes_than_are_matched_is_described(features):
    wall, inside = "#" * MAX_SIDE, ["@", " " + "$ " * 90, " " + ". " * 90, *[""] * 30]
    wide = level("|".join([wall, *(f"#{row.ljust(MAX_SIDE - 2)}#" for row in inside), wall]))
    actions, bounds, _, _ = described(features, GAME.parse(wide.position))
    assert len(actions) == 360 and np.count_nonzero(bounds == 89) == 90
