"""`qarena calibrate`, and play at the levels that it finds."""

import json
import math
import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import qarena
from qarena.cli.main import qarena as command
from qarena.core.random import seeded
from qarena.learning.settings import plan_task
from qarena.learning.task import Task
from qarena.play.calibration import calibrate_agent
from qarena.play.choice import MoveChooser, PlayOptions
from qarena.play.levels import LEVEL_NAMES, Calibration, Difficulty
from qarena.play.playouts import choose
from qarena.runs.table_reader import open_table
from qarena.search.policy import LEVEL, policy, softmax_draw
from tests.games.turn_games import TRIO
from tests.play.conftest import trained
from tests.stored_runs import StoredRun

SAMPLE = Path(__file__).parent / "samples" / "levels-1.json"


@pytest.fixture(scope="module")
def calibrated(tmp_path_factory):
    runs = tmp_path_factory.mktemp("runs")
    StoredRun(runs).train(1).checkpoint().train(50_000).checkpoint()
    return runs, qarena.calibrate("demo", runs=runs, games=1000)


@pytest.fixture
def runs(calibrated, tmp_path):
    return shutil.copytree(calibrated[0], tmp_path / "runs")


def run_command(runs, *arguments, **more):
    return CliRunner().invoke(command, [*map(str, arguments), "--runs", str(runs)], catch_exceptions=False, **more)


def test_the_levels_are_evenly_spaced_in_a_fresh_tournament(calibrated):
    runs, calibration = calibrated
    players = [f"demo:level={name}" for name in LEVEL_NAMES]
    result = qarena.tournament("tictactoe", players, games=1000, seed=7, runs=runs, in_process=True)
    gaps = [-result.pairs[at].gap.value for at in (0, 2)]
    assert 150 < min(gaps) <= max(gaps) < 1.35 * min(gaps)
    assert gaps == pytest.approx([gap.value for gap in calibration.gaps], abs=50)
    assert calibration.levels["hard"].temperature == 0
    assert ["plays nearly at random" in warning for warning in calibration.warnings] == [True]


def test_a_gap_that_the_game_does_not_allow_is_reported(runs):
    done = run_command(runs, "calibrate", "demo", "tictactoe", "--gap=400", "--games=100", "--json")
    assert "Elo apart, not 400, and can be no further" in done.stderr
    assert json.loads(done.stdout) == json.loads((runs / "demo" / "levels.json").read_text())["tictactoe"]


@pytest.mark.slow
def test_one_seed_gives_one_calibration_and_three_players_get_levels_too():
    agent, told = trained(Task(plan_task(TRIO)), 20_000), []
    first, again, other = (calibrate_agent(agent, 240, 100, seed, lambda *at: told.append(at)) for seed in (1, 1, 2))
    assert first == again != other
    assert first.levels["easy"].temperature > first.levels["medium"].temperature > 0
    assert (told[0], told[-1]) == ((0, 36), (36, 36))


def test_every_level_takes_a_win_in_one_and_easy_repeats_with_its_seed(runs):
    agent = qarena.open_run("demo", runs=runs).agent()
    assert {agent.act("XX.OO....", level=name, seed=seed) for name in LEVEL_NAMES for seed in range(50)} == {"2"}
    moves = [[agent.act("X........", level="easy", seed=seed) for seed in range(50)] for _ in range(2)]
    assert moves[0] == moves[1]
    assert len(set(moves[0])) > 3
    assert {agent.act("X........", level="hard", seed=seed) for seed in range(20)} == {"4"}


def test_a_level_wins_at_once_in_any_turn_order_however_hot():
    agent = trained(Task(plan_task(TRIO)), 1)
    agent.calibration = Calibration(game="", levels=dict.fromkeys(LEVEL_NAMES, Difficulty(temperature=1e9, rating=0)))
    in_kernels = policy(agent.rules, LEVEL, agent.value_table.q_function(), 1e9)
    for chooser in (in_kernels, MoveChooser(agent.rules, agent.analyse, PlayOptions(level="easy"), agent.calibration)):
        assert {choose(agent.rules, chooser, (3, 1), seeded(seed)) for seed in range(30)} == {3}
        assert {choose(agent.rules, chooser, (9, 1), seeded(seed)) for seed in range(30)} == {1, 2, 3}


def test_moves_are_drawn_in_proportion_to_their_exponentials():
    scores, random = np.array([-1e9, 0.5, 1.0, 0.0, 99.0]), seeded(1)
    drawn = Counter(softmax_draw(scores, 4, 0.5, random) for _ in range(10_000))
    weights = [0, math.e, math.e**2, 1]
    assert [drawn[at] / 10_000 for at in range(4)] == pytest.approx([w / sum(weights) for w in weights], abs=0.015)


def test_exports_hold_the_levels_and_can_be_calibrated_themselves(runs, calibrated, tmp_path):
    bot = tmp_path / "bot.qarena"
    with open_table("demo", runs=runs) as reader:
        reader.export(bot)
    before = qarena.load_agent(bot)
    assert before.calibration.levels == calibrated[1].levels
    narrower = qarena.calibrate(bot, gap=100, games=600)
    after = qarena.load_agent(bot)
    assert after.calibration == narrower
    assert not narrower.warnings
    assert narrower.levels["easy"].temperature < before.calibration.levels["easy"].temperature
    assert after.query("start") == before.query("start")


def test_eval_and_play_take_a_level(runs):
    def score(*arguments):
        printed = run_command(runs, "eval", *arguments, "--games=200", "--against=perfect", "--json").stdout
        return json.loads(printed)["against"]["perfect"]["score"]

    easy = score("demo", "tictactoe", "--level=easy")
    assert easy == score("demo:level=easy", "tictactoe") < score("demo:level=medium", "tictactoe")
    assert score("demo:level=hard", "tictactoe") == 0.5
    games = [run_command(runs, "play", "ttt", "demo:level=easy", "random", f"--seed={seed}").stdout for seed in "112"]
    assert games[0] == games[1] != games[2]


def test_levels_of_another_checkpoint_come_with_a_warning(runs, caplog):
    run = qarena.open_run("demo", runs=runs)
    run.agent(checkpoint=2).act("start", level="easy")
    assert not caplog.text
    run.agent(checkpoint=1).act("start", level="easy")
    assert "measured at checkpoint 2, not at 1" in caplog.text


@pytest.mark.parametrize(
    ("text", "words"),
    [("{", "not JSON"), ('{"tictactoe": {"levels": {}}}', "are damaged"), ('{"tictactoe": {"version": 9}}', "upgrade")],
)
def test_levels_that_cannot_be_read_leave_the_table_usable_and_can_be_found_again(runs, caplog, text, words):
    (runs / "demo" / "levels.json").write_text(text)
    run = qarena.open_run("demo", runs=runs)
    with pytest.raises(qarena.InputError, match="run `qarena calibrate RUN GAME` first"):
        run.agent().act("start", level="easy")
    assert words in caplog.text
    assert qarena.calibrate(run.folder, games=20) == run.agent().calibration


def test_the_stored_sample_opens(runs):
    shutil.copy(SAMPLE, runs / "demo" / "levels.json")
    levels = qarena.open_run("demo", runs=runs).agent().calibration.levels
    assert [level.temperature for level in levels.values()] == [7.54, 0.518, 0]


@pytest.mark.parametrize(
    ("flags", "words"),
    [({"games": 5}, "from 20 to"), ({"gap": 0}, "above 0"), ({"gap": math.nan}, "above 0"), ({"seed": -1}, "a seed")],
)
def test_bad_input_leaves_the_levels_as_they_were(runs, flags, words):
    before = (runs / "demo" / "levels.json").read_text()
    with pytest.raises(qarena.InputError, match=words):
        qarena.calibrate("demo", runs=runs, **flags)
    assert (runs / "demo" / "levels.json").read_text() == before
