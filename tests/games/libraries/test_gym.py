import csv
import json

import pytest
from click.testing import CliRunner

import qarena
from qarena.cli.main import qarena as command_line
from qarena.core.errors import InputError, RulesFault
from qarena.core.random import seeded
from qarena.games.checker.random_games import check
from qarena.games.registry import make
from qarena.games.rules import Rules
from qarena.play.evaluation import evaluate
from tests.learning.helpers import make_task, trained_agent

pytestmark = pytest.mark.slow

gymnasium = pytest.importorskip("gymnasium")
Discrete, Tuple = gymnasium.spaces.Discrete, gymnasium.spaces.Tuple


class Treadmill(gymnasium.Env):
    """One observation. The action 6 pays 1 and goes on, and 5 pays 3 and ends. It can be neither copied nor read."""

    observation_space, action_space = Tuple([Discrete(1, start=-1), Discrete(2)]), Discrete(2, start=5)

    def __init__(self, broken=False):
        self.broken, self.uncopyable = broken, (number for number in ())

    def reset(self, seed=None, options=None):
        return (-1, True), {}

    def step(self, action):
        if self.broken:
            raise KeyError("a loose belt")
        return (-1, True), 3 if action == 5 else 1, action == 5, False, {}


gymnasium.register("QarenaTreadmill-v0", Treadmill, max_episode_steps=2)
TREADMILL, CLIFF = "gym:QarenaTreadmill-v0", "gym:CliffWalking-v1"


@pytest.fixture(scope="module")
def cliff_run(tmp_path_factory):
    runs, settings = tmp_path_factory.mktemp("runs"), {"evaluation_games": 0, "tournament_share": 0}
    qarena.train(CLIFF, name="run", episodes=400, seed=1, set=settings, in_process=True, runs=runs)
    return runs / "run"


def test_truncation_bootstraps_and_termination_does_not():
    agent = trained_agent(make_task(TREADMILL, discount=0.9), 1000)
    values = {move.action: move.q for move in agent.query("(-1, True)").actions}
    assert values == pytest.approx({"5": 3, "6": 1 / (1 - 0.9)}, abs=0.05)
    assert evaluate(agent, 3).score == 2


def test_the_cliff_is_walked_along_its_edge(cliff_run):
    run = qarena.open_run(cliff_run)
    assert run.agent(CLIFF).query("36").value == pytest.approx(-sum(0.99**step for step in range(13)), abs=0.01)
    assert run.evaluate(games=2).score == -13


def test_exports_need_no_game_and_name_their_rows(cliff_run, tmp_path):
    for name in ("bot.qarena", "table.csv"):
        result = CliRunner().invoke(command_line, ["export", str(cliff_run), CLIFF, "-o", str(tmp_path / name)])
        assert result.exit_code == 0, result.output
    assert qarena.load_agent(tmp_path / "bot.qarena").act("35") == "2"
    rows = list(csv.DictReader((tmp_path / "table.csv").read_text().splitlines()))
    assert {(row["position"], row["action"]) for row in rows} == {(str(s), str(a)) for s in range(37) for a in range(4)}


def test_what_would_look_ahead_says_why_it_cannot(cliff_run):
    agent = qarena.open_run(cliff_run).agent()
    attempts = [
        lambda: agent.act("36", depth=2),
        lambda: agent.act("36", time="10ms"),
        lambda: make_task(CLIFF, algorithm="exact"),
        lambda: qarena.tournament(CLIFF, ["random", "mcts:10"], games=2, in_process=True),
        lambda: qarena.tournament(CLIFF, ["random", "search:2"], games=2, in_process=True),
        lambda: agent.rules.game.play(agent.rules.parse("36"), 0)[0].step(),
    ]
    for attempt in attempts:
        with pytest.raises(InputError, match="can only be stepped"):
            attempt()


@pytest.mark.parametrize("name", ["FrozenLake-v1", "Blackjack-v1"])
def test_an_episode_is_the_environments_own_even_when_others_come_between(name):
    game, env = make(f"gym:{name}"), gymnasium.make(name)
    assert check(game, 30).passed
    for seed in range(20):
        state, observation = game.start(seeded(seed)), env.reset(seed=seeded(seed).bits())[0]
        total, ended = 0.0, False
        while not ended:
            assert (state.observation, game.over(state)) == (observation, False)
            game.start(seeded(seed + 1))
            state = game.sample_outcome(game.play(state, 1)[0], None)
            observation, reward, terminated, truncated, _ = env.step(1)
            total, ended = total + reward, terminated or truncated
        assert (game.over(state), game.payoff(state, 0)) == (True, total)


def test_a_saved_episode_is_replayed(tmp_path):
    playing = ["tournament", "gym:Blackjack-v1", "random", "heuristic", "--games=2", "--seed=1", "--in-process"]
    assert CliRunner().invoke(command_line, [*playing, "--runs", str(tmp_path)]).exit_code == 0
    [saved] = tmp_path.rglob("*.jsonl")
    first = json.loads(saved.read_text().splitlines()[1])
    result = CliRunner().invoke(command_line, ["play", "gym:Blackjack-v1", "--replay", str(saved), "--delay=0"])
    assert result.exit_code == 0, result.output
    assert first["start"] in result.output
    assert f"score {first['score']:g}" in result.output.lower()


def test_an_exception_in_the_environment_gives_its_line():
    game = make(f"{TREADMILL}(broken=true)")
    with pytest.raises(RulesFault, match=r"test_gym.py, line \d+: KeyError: 'a loose belt'"):
        game.sample_outcome(game.play(game.start(seeded(0)), 5)[0], None)


@pytest.mark.parametrize("text", ["[14,10]", "[14,11,0]", "14", "[14,10,0.5]", '["14",10,0]', "[" * 5000, "hit"])
def test_text_that_is_no_observation_is_refused(text):
    with pytest.raises(InputError, match=r"write \[0 to 31, 0 to 10, 0 to 1\]"):
        Rules(make("gym:Blackjack-v1")).parse(text)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("Pendulum-v1", "continuous actions"),
        ("FrozenLak-v1", "Did you mean.*FrozenLake"),
        ("FrozenLake-v1(slippery=no)", "cannot make .*slippery"),
    ],
)
def test_what_cannot_be_learned_is_refused_with_the_reason(name, message):
    with pytest.raises(InputError, match=message):
        make_task(f"gym:{name}")
