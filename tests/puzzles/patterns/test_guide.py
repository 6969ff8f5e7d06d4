import json

import pytest

import qarena
from qarena.core.errors import InputError
from qarena.core.random import seeded
from qarena.export.export_formats import export_table
from qarena.learning.settings import plan_task
from qarena.play.agent import Agent
from qarena.puzzles.patterns.guide import PolicyGuide
from qarena.puzzles.sokoban.catalog import STARTER, default_levels
from qarena.puzzles.sokoban.level import Level
from qarena.puzzles.solver.guided import GuidedAttempt
from tests.puzzles.patterns.test_algorithm import trained
from tests.puzzles.shortest_paths.test_algorithm import HOPELESS, UNSOLVABLE, task_of


def exported(agent, path):
    export_table(path, Agent(agent.task), [agent.value_table.rows()], 32, 0)
    return path


def attempt(agent, level, effort=10**7, most_bytes=1 << 24):
    guide = PolicyGuide(agent.rules, agent.value_table.table)
    search = GuidedAttempt(agent.rules, guide, agent.rules.parse(level.position), effort, most_bytes)
    while not search.over:
        search.advance(1000, seeded(0))
    return search


@pytest.mark.slow
def test_a_trained_guide_wastes_fewer_positions_than_an_empty_one():
    game = trained().rules.game
    starts = [game.exercise(None, 1.0, seeded(99, room)).start(seeded(room)) for room in range(150)]
    levels = [Level(1, "", tuple(game.show(start).split("|"))) for start in starts]
    guided, blind = ([attempt(one, level) for level in levels] for one in (trained(), Agent(trained().task)))
    assert all(search.solutions() for search in guided)
    wasted = [sum(search.expanded - len(search.solutions()) for search in some) for some in (guided, blind)]
    assert 1.5 * wasted[0] < wasted[1]


@pytest.mark.parametrize("limit", [{"effort": 20_000}, {"most_bytes": 200_000}])
def test_a_guided_search_ends_at_its_limits(limit):
    search = attempt(trained(), HOPELESS, **limit)
    assert search.expanded < 200 and not search.solutions()


def test_solve_takes_a_guide_and_still_proves_a_level_unsolvable(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    guide, solutions = exported(trained(), "bot.qarena"), []
    keep = GuidedAttempt.solutions
    monkeypatch.setattr(GuidedAttempt, "solutions", lambda self: solutions.append(keep(self)) or solutions[-1])
    levels = [*default_levels()[:3], Level(4, "", UNSOLVABLE.rows)]
    answers = qarena.solve(levels, guide=guide, in_process=True, runs=tmp_path, workers=1)
    assert [answer.reason for answer in answers] == [None, None, None, "unsolvable"]
    assert sum(map(bool, solutions)) == 3


def test_an_export_does_not_reveal_the_folder_of_its_guide(tmp_path):
    spec = plan_task("sokoban", settings={"guide": str(exported(trained(), tmp_path / "bot.qarena"))})
    assert json.loads(spec.without_folders().model_dump_json())["recipe"]["guide"] == "bot.qarena"


def test_a_guide_that_is_missing_or_no_policy_is_refused(tmp_path):
    paths = exported(Agent(task_of(STARTER)), tmp_path / "paths.qarena")
    for path, cause in ((tmp_path / "none.qarena", "there is no file"), (paths, "not a table of patterns")):
        with pytest.raises(InputError, match=cause):
            plan_task("sokoban", settings={"guide": str(path)})
