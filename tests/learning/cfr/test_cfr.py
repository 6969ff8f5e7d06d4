"""Kuhn poker's equilibria are known: its value is -1/18, and the second player has only one."""

import json
import math
from collections import Counter
from functools import cache

import pytest

from benchmarks.nodes import Nodes
from qarena.core.errors import InputError
from qarena.core.random import seeded
from qarena.export.export_formats import export_table
from qarena.export.exports import load_agent
from qarena.export.table_columns import table_columns
from qarena.games.kit import game
from qarena.learning.algorithm import Progress
from qarena.play.agent import Agent
from qarena.play.calibration import calibrate_agent
from qarena.play.choice import PlayOptions
from qarena.play.evaluation import evaluate_fully
from qarena.play.exploitability import exploitability_of
from qarena.play.players import as_learned
from qarena.play.playouts import choose
from qarena.store.merging import merge_round
from qarena.store.redis.client import in_memory
from tests.games.card_games import Kuhn
from tests.learning import helpers
from tests.learning.helpers import play, trained_agent

KUHN, COMPILED = "tests.games.card_games:Kuhn", "tests.games.card_games:CompiledKuhn"
SECOND_PLAYERS_BETS = {"Jp": 1 / 3, "Qp": 0, "Kp": 1, "Jb": 0, "Qb": 1 / 3, "Kb": 1}


@game(compiled=False)
class Shuffled(Kuhn):
    """Its deals cannot be listed."""

    def start(self, random):
        first = random.bits() % 3
        return first, (first + 1 + random.bits() % 2) % 3, ""


def make_task(name, **settings):
    return helpers.make_task(name, **{"algorithm": "cfr"} | settings)


@cache
def solved():
    return trained_agent(make_task(KUHN), 20_000)


def exported(agent, path):
    export_table(path, Agent(agent.task), [agent.value_table.rows()], 32, None)
    return path


@pytest.mark.parametrize(
    ("name", "settings", "episodes", "bound"),
    [(KUHN, {}, 2000, 2e-4), (COMPILED, {}, 2000, 2e-4), (COMPILED, {"sampling": True}, 300_000, 4e-3)],
)
def test_it_finds_the_value_of_kuhn_poker(name, settings, episodes, bound):
    found = exploitability_of(trained_agent(make_task(name, **settings), episodes))
    assert found.value < bound
    assert found.returns == pytest.approx([-1 / 18, 1 / 18], abs=bound)


def test_the_size_of_a_game_chooses_the_default():
    recipes = [helpers.make_task(name).spec.recipe for name in (KUHN, f"{__name__}:Shuffled")]
    assert [(recipe.algorithm, recipe.sampling) for recipe in recipes] == [("cfr", False), ("cfr", True)]


@pytest.mark.parametrize(
    ("name", "settings", "words"),
    [
        ("tictactoe", {"algorithm": "cfr"}, "has no `view`"),
        ("openspiel:hearts", {"algorithm": "cfr"}, "too many views"),
        (f"{__name__}:Shuffled", {"sampling": False}, "sampling=true"),
    ],
)
def test_what_it_cannot_learn_is_refused(name, settings, words):
    with pytest.raises(InputError, match=words):
        make_task(name, **settings)


def test_an_answer_gives_the_probabilities_and_values_of_the_view():
    answer, twin = solved().query("JQb"), solved().query("KQb")
    assert (answer.actions, answer.value, answer.known) == (twin.actions, twin.value, True)
    assert {move.action: move.probability for move in answer.actions} == pytest.approx(solved().policy("JQb"))
    assert [move.probability for move in answer.actions] == pytest.approx([2 / 3, 1 / 3], abs=1e-3)
    assert [move.q for move in answer.actions] == pytest.approx([-1, -1], abs=1e-2)  # A queen is indifferent.
    assert [move.q for move in solved().query("JKb").actions] == [-1, 2]
    assert solved().query("JKb").value == pytest.approx(2)


def test_act_draws_by_the_probabilities_with_or_without_a_seed():
    for seeds in (range(600), [None] * 600):
        assert 130 < Counter(solved().act("JQb", seed=seed) for seed in seeds)["b"] < 270


def test_an_empty_table_says_that_it_knows_nothing():
    answer = Agent(make_task(KUHN)).query("JQ")
    assert (answer.known, answer.value) == (False, None)
    assert [(move.q, move.probability) for move in answer.actions] == [(None, 0.5)] * 2


def test_search_is_refused():
    with pytest.raises(InputError, match="search"):
        solved().query("JQ", depth=2)


def test_an_evaluation_is_exact_and_its_games_follow_the_mixed_strategy():
    agent = solved()
    details = evaluate_fully(agent.rules, as_learned("", agent), 20, 0, [as_learned("twin", agent)]).details
    assert details["exploitability"] < 1e-4
    assert details["value"] == pytest.approx(-1 / 18, abs=1e-4)
    state, chooser, random = agent.rules.parse("QJp"), as_learned("", agent).chooser, seeded(0)
    assert 70 < min(Counter(choose(agent.rules, chooser, state, random) for _ in range(300)).values()) < 130


def test_levels_give_up_a_third_and_two_thirds_of_what_random_play_does():
    levels = calibrate_agent(solved(), games=20).levels
    assert levels["easy"].temperature > levels["medium"].temperature > levels["hard"].temperature == 0
    assert levels["easy"].mean_score == pytest.approx(2 * levels["medium"].mean_score, rel=0.05)
    soundness = [exploitability_of(solved(), PlayOptions(temperature=one.temperature)).value for one in levels.values()]
    assert soundness == sorted(soundness, reverse=True)


def test_exports_play_by_view(tmp_path):
    agent = solved()
    first, second = json.loads(exported(agent, tmp_path / "bot.json").read_text())["views"]
    assert sorted(first) == ["J", "Jpb", "K", "Kpb", "Q", "Qpb"]
    bets = {view: moves["b"]["probability"] for view, moves in second.items()}
    assert bets == pytest.approx(SECOND_PLAYERS_BETS, abs=1e-3)
    assert load_agent(exported(agent, tmp_path / "bot.qarena"), KUHN).query("KJp") == agent.query("KJp")
    assert set(table_columns(agent, [agent.value_table.rows()], 100)["position"]) == {*first, *second}


def test_a_sampled_table_is_listed_without_a_tree(tmp_path):
    agent = trained_agent(make_task(f"{__name__}:Shuffled"), 200)
    assert list(map(len, json.loads(exported(agent, tmp_path / "bot.json").read_text())["views"])) == [6, 6]


def test_sampling_keeps_to_its_cap():
    learner = make_task(COMPILED, sampling=True, max_rows=10).algorithm.learner([0], 1)
    assert play(learner, 100).counts["refused"] > 0
    assert len(learner.table) == 10


def test_full_passes_go_on_from_a_stored_table():
    task = make_task(KUHN)
    learner, agent = task.algorithm.learner([0], 1), Agent(task)
    learner.table.load(trained_agent(task, 300).value_table.rows())
    learner.train(200, math.inf, Progress())
    agent.table.load(learner.table.rows())
    assert agent.policy("JQb") == pytest.approx(trained_agent(task, 500).policy("JQb"))


def test_sampling_from_another_runs_table_gives_new_episodes_their_full_weight():
    task = make_task(COMPILED, sampling=True)
    learner = task.algorithm.learner([1], 1)
    learner.table.load(trained_agent(task, 5000).value_table.rows())
    learner.train(100, math.inf, Progress())
    changes = learner.table.cut().rows().columns
    assert changes["reach"].sum() / changes["visits"].sum() == pytest.approx(5050, rel=0.05)


def after_rounds(task, count, moves, seed=0):
    nodes = Nodes(in_memory(), task, count, seed)
    for left in reversed(range(30)):
        nodes.play_round(moves, (lambda full: moves / 4) if left else None)
    return exploitability_of(nodes.agent()).value


def test_sampling_nodes_are_better_than_one():
    task = make_task(COMPILED, sampling=True)
    alone, together = (sum(after_rounds(task, count, 300, seed) for seed in range(3)) for count in (1, 8))
    assert together < 0.75 * alone


def test_a_slow_worker_hardly_dilutes_full_passes():
    task, changes = make_task(KUHN), []
    for passes in (1000, 100):
        play(learner := task.algorithm.learner([0], 1), passes)
        changes.append(iter([learner.table.cut().rows()]))
    agent = Agent(task)
    for merged in merge_round(task.schema, changes):
        agent.table.apply(merged)
    assert exploitability_of(agent).value < 1.05 * exploitability_of(trained_agent(task, 1000)).value
