import itertools
from collections import defaultdict

import numpy as np
import pytest

from qarena.core.errors import InputError
from qarena.core.jit.decorators import kernel
from qarena.learning.ntuple.update import Update
from qarena.play.agent import Agent
from qarena.store.merging import merge_round
from qarena.tables.flat import NTupleTable, Weights
from qarena.tables.record import RATE_SUM, RECORD, SCHEMA
from tests.learning.helpers import (
    SMALL_2048,
    SMALL_CONNECT4,
    make_task,
    play,
    random_states,
    take_changes,
    trained_agent,
)

GAMES = {"2048": SMALL_2048, "connect4": SMALL_CONNECT4}


def small(game, **settings):
    return make_task(game, tuples=GAMES[game], **settings)


@pytest.mark.parametrize("game", GAMES)
def test_two_look_ups_share_a_row_exactly_when_their_tuple_sees_the_same(game):
    task = small(game)
    rules, values, seen = task.rules, Agent(task).value_table, defaultdict(set)
    images = (range(len(rules.facts.cells)), *rules.facts.cell_images)
    for state in random_states(rules, 100, 60):
        sights = [
            (cells, *(rules.game.cell(state, image[at]) for at in cells))
            for cells in task.spec.recipe.tuples
            for image in images
        ]
        for sight, row in zip(sights, values.keys((state, 0, state)), strict=True):
            seen[sight].add(row)
    rows = [row for (row,) in seen.values()]
    assert len(set(rows)) == len(rows) > 200
    assert 0 <= min(rows) <= max(rows) < task.algorithm.layout.rows


@pytest.mark.parametrize("game", GAMES)
def test_a_position_and_its_images_have_one_value(game):
    agent = trained_agent(small(game), 200)
    for state in random_states(agent.rules, 20, 30):
        images = [agent.rules.game.apply_symmetry(state, at) for at in range(agent.rules.facts.symmetries)]
        best = [max(agent.rate(image)[1]) for image in images]
        assert best == pytest.approx([best[0]] * len(best), rel=1e-4, abs=1e-5)


@kernel
def _move(update, net, rows, error, step, slope):
    return update.apply(net, rows, 0, np.float32(error / slope), np.float32(slope), step)


def test_an_update_follows_its_equations():
    algorithm, random = small("connect4").algorithm, np.random.default_rng(0)
    layout, table = algorithm.layout, NTupleTable(algorithm.layout.rows, 3.0, 1)
    in_use = (np.arange(layout.width) < layout.lookups).astype(np.float32)
    log = table.undo_logs[0]
    update = Update(in_use, log.entries, log.length, log.crowds, 0.5, 0.1, 0.2, 0.7)
    model = defaultdict(lambda: np.zeros(4))
    for error in random.normal(size=30):
        rows = np.where(in_use, random.permutation(100)[: layout.width], layout.rows)
        expected = 0
        for row in rows[: layout.lookups]:
            x = abs(model[row][1]) / model[row][2] if model[row][2] else 1
            rate = 0.05 * (0.1 + 0.2 * x + 0.7 * x**3)
            model[row] += rate * error, error, abs(error), rate * 0.8**2
            expected += rate * error
        moved = _move(update, algorithm.network(table.weights), (RECORD * rows).astype(np.int32), error, 0.05, 0.8)
        assert moved == pytest.approx(expected, rel=1e-4)
    changes, expected = take_changes(table), np.array([model[row] for row in sorted(model)])
    expected[:, RATE_SUM] = 1 - np.exp(-3 * expected[:, RATE_SUM])
    assert changes.keys.tolist() == sorted(model)
    for name, column in zip(("weight", "error", "abs_error", "weight.saturation"), expected.T, strict=True):
        assert changes.columns[name] == pytest.approx(column, rel=1e-4, abs=1e-5)
    assert table.weights[RECORD * layout.rows] == 0


@pytest.mark.parametrize(("cold_rows", "least", "most"), [(slice(None), 0.9, 1.1), (slice(2), 0.25, 0.35)])
def test_many_workers_that_meet_one_rare_position_do_not_overshoot_its_target(cold_rows, least, most):
    """A position with few cold rows still gets far more than the 0.4% that they correct on one worker."""
    algorithm = make_task("2048").algorithm
    table, lookups = NTupleTable(1000, 24.0, 1, damps_crowds=True), algorithm.layout.lookups
    log, rows = table.undo_logs[0], RECORD * np.arange(lookups, dtype=np.int32)
    update = Update(np.ones(lookups, np.float32), log.entries, log.length, log.crowds, 0.5, 1.0, 0.0, 0.0)
    net = algorithm.network(Weights(algorithm.layout.rows).weights)._replace(weights=table.weights)
    for first, visits in [(0, 5), *((first, 1) for first in range(lookups, 900, lookups))]:
        for _ in range(visits):
            _move(update, net, rows + RECORD * first, 1.0, 0.002, 1.0)
    table.watch_hot_rows(table.cut())
    table.overshoot.cold_share = 0.04
    rows[cold_rows] += RECORD * 900
    _move(update, net, rows, 1.0, 0.002, 1.0)
    changes = table.cut().rows()
    [merged] = merge_round(SCHEMA, [iter([changes]) for _ in range(256)])
    assert least < merged.columns["weight"][merged.keys >= 900].sum() < most


@pytest.mark.parametrize("threads", [1, 3])
def test_taking_changes_leaves_what_the_store_gave_and_applying_them_gives_back_what_was_learned(threads):
    learner = small("2048").algorithm.learner([0], threads)
    records = learner.table.weights.reshape(-1, RECORD)[:-1]
    for _ in range(3):
        stored = records.copy()
        assert play(learner, 100).episodes == 100
        learned, changes = records.copy(), take_changes(learner.table)
        assert np.array_equal(records, stored)
        learner.table.apply(changes)
        assert np.allclose(records[:, :RATE_SUM], learned[:, :RATE_SUM], rtol=1e-4, atol=1)
        assert not np.array_equal(records, stored)


def test_undone_changes_can_be_redone_on_top_of_others_and_are_then_cut_again():
    mine, other = (small("2048").algorithm.learner([seed], 1) for seed in (1, 2))
    play(mine, 20)
    play(other, 20)
    learned = mine.table.weights[::RECORD].copy()
    mine.table.undo(changes := mine.table.cut())
    mine.table.apply(other.table.cut().rows())
    mine.table.redo(changes)
    assert np.allclose(mine.table.weights[::RECORD], learned + other.table.weights[::RECORD], atol=0.01)
    before, again = changes.rows(), mine.table.cut().rows()
    assert np.array_equal(before.keys, again.keys)
    assert all(np.allclose(again.columns[name], values, atol=0.1) for name, values in before.columns.items())


def test_connect_four_learns_to_beat_an_empty_table():
    task = small("connect4")
    rules, players, lead = task.rules, (trained_agent(task, 10_000), Agent(task)), 0
    for opening, seat in itertools.product(random_states(rules, 50, 4), range(2)):
        state, turn = opening, seat
        while rules.legal(state):
            actions, values = players[turn].rate(state)
            (state, reward), turn = rules.play(state, actions[np.argmax(values)]), 1 - turn
        lead += reward if turn else -reward
    assert lead > 50


def test_the_step_and_damping_follow_the_tuples_unless_they_are_given():
    recipes = [
        task.spec.recipe for task in (make_task("connect4"), small("connect4"), small("connect4", learning_rate=2))
    ]
    assert [(recipe.learning_rate, recipe.damping) for recipe in recipes] == [(2.88, 4.5), (0.76, 2), (2, 2)]


def test_truncation_counts_only_the_moves_played():
    assert play(small("2048", max_moves=7).algorithm.learner([0], 1), 10).moves == 70


def test_a_retry_plays_on_from_a_position_halfway_through_on_average_and_adds_no_score():
    learner = small("2048", epsilon=1, restarts=1, restarts_after=2000).algorithm.learner([0], 1)
    once, twice = play(learner, 2000), play(learner, 2000)
    assert twice.episodes == 2000
    assert twice.counts["score"] == pytest.approx(once.counts["score"], rel=0.05)
    assert 1.45 < twice.moves / once.moves < 1.8  # above a half, since a lost position gets another chance
    with pytest.raises(InputError, match="games of one"):
        small("connect4", restarts=1)


def test_one_seed_gives_one_table():
    first, again, other = (trained_agent(small("2048"), 50, seed).table.weights for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize(
    ("tuples", "cause"), [("0 00", "different cells"), ([[0, 17]], "from 0 to 16"), ("012345678", "fewer or shorter")]
)
def test_tuples_that_cannot_be_laid_out_are_refused(tuples, cause):
    with pytest.raises(InputError, match=cause):
        make_task("2048", tuples=tuples)
