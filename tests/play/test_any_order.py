"""Matches of games with `current_player` and `payoff`: for three players, and with turns that chance decides."""

import json
from collections import Counter
from itertools import pairwise

import pytest
from click.testing import CliRunner

import qarena
from qarena.cli.main import qarena as command
from qarena.core.random import seeded
from qarena.learning.settings import plan_task
from qarena.learning.task import Task
from qarena.play.agent import Agent
from qarena.play.evaluation import evaluate
from qarena.play.ladder import Ladder
from qarena.play.players import baseline, by_table, perfect
from qarena.play.playouts import choose
from qarena.play.schedule import _groups
from qarena.play.seating import seating
from tests.games.turn_games import DICE, TRIO, Dice, Trio, max_n
from tests.play.conftest import trained

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def trio():
    return Task(plan_task(TRIO))


@pytest.fixture(scope="module")
def master(trio):
    return trained(trio, 20_000)


def hold(game, *players, **flags):
    return qarena.tournament(game, *players, in_process=True, **flags)


def saved_games(path):
    return [json.loads(line) for line in path.read_text().splitlines()[1:]]


def replayed_scores(game, saved):
    """By the rules as plain Python."""
    state, chance, scores = game.parse(saved["start"]), seeded(saved["seed"]), [0.0] * game.facts().players
    for name in saved["moves"]:
        mover, action = game.current_player(state), next(a for a in range(4) if game.name_action(state, a) == name)
        state, reward = game.play(state, action)
        state = state if game.over(state) else game.sample_outcome(state, chance)
        scores[mover] += reward
    assert game.over(state)
    return [score + game.payoff(state, seat) for seat, score in enumerate(scores)]


@pytest.mark.parametrize(("players", "seats", "games"), [(2, 2, 2), (3, 3, 6), (4, 4, 24), (2, 3, 12), (3, 5, 360)])
def test_everybody_takes_every_seat_and_follows_everybody_equally_often(players, seats, games):
    seatings = [seating(players, seats, number) for number in range(games)]
    assert all([one.occupants[seat] for seat in one.counted] == list(range(players)) for one in seatings)
    taken = Counter(place for one in seatings for place in enumerate(one.occupants))
    counted = Counter(place for one in seatings for place in enumerate(one.counted))
    follows = Counter((a, b) for one in seatings for a, b in pairwise(one.occupants) if a != b)
    assert set(taken.values()) == {games // players}
    assert set(counted.values()) == {games // seats}
    assert (len(follows), len(set(follows.values()))) == (players * (players - 1), 1)


def test_a_field_too_large_for_its_game_is_told_the_limit():
    assert len(_groups(13, 8)) == 1287
    with pytest.raises(qarena.InputError, match="a game for 8 takes at most 13"):
        _groups(14, 8)


def test_perfect_plays_by_max_n(trio):
    player = perfect("perfect", trio.rules)
    for state, moves in max_n(Trio()).items():
        rated = dict(zip(*player.rate(state), strict=True))
        assert rated == pytest.approx({action: values[state[1]] for action, values in moves.items()}, abs=1e-6)


def test_the_heuristic_takes_a_win_and_leaves_the_next_player_none(trio, master):
    player = baseline(trio.rules, "heuristic", master)

    def choices(state):
        return {choose(trio.rules, player.chooser, state, seeded(seed)) for seed in range(20)}

    assert (choices((2, 1)), choices((3, 2)), choices((5, 0))) == ({2}, {3}, {1})


def test_three_players_are_rated_by_the_payoffs_of_the_games_that_are_saved(tmp_path):
    names = ["random", "perfect", "heuristic"]
    result = hold(TRIO, *names, games=120, save=tmp_path / "games.jsonl")
    games = saved_games(tmp_path / "games.jsonl")
    assert set(Counter(tuple(game["players"]) for game in games).values()) == {20}
    assert all(game["scores"] == pytest.approx(replayed_scores(Trio(), game)) for game in games)
    scores = [dict(zip(game["players"], game["scores"], strict=True)) for game in games]
    for pair in result.pairs:
        gaps = [round(game[pair.a] - game[pair.b], 9) for game in scores]
        assert (pair.wins, pair.draws, pair.games) == (sum(gap > 0 for gap in gaps), gaps.count(0), 120)
    for player in result.players:
        assert player.mean_score.value == pytest.approx(sum(game[player.name] for game in scores) / 120)
    assert (result.games, result.players[-1].name, result.first_move) == (120, "random", None)


@pytest.mark.parametrize(("players", "played", "each"), [(2, 20, 20), (4, 48, 24)])
def test_the_field_may_be_smaller_or_larger_than_the_game(players, played, each):
    result = hold(TRIO, "heuristic", *["random"] * (players - 1), games=20)
    assert (result.games, {pair.games for pair in result.pairs}) == (played, {each})


def test_a_match_is_for_two():
    with pytest.raises(qarena.InputError, match="a match is between two"):
        hold(TRIO, "heuristic", "random", first_to=3)


def test_chance_may_choose_the_mover_and_end_the_game(tmp_path):
    (tmp_path / "mine.py").write_text("def walk(position):\n    return 'walk'\n")
    walker = f"{tmp_path}/mine.py:walk"
    result = hold(DICE, "random", "heuristic", walker, games=40, save=tmp_path / "games.jsonl")
    games = saved_games(tmp_path / "games.jsonl")
    assert all(game["scores"] == replayed_scores(Dice(), game) for game in games)
    for pair in result.pairs:
        own = [game for game in games if {*game["players"]} == {pair.a, pair.b}]
        assert pair.wins == sum(game["scores"][game["players"].index(pair.a)] > 0 for game in own)


def test_an_evaluation_shares_the_point_among_three(master):
    against = evaluate(master, 300).details["against"]["random"]
    assert against["wins"] + against["losses"] == 300
    assert against["interval"][0] > 1 / 3
    assert against["mean_score_interval"][0] > 1.4 / 3  # That is a third of all that the game pays.


def test_a_table_for_three_plays_by_max_n_and_takes_the_title(trio, master):
    player = by_table("", master)
    for state, moves in max_n(Trio()).items():
        assert choose(trio.rules, player.chooser, state, seeded(0)) == max(moves, key=lambda a: moves[a][state[1]])
    ladder, agents = Ladder(trio, 1), [Agent(trio), master]
    for number in (1, 2):
        ladder.enter(number, lambda at: agents[at - 1], [1][: number - 1])
    assert {len(letters) for row in ladder.state()["results"] for letters in row["trials"]} == {3}
    assert ladder.champion == 2


def test_people_move_when_the_game_says_so_and_undo_goes_back_to_their_turn():
    typed = "3\n1\nundo\n2\n3\n3\n"
    shown = (
        CliRunner()
        .invoke(command, ["play", TRIO, "human", "human", "human"], input=typed, env={"COLUMNS": "200"})
        .output
    )
    movers = [line.split()[1] for line in shown.splitlines() if " to move" in line]
    assert movers == ["(first)", "(third)", "(first)", "(third)", "(first)", "(third)"]
    assert "human (third) wins. Scores: human (first) 0.34, human (second) 0, human (third) 0.9." in shown


def test_a_saved_game_for_three_replays_to_its_winner(tmp_path):
    hold(TRIO, "random", "perfect", "heuristic", games=3, save=tmp_path / "games.jsonl")
    game = saved_games(tmp_path / "games.jsonl")[1]
    arguments = ["play", TRIO, "--replay", str(tmp_path / "games.jsonl"), "--number", "2"]
    verdict = CliRunner().invoke(command, arguments, env={"COLUMNS": "200"}).output.splitlines()[-1]
    assert verdict.startswith(game["players"][game["scores"].index(max(game["scores"]))])
