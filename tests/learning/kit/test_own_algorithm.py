"""A user's file: what it gets, and how its mistakes are reported."""

import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import qarena
from qarena.core.errors import InputError
from qarena.learning import kit
from qarena.learning.settings import plan_task
from qarena.learning.task import Task, TaskSpec
from qarena.runs.table_reader import open_table
from tests.learning.helpers import make_task, play
from tests.learning.kit.helpers import CLIFF, OPTIMIST, ROOT, written

LEARN = "self.q.learn(step.row, self.learning_rate, td_target - self.q[step.row])"
BONUS = "bonus: float = 0.1"
QUIET = {"evaluation_games": 0, "tournament_share": 0}


def choosing(body):
    return "    def update", f"    def choose(self, rows, values):\n        {body}\n\n    def update"


def remembering(memory, line):
    kept = f"import qarena.learning.kit as kit\n\n\nclass Keeper(TabularAlgorithm):\n    kept = kit.{memory}\n"
    body = f"    q = Blend()\n    {BONUS}\n\n    def update(self, step):\n        {line}\n"
    return LEARN, f"{LEARN}\n\n\n{kept}{body}"


@pytest.mark.parametrize(
    ("edit", "line", "advice"),
    [
        (("import math", "import maths"), "import maths", "No module named"),
        (("step):", "step)"), "def update", "SyntaxError"),
        (("q = Blend()", "q = Blend"), "q = Blend", "with brackets"),
        (("q = Blend()", "q: Blend"), "q: Blend", "with brackets"),
        (("q = Blend()", "q = Blend(math.inf)"), "q = Blend", "finite"),
        (("q = Blend()", "visits = Blend()"), "visits = Blend", "has a use for the name visits"),
        (("q = Blend()", ""), "class CountBonus", "declare one"),
        ((BONUS, "bonus: float"), "bonus: float", "with a default"),
        ((BONUS, "bonus = [0.1]"), "bonus = ", "a bool, an int or a float"),
        ((BONUS, "keep = 0.1"), "keep = 0.1", "has a use for the name keep"),
        ((BONUS, f"{BONUS}\n    plays_by = 'qq'"), "plays_by", "did you mean 'q'"),
        (("def update", "def learn"), "class CountBonus", "needs the method update"),
        (("update(self, step)", "update(self, step, alpha)"), "def update", r"update\(self, step\)"),
        (("step.next_rows", "step.nextrows"), "td_target =", "did you mean 'next_rows'"),
        (("step.discount", "self.discount"), "td_target =", "use step.discount"),
        (("self.q.max(step.next_rows)", "max(self.q[step.next_rows])"), "td_target =", "one row"),
        (("self.q.max(step.next_rows)", "self.q[step.t]"), "td_target =", "one row"),
        (("self.q.max(step.next_rows)", "self.q[step.next_rows[0]]"), "td_target =", "out of bounds"),
        (("self.q.max(step.next_rows)", "step.at(step.t - 1).reward"), "td_target =", "from 0 to step.t"),
        ((LEARN, "self.q[step.row] += 0.1"), "+= 0.1", r"call learn\(row"),
        ((LEARN, "self.q.learn(step.row, td_target - 5, 0.1)"), "self.q.learn", "must be from 0 to 1"),
        ((LEARN, "self.bonus *= 0.9"), "self.bonus *=", "cannot assign to self"),
        ((LEARN, "self.count = 1"), "self.count", "cannot assign to self"),
        (("self.visits[step.row]", "self.visits[step.next_row]"), "reward =", "division by zero"),
        ((LEARN, "self.q.add(step.row, step.next_row)"), "self.q.add", "A row would be rounded"),
        ((LEARN, "self.q.learn(step.row, 1.0, float(step.row) - 0.5)"), "self.q.learn", "A row would be rounded"),
        (remembering("Array(1)", "self.kept[0] = step.row"), "kept = ", r"write Array\(size, int\)"),
        (remembering("Array(2)", "self.kept[step.t] = 1"), "self.kept[", "out of bounds"),
        (remembering("Array('bonus')", "pass"), "kept = ", "the name of a setting"),
        (remembering("Array(2, str)", "pass"), "kept = ", "float, int or bool"),
        (remembering("Model", "pass"), "kept = ", r"like kept = Model\(\)"),
        (remembering("Model(0)", "pass"), "kept = ", "from 1 on"),
        (remembering("Model(10**15)", "pass"), "kept = ", "does not fit"),
        (remembering("Model()", "self.kept.sample()"), "self.kept.sample", "the model is empty"),
        (remembering("ReplayBuffer()", "self.kept.sample()"), "self.kept.sample", r"add\(step\) first"),
        (remembering("ReplayBuffer()", "full = len(self.kept) > 32"), "full =", r"its size\(\)"),
        (remembering("PriorityQueue()", "while self.kept: self.kept.pop()"), "while", r"its size\(\)"),
        (remembering("PriorityQueue()", "self.kept.pop()"), "self.kept.pop", "the queue is empty"),
        (choosing("return rows[0]"), "def choose", "a place in rows"),
        (choosing("values[0] = 1"), "def choose", "a place in rows"),
        (("math.sqrt(self.visits[step.row])", "math.fsum([1.0])"), "reward =", "Numba cannot compile"),
    ],
)
def test_a_mistake_is_reported_with_its_line(tmp_path, edit, line, advice):
    with pytest.raises(InputError, match=advice) as caught:
        plan_task("tictactoe", settings={"algorithm": written(tmp_path, OPTIMIST, edit)})
    place = re.search(r"mine\.py, line (\d+): .*\n    (.*)$", str(caught.value))
    assert line in place[2]
    assert (tmp_path / "mine.py").read_text().splitlines()[int(place[1]) - 1].strip() == place[2]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"algorithm": "sarsaa"}, "did you mean 'sarsa'"),
        ({"algorithm": "{file}"}, r"name the algorithm's class too, like .*mine.py:CountBonus"),
        ({"algorithm": "{file}:Other"}, "its algorithms are CountBonus"),
        ({"algorithm": "{file}:Blend"}, "is not an algorithm"),
        ({"algorithm": "{file}.py:CountBonus"}, "mine.py.py"),
        ({"algorithm": "no_such_module:Class"}, "No module named"),
        ({"algorithm": "{file}:CountBonus", "bonnus": "1"}, "did you mean 'bonus'"),
        ({"algorithm": "{file}:CountBonus", "bonus": "much"}, "bonus = 'much'"),
        ({"algorithm": "{file}:CountBonus", "columns": "q"}, "unknown tictactoe setting"),
        ({"algorithm": "n_step_sarsa", "n": "0"}, "n = '0': it should be greater than or equal to 1"),
    ],
)
def test_a_wrong_name_or_value_is_answered(tmp_path, settings, message):
    file = written(tmp_path, OPTIMIST).rpartition(":")[0]
    with pytest.raises(InputError, match=message):
        plan_task("tictactoe", settings={name: value.format(file=file) for name, value in settings.items()})


def test_a_class_may_change_the_default_of_a_shared_setting():
    assert plan_task("tictactoe", settings={"algorithm": "ucb"}).recipe.epsilon == 0
    assert plan_task("tictactoe", settings={"algorithm": "ucb", "epsilon": "0.3"}).recipe.epsilon == 0.3


@pytest.mark.slow
def test_a_value_that_diverges_in_mid_run_is_reported_with_its_line_and_never_stored(tmp_path):
    edit = "step.discount * self.q.max(step.next_rows)", "3 * self.q.sum(step.rows)"
    learner = make_task(CLIFF, algorithm=written(tmp_path, OPTIMIST, edit)).algorithm.learner([0], 1)
    with pytest.raises(InputError, match=r"line \d+: a column takes only finite numbers.*\n    self.q.learn"):
        play(learner, 1000)
    assert np.isfinite(learner.table.rows().columns["q"]).all()


def test_a_run_resumes_with_its_file_and_is_read_without_it(tmp_path):
    reference, place = written(tmp_path, OPTIMIST), {"in_process": True, "runs": tmp_path / "runs"}
    settings = {"algorithm": reference, "bonus": 0.05, **QUIET}
    qarena.train("tictactoe", episodes=5000, workers=2, seed=1, name="mine", set=settings, **place)
    run = qarena.resume("mine", episodes=5000, **place)
    answer = run.agent().query("XX.OO....")
    assert sum(move.visits for move in run.agent().query("start").actions) == 10_000

    written(tmp_path, OPTIMIST, ("q = Blend()", "q = Blend(1.0)"))
    with pytest.raises(InputError, match=r"the run's table has q = Blend\(0\)"):
        qarena.resume("mine", episodes=100, **place)

    (tmp_path / "mine.py").write_text("raise SystemExit('a reader has run the file')")
    run = qarena.open_run("mine", runs=tmp_path / "runs")
    with open_table("mine", "tictactoe", runs=tmp_path / "runs") as reader:
        reader.export(tmp_path / "bot.qarena")
    bot = qarena.load_agent(tmp_path / "bot.qarena")
    assert bot.query("XX.OO....") == run.agent().query("XX.OO....") == answer
    assert bot.task.spec.recipe.algorithm == "mine.py:CountBonus"


def test_dividing_by_the_visits_of_a_row_that_a_full_table_refused_is_no_error(tmp_path):
    learner = make_task("tictactoe", algorithm=written(tmp_path, OPTIMIST), max_rows=5).algorithm.learner([0], 1)
    assert play(learner, 20).counts["refused"] > 0
    assert np.isfinite(learner.table.rows().columns["q"]).all()


def test_a_node_without_the_file_learns_from_its_text(tmp_path):
    spec = plan_task("tictactoe", settings={"algorithm": written(tmp_path, OPTIMIST)})
    source, stored = Task(spec).algorithm.load_code(), spec.model_dump_json()
    (tmp_path / "mine.py").unlink()
    algorithm = Task(TaskSpec.model_validate_json(stored)).algorithm
    with pytest.raises(InputError, match=r"mine\.py"):
        algorithm.load_code()
    algorithm.load_code(source)
    assert play(algorithm.learner([0], 1), 10).counts["new_rows"] > 10


@pytest.mark.slow
def test_another_process_with_other_settings_takes_the_kernel_from_the_cache(tmp_path):
    reference = written(tmp_path, OPTIMIST)
    program = f"""
import sys
from qarena.learning.kit.kernel import train
from tests.learning.helpers import make_task
make_task("tictactoe", algorithm={reference!r}, bonus=sys.argv[1]).algorithm.learner([0], 1)
print(len(train.stats.cache_hits), len(train.stats.cache_misses))
"""
    printed = [subprocess.check_output([sys.executable, "-c", program, bonus], cwd=ROOT) for bonus in ("0.1", "0.7")]
    assert printed[1].split() == [b"1", b"0"]


def test_a_stored_export_opens_without_its_algorithm():
    """It plays by the mean of a `Blend` and a `Mean`, which are 0.2 and 0.5 in rows that were never written."""
    agent = qarena.load_agent(Path(__file__).with_name("samples") / "kit-1.qarena")
    assert agent.rate(agent.rules.parse("start"))[1][:2] == pytest.approx([0.03, 0.012], abs=1e-6)
    assert [move.visits for move in agent.query("start").actions[:2]] == [1, 2]
    assert agent.rate(agent.rules.parse("X........"))[1] == pytest.approx([0.35] * 8)


@pytest.mark.parametrize(
    "damage", [{"plays_by": ["other"]}, {"columns": [["key", "blend", 0]], "plays_by": ["key"]}, {"n": "code"}]
)
def test_a_stored_recipe_that_is_damaged_is_refused(damage):
    stored = json.loads(plan_task("tictactoe", settings={"algorithm": "sarsa"}).model_dump_json())
    with pytest.raises(ValueError, match="recipe"):
        TaskSpec.model_validate(stored | {"recipe": stored["recipe"] | damage})


def test_the_manual_describes_every_public_name():
    manual = (ROOT / "docs/guides/your-own-algorithm.md").read_text()
    names = [*kit.__all__, *(f"step.{field}" for field in kit.Step._fields if field != "trajectory")]
    assert [name for name in names if f"`{name}" not in manual and f"`@{name}" not in manual] == []
