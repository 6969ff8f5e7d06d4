import pytest

from qarena.play.agent import Agent
from qarena.play.players import by_mcts, perfect, yardsticks
from qarena.play.progress import STRENGTH, Allowance, progress_meter
from qarena.play.stopwatch import Stopwatch
from tests.games.turn_games import TRIO
from tests.learning.helpers import SMALL_2048, make_task
from tests.play.conftest import trained


@pytest.fixture(scope="module")
def tables(tictactoe):
    return {episodes: trained(tictactoe, episodes) for episodes in (1, 50_000)}


def assess(meter, agent, episodes, games=None):
    return meter.assess(agent, episodes, Allowance(Stopwatch(agent.rules), 1, games))


def test_a_weak_bot_and_one_that_has_stopped_improving_are_told_apart_from_one_that_learns(tictactoe, tables):
    meter = progress_meter(tictactoe.rules)
    weak, learning, stalled = (assess(meter, tables[min(count, 50_000)], count) for count in (1, 50_000, 100_000))
    assert weak.evaluation.measure == STRENGTH
    assert weak.evaluation.interval[1] < learning.evaluation.score
    assert weak.advice(tables[1]).startswith("The bot is weak: mcts:200")
    assert "more training" in weak.advice(tables[1])
    assert (weak.rating, learning.advice(tables[1])) == (None, None)
    assert learning.rating.low > 50
    assert f"{learning.rating.value:+.0f} +/- {learning.rating.margin:.0f} Elo" in learning.evaluation.headline
    assert stalled.advice(tables[1]).startswith("It has stopped improving: since episode 50,000")
    assert stalled.rating.value == pytest.approx(learning.rating.value, abs=30)


def test_the_headline_leaves_out_a_gain_that_too_few_games_were_played_to_tell(tictactoe, tables):
    meter = progress_meter(tictactoe.rules)
    _, second = (assess(meter, tables[50_000], episodes, games=2) for episodes in (50_000, 50_001))
    assert second.rating.margin > 200
    assert "Elo" not in second.evaluation.headline


def test_a_resumed_run_goes_on_from_its_rating_and_strength(tictactoe, tables):
    meter, later = progress_meter(tictactoe.rules), progress_meter(tictactoe.rules)
    assess(meter, tables[1], 1)
    later.resume(tables[50_000], 50_000, last := assess(meter, tables[50_000], 50_000))
    resumed = assess(later, tables[50_000], 50_001, games=2)
    assert resumed.rating.value == pytest.approx(last.rating.value, abs=30)
    assert resumed.evaluation.interval[0] > 4


def test_named_opponents_take_the_place_of_the_usual_ones_and_few_games_give_their_interval(tictactoe, tables):
    rules = tictactoe.rules
    meter = progress_meter(rules, [by_mcts("mcts:5", rules, 5), perfect("perfect", rules)])
    evaluation = assess(meter, tables[50_000], 1, games=4).evaluation
    assert (evaluation.measure, evaluation.score) == ("score against perfect", 0.5)
    assert list(evaluation.details["against"]) == ["mcts:5", "perfect"]
    assert evaluation.headline.endswith("50% (15% to 85%) against perfect")


def test_a_lone_player_is_compared_with_random_play_and_with_itself():
    agent = Agent(make_task("sokoban", "classic"))
    meter = progress_meter(agent.rules)
    first, second, third = (assess(meter, agent, episodes) for episodes in (100, 200, 400))
    assert (first.weakness, second.standstill) == ("it does no better than random play", None)
    assert third.standstill == "it does no better than after 100 episodes"


def test_heuristic_is_a_yardstick_only_where_the_game_has_one(tictactoe):
    assert yardsticks(tictactoe.rules) == yardsticks(make_task("2048", tuples=SMALL_2048).rules)
    assert yardsticks(tictactoe.rules) == ["random", "heuristic"]
    assert yardsticks(make_task(TRIO).rules) == yardsticks(make_task("openspiel:tic_tac_toe").rules) == ["random"]
