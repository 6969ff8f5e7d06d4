import pytest

from qarena.core.errors import InputError
from qarena.runs.jobs import parse_settings, plan_job

JOB = """
name = "both"
time = "2m"
epsilon = 0.3
checkpoint-every = 30

[games.tic-tac-toe]
preset = "classic"
workers = 3
epsilon = 0.2

[games.2048]
preset = "classic"
episodes = "2k"
rewards = { lose = -5 }
"""


def job_file(tmp_path, text, encoding="utf-8"):
    path = tmp_path / "job.toml"
    path.write_text(text, encoding, newline="\r\n")
    return [path]


def test_no_games_means_all_four_for_a_minute():
    job = plan_job([], {}).job
    assert {name: task.time for name, task in job.tasks.items()} == dict.fromkeys(
        ["tictactoe", "connect4", "2048", "sokoban"], 60
    )


def test_an_episode_budget_alone_has_no_time_limit():
    task = plan_job(["TicTacToe"], {"episodes": "300k"}).job.tasks["tictactoe"]
    assert (task.time, task.episodes) == (None, 300_000)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_sets_the_run_and_each_game(tmp_path, encoding):
    planned = plan_job(job_file(tmp_path, JOB, encoding), {})
    assert (planned.name, planned.job.settings.checkpoint_every) == ("both", 30)
    assert [(task.time, task.episodes, task.workers) for task in planned.job.tasks.values()] == [
        (120, None, 3),
        (120, 2000, None),
    ]
    assert [spec.recipe.epsilon for spec in planned.specs.values()] == [0.2, 0.3]
    assert planned.specs["2048"].recipe.rewards["lose"] == -5


def test_flags_beat_the_file_and_a_games_own_flag_beats_them(tmp_path):
    flags = parse_settings(["2048.epsilon=0.9", "epsilon = 0.7", "Tic-Tac-Toe.time=5s", "2048.rewards.lose=-1"])
    planned = plan_job(job_file(tmp_path, JOB), flags)
    assert [spec.recipe.epsilon for spec in planned.specs.values()] == [0.7, 0.9]
    assert [task.time for task in planned.job.tasks.values()] == [5, 120]
    assert planned.specs["2048"].recipe.rewards["lose"] == -1


def test_a_setting_goes_to_the_games_that_take_it():
    specs = plan_job(["tictactoe", "2048"], parse_settings(["max_rows=1k", "tuples=[[0,1],[4,5]]"])).specs
    assert specs["tictactoe"].recipe.max_rows == 1000
    assert specs["2048"].recipe.tuples == ((0, 1), (4, 5))


@pytest.mark.parametrize("path", ["packs/mine.xsb", "packs\\mine.xsb"])
def test_a_level_file_is_found_beside_the_job_file(tmp_path, path):
    (tmp_path / "packs").mkdir()
    (tmp_path / "packs/mine.xsb").write_text("#####\n#@$.#\n#####\n")
    spec = plan_job(job_file(tmp_path, f"games = ['sokoban']\nlevels = '{path}'"), {}).specs["sokoban"]
    assert [rows for _, _, rows in spec.levels] == [("#####", "#@$.#", "#####")]


@pytest.mark.parametrize(
    ("games", "pairs", "message"),
    [
        (["conect4"], [], "did you mean 'connect4'"),
        (["ttt", "tictactoe"], [], "named twice"),
        (["2048", "job.toml"], [], "either games or one job file"),
        (["missing.toml"], [], "missing.toml"),
        (["2048"], ["time=soon"], "time: 'soon' is not a duration"),
        (["2048"], ["episodes=0"], "episodes: '0' is not a whole number"),
        (["2048"], ["workers=0"], "workers: it should be greater"),
        (["2048"], ["seed=-1"], "seed: "),
        (["2048"], ["tournament_share=nan"], "tournament_share: "),
        (["2048"], ["epsilom=0.1"], "did you mean 'epsilon'"),
        (["2048"], ["epsilon=2"], "epsilon"),
        (["2048"], ["epsilon"], "not KEY=VALUE"),
        (["2048"], ["tuples=[[0,1"], "not a TOML list"),
        (["2048"], ["preset=clasic"], "did you mean 'classic'"),
        (["2048"], ["connect4.epsilon=0"], "this job has no connect4"),
        (["2048", "tictactoe"], ["2048.max_rows=5"], "unknown 2048 setting 'max_rows'"),
        (["2048"], ["2048.seed=1"], "the whole run"),
        (["2048"], ["levels=pack.sok"], "levels is a setting of sokoban"),
        (["2048"], ["redis=localhost:6379"], "use --redis"),
    ],
)
def test_a_mistake_is_named(games, pairs, message):
    with pytest.raises(InputError, match=message):
        plan_job(games, parse_settings(pairs))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("games = [", "not valid TOML"),
        ("time = 5", "names no games"),
        ('games = ["sokoban"]\nlevels = "C:\\Users\\me\\a.xsb"', "backslash starts an escape"),
        ('games = ["sokoban"]\nlevels = "packs\\tiny.xsb"', "backslash starts an escape"),
        ('[games."games\\nim.py:Nim"]', "backslash starts an escape"),
        ("games = ['C:\\games\\nim.py:Nim']", "has the Windows path"),
        ("[games]\n2048 = 3", "names no games"),
        ("games = [2048]\nworkers = true", "workers: it takes a number"),
        ("games = [2048]\ntime = 1979-05-27", "not a duration"),
        ("games = [2048]\nepisode = 5", "did you mean 'episodes'"),
        ("games = ['sokoban']\nlevels = 5", "path of one level file"),
    ],
)
def test_a_mistake_in_a_file_is_named(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        plan_job(job_file(tmp_path, text), {})
