"""The paths learner against breadth-first search, and how it shares out its time."""

import math
import random
from collections import Counter
from functools import cache

import numpy as np
import pytest

from qarena.core.errors import InputError
from qarena.core.random import seeded
from qarena.learning.algorithm import Progress
from qarena.learning.settings import plan_task
from qarena.learning.task import Task
from qarena.play.agent import Agent
from qarena.puzzles.contract import UNREACHABLE
from qarena.puzzles.sokoban.catalog import STARTER, default_levels
from qarena.puzzles.sokoban.files import read_levels
from qarena.puzzles.sokoban.generator import generate
from qarena.puzzles.sokoban.level import MAX_SIDE, Level
from qarena.puzzles.solver.attempt import Attempt, is_a_star
from qarena.puzzles.solver.solver import Solver
from qarena.puzzles.solver.strategies import REWORKING, SHORT_CUTS, SOLVING
from qarena.store.train_stats import TrainStats
from tests.learning.helpers import take_changes
from tests.puzzles.sokoban.reference import Board, level, random_level

UNSOLVABLE = level("######|#  $ #|#@   #|#  . #|######")
# Two pockets that each shut the player in for good. No test for dead ends sees it, and the loose boxes above them
# make far too many positions to try.
_POCKETS = "# ##### #############|# .#### .####|##  ####  #| #$ #  #$ #| #  #  #  #| ####  ####"
HOPELESS = level(
    "|".join(["#" * 21, "#@".ljust(20) + "#", *["#" + " $." * 6 + " #", "#".ljust(20) + "#"] * 2, _POCKETS])
)


def task_of(*levels, **settings):
    return Task(plan_task("sokoban", starts=levels, settings=settings))


def settle(learner, most_episodes=3000):
    stats = TrainStats()
    while not learner.settled:
        assert stats.episodes < most_episodes
        stats += learner.train(10, math.inf, Progress())
    return stats


def trained(*levels, **settings):
    task = task_of(*levels, **settings)
    learner, agent = task.algorithm.learner([1], 1), Agent(task)
    stats = settle(learner)
    agent.table.apply(learner.table.cut().rows())
    return agent, stats


def start_row(table, place=0):
    return table.row(table.key(table.rules.game.opening(place)))


def finished(table, line, approach, at_once=2_000_000):
    attempt, draws = Solver(table.rules.game, table, 16 << 20).begin(line, approach, 2_000_000), seeded(0)
    while attempt and not attempt.over:
        attempt.advance(at_once, draws)
    return attempt


@cache
def graded_positions():
    """Positions of small levels with their fewest pushes or None. Most dead ones are one push from a live one."""
    boards = [Board(random_level(seed, 4 + seed % 2, 5, 4 - seed % 2).rows) for seed in range(90)]
    boards += [Board(generate(seed, 7, 3)) for seed in range(10)]
    graded = []
    for seed, board in enumerate(boards):
        left = board.pushes_left()
        live = [position for position, pushes in left.items() if pushes]
        brink = sorted({board.show(one) for some in live[:60] for one in board.successors(some) if left[one] is None})
        draw = random.Random(seed)
        graded += [(board.show(position), left[position]) for position in draw.sample(live, min(len(live), 8))]
        graded += [(position, None) for position in draw.sample(brink, min(len(brink), 3))]
        graded += [(board.show(board.start), None)] * (left[board.start] is None)
    return graded


@pytest.mark.parametrize("approach", sorted({*SOLVING, *REWORKING} - {*SHORT_CUTS}))
def test_every_config_agrees_with_breadth_first_search(approach):
    table, verdicts = Agent(task_of(STARTER)).table, Counter()
    in_order = is_a_star(approach.config)
    for position, fewest in graded_positions()[:: 1 if in_order else 4]:
        state = table.rules.parse(position)
        key, attempt = table.key(state), finished(table, [state], approach)
        proven, estimate = (attempt.solutions(), attempt.estimates().get(key, 0)) if attempt else ({}, UNREACHABLE)
        verdicts[fewest is None] += 1
        if fewest is None:
            assert (proven, estimate) == ({}, UNREACHABLE), position
            continue
        assert estimate <= fewest <= proven[key], position
        assert not in_order or estimate == proven[key], position
        table.clear()
        table.merge_column("proven", proven)
        assert table.rules.game.result(list(table.solution(state))[-1][1]) == "solved", position
    assert min(verdicts[True], verdicts[False]) > 20


def test_a_level_of_the_largest_size_is_solved_in_its_last_cells():
    floor = "#".ljust(MAX_SIDE - 1) + "#"
    corner = ["#" + row.rjust(MAX_SIDE - 2) + "#" for row in ("@$ .", "$ .")]
    agent, _ = trained(Level(1, "", ("#" * MAX_SIDE, *[floor] * (MAX_SIDE - 4), *corner, "#" * MAX_SIDE)))
    line = list(agent.table.solution(agent.rules.parse("start")))
    assert (len(line), agent.rules.game.result(line[-1][1])) == (4, "solved")


def test_every_stored_row_brackets_the_true_pushes():
    levels = [Level(seed + 1, "", tuple(generate(seed, 7, 3))) for seed in range(4)]
    levels += [random_level(seed) for seed in range(4, 30)]
    table, checked = trained(*levels)[0].table, 0
    for place, one in enumerate(levels):
        board = Board(one.rows)
        left = board.pushes_left()
        fewest = UNREACHABLE if left[board.start] is None else left[board.start]
        assert start_row(table, place)[["estimate", "proven"]].item() == (fewest, fewest)
        for position, pushes in left.items():
            row = table.row(table.key(table.rules.parse(board.show(position))))
            assert row["estimate"] <= (UNREACHABLE if pushes is None else pushes) <= row["proven"]
            checked += row["estimate"] > 0
    assert checked > 100


@pytest.mark.parametrize("approach", SHORT_CUTS)
@pytest.mark.parametrize(("pushes", "overstated"), [("RDURDURRR", 1), ("DRURRRR", 10)])
def test_short_cuts_take_detours_out_of_a_solution(approach, pushes, overstated):
    """Where solutions have crossed, a stored `proven` can be more than the pushes that following the table takes."""
    table = Agent(task_of(level("#########|#       #|#@$    .#|#       #|#       #|#       #|#########"))).table
    line = [table.rules.parse("start")]
    for push in pushes:
        moves = table.rules.moves(line[-1])
        line.append(table.rules.play(line[-1], next(moves[name] for name in moves if name[-1] == push))[0])
    table.merge_column("proven", {table.key(state): left * overstated for left, state in enumerate(reversed(line))})
    table.merge_column("proven", finished(table, line, approach).solutions())
    followed = [state for _, state in table.solution(line[0])]
    assert (len(followed), start_row(table)["proven"], table.rules.game.result(followed[-1])) == (5, 5, "solved")


def test_query_gives_the_next_push_from_every_position_along_a_solution():
    agent, position = trained(STARTER)[0], "start"
    for left in range(6, 0, -1):
        answer = agent.query(position)
        assert answer.value == -left == agent.query(position, depth=3).value
        best = next(action for action in answer.actions if action.action == answer.best)
        assert best.visits >= 1 and best.reward == -1
        position = best.after
    assert agent.query(position).result == "solved"


def test_a_proven_push_beats_one_that_only_looks_better():
    agent = Agent(task_of(level("#######|#     #|#@$  .#|#     #|#     #|#######")))
    state = agent.rules.parse("start")
    assert agent.act("start") == "R"
    agent.table.merge_column(
        "proven", {agent.table.key(agent.rules.play(state, agent.rules.moves(state)["urD"])[0]): 40}
    )
    assert agent.act("start") == agent.act("start", depth=2) == "urD"


def test_levels_are_known_by_their_boards():
    agent, stats = trained(STARTER, UNSOLVABLE, Level(7, "Again", STARTER.rows), level("#####|#@* #|#####"))
    assert stats.counts == {"solved": 3, "unsolvable": 1}
    other = Agent(task_of(UNSOLVABLE))
    other.table.load(agent.table.rows())
    assert other.query(STARTER.position).value == -6


def test_boxes_out_of_reach_are_decoration_if_they_are_on_goals():
    stats = trained(level("#######|#@$.#*#|#######"), level("########|#@$.#$.#|########"))[1]
    assert stats.counts == {"solved": 1, "unsolvable": 1}


def test_published_levels_with_decoration_are_solved(shared):
    chosen = [("microban", "155"), ("sasquatch1", "4")]
    levels = [read_levels(shared / f"data/sokoban/{name}.xsb", choose=number).levels[0] for name, number in chosen]
    assert trained(*levels, improve=False)[1].counts["solved"] == 2


def test_more_boxes_than_are_matched_are_still_solved():
    crowd = level("|".join(["#" * 132, "#@".ljust(131) + "#", "# " + "*" * 128 + "$#", "#" * 130 + ".#", "#" * 132]))
    assert start_row(trained(crowd)[0].table)["proven"] == 1


def test_a_hard_level_does_not_hold_up_the_others():
    learner = task_of(HOPELESS, *default_levels()[:20], search_megabytes=8).algorithm.learner([1], 1)
    stats = learner.train(25, math.inf, Progress())
    assert stats.counts["solved"] == 20 and not learner.settled


def test_a_search_that_fills_its_memory_ends_and_proves_nothing_false():
    table = Agent(task_of(HOPELESS)).table
    start = table.rules.parse("start")
    attempt = Attempt(table.rules.game.puzzle(start, 0), table, [start], SOLVING[0].config, 10**12, 1 << 18)
    assert 0 < attempt.advance(10**12, seeded(0)) < 20_000
    assert attempt.over and not attempt.solutions() and attempt.estimates()[table.key(start)] < 1000


def test_workers_share_the_levels_and_count_each_once():
    task = task_of(*default_levels()[:24], improve=False)
    learners, total = [task.algorithm.learner([seed], 1) for seed in range(3)], TrainStats()
    while not all(learner.settled for learner in learners):
        for place, learner in enumerate(learners):
            total += learner.train(4, math.inf, Progress(worker=place, workers=3))
        for changes in [take_changes(learner.table) for learner in learners]:
            for learner in learners:
                learner.table.apply(changes)
        if total.episodes == 12:
            assert total.counts["solved"] == 12
    assert total.counts["solved"] == 24


def test_a_new_learner_goes_on_from_the_stored_attempts():
    task = task_of(HOPELESS)
    first, second = task.algorithm.learner([1], 1), task.algorithm.learner([2], 1)
    first.train(4, math.inf, Progress())
    second.table.apply(first.table.cut().rows())
    before = start_row(second.table)["attempts"]
    second.train(8, math.inf, Progress())
    assert start_row(second.table)["attempts"] > before >= 3


def test_a_seed_and_an_episode_budget_fix_the_table():
    task = task_of(*default_levels()[-4:])
    learners = [task.algorithm.learner([5], 1) for _ in range(2)]
    for learner in learners:
        played = 0
        while played < 30:
            played += learner.train(30 - played, np.inf, Progress()).episodes
    assert learners[0].table.rows() == learners[1].table.rows() and len(learners[0].table) > 40


def test_a_bad_setting_is_refused():
    with pytest.raises(InputError, match="search_megabytes"):
        plan_task("sokoban", settings={"search_megabytes": "1"})
