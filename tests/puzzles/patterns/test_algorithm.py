import math
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from qarena.core.errors import InputError
from qarena.export.export_formats import export_table
from qarena.export.exports import load_agent
from qarena.learning.algorithm import Progress
from qarena.learning.settings import plan_task
from qarena.learning.task import Task
from qarena.play.agent import Agent
from qarena.puzzles.sokoban.catalog import STARTER, default_levels
from qarena.puzzles.sokoban.generator import generate
from qarena.runs.jobs import plan_job
from qarena.store.merging import merge_round
from qarena.store.rows import concatenate
from tests.learning.helpers import make_task, play, take_changes, trained_agent
from tests.puzzles.sokoban.reference import level

SMALL = {"row_bits": 18, "curriculum_episodes": 50}


@cache
def trained():
    return trained_agent(make_task("sokoban", "generated", **SMALL), 150)


def solved(agent):
    """How many of 40 levels from another generator, of up to 11 by 11 cells, the best pushes solve."""
    count = 0
    for one in default_levels()[1:]:
        state = agent.rules.parse(one.position)
        for _ in range(50):
            actions, scores = agent.rate(state)
            if actions:
                state = agent.rules.play(state, actions[np.argmax(scores)])[0]
        count += agent.rules.game.result(state) == "solved"
    return count


@pytest.mark.slow
def test_what_is_learned_on_generated_rooms_solves_other_levels():
    assert solved(Agent(trained().task)) < 15 and solved(trained()) > 30


def test_the_merged_changes_of_many_workers_play_well():
    task = make_task("sokoban", "generated", **SMALL)
    learners, agent = [task.algorithm.learner([seed], 1) for seed in range(8)], Agent(task)
    for number in range(4):
        for learner in learners:
            learner.train(6, math.inf, Progress(48 * number, workers=8, replicas=8))
        merged = concatenate(list(merge_round(task.schema, [iter([take_changes(one.table)]) for one in learners])))
        for table in (agent.table, *(learner.table for learner in learners)):
            table.apply(merged)
    assert solved(agent) > 30


def test_a_seed_and_an_episode_budget_fix_the_table():
    task = make_task("sokoban", "patterns", **SMALL)
    first, second, other = (trained_agent(task, 12, seed).value_table.rows() for seed in (1, 1, 2))
    assert first == second != other


def test_a_level_with_nothing_to_learn_from_is_passed_over():
    levels = [level("#####|#@* #|#####"), level("#######|#@ #$.#|#######")]
    task = Task(plan_task("sokoban", preset="patterns", settings=SMALL | {"level_share": 1}, starts=levels))
    assert play(task.algorithm.learner([0], 2), 6).moves > 6


def test_an_answer_is_an_estimate_unless_the_rules_decide_it():
    agent = trained()
    answer = agent.query("|".join(generate(99, 12, 5)))
    assert (answer.basis, answer.dead) == ("estimate", False) and -100 < answer.value < -1
    answer = agent.query("######|#    #|#@$. #|#    #|######")
    assert (answer.best, answer.value, answer.basis) == ("R", -1, "proved")
    assert agent.query("######|#  $ #|#@   #|#  . #|######").dead


def test_the_rows_of_a_position_are_enough_to_answer_for_it():
    agent, rows = Agent(trained().task), trained().value_table.rows()
    agent.table.load(rows[np.isin(rows.keys, agent.keys_for(["40"]))])
    assert agent.query("40") == trained().query("40") != Agent(agent.task).query("40")


def test_an_export_answers_alike_and_formats_by_position_are_refused(tmp_path):
    def export(name):
        return export_table(tmp_path / name, Agent(trained().task), [trained().value_table.rows()], 32, 1000)

    assert export("bot.qarena") == export("rows.npz")
    assert load_agent(tmp_path / "bot.qarena").query(STARTER.position) == trained().query(STARTER.position)
    for name in ("bot.json", "bot.csv", "bot.onnx"):
        with pytest.raises(InputError, match="hashed features"):
            export(name)


@pytest.mark.parametrize(
    ("settings", "preset"),
    [
        ({}, "generated"),
        ({"caution": "1"}, "generated"),
        ({"levels": [STARTER]}, "default"),
        ({"algorithm": "paths"}, "default"),
        ({"preset": "patterns", "levels": [STARTER]}, "patterns"),
    ],
)
def test_a_job_without_levels_learns_patterns_unless_it_asks_for_paths(settings, preset):
    assert plan_job(["sokoban"], settings).specs["sokoban"].preset == preset


def test_a_game_that_is_no_puzzle_is_refused():
    with pytest.raises(InputError, match="is for puzzles"):
        plan_task("tictactoe", settings={"algorithm": "patterns"})


def test_a_stored_table_still_means_what_it_did():
    """Its rows are hashes of features, so any change to the features shows here."""
    answer = load_agent(Path(__file__).parent / "samples/patterns-1.qarena").query("40")
    live = {move.action: move.q for move in answer.actions if move.q > -1000}
    assert live == pytest.approx({"uuuuL": -13.312, "L": -12.0}, abs=0.002)
