"""`qarena.tournament`, and the games that it saves."""

import json
from collections import Counter

import numpy as np
import pytest

import qarena
from qarena.cluster import distributed_matches
from qarena.core.random import seeded
from qarena.games.registry import make
from qarena.games.rules import Rules
from qarena.play.levels import LEVEL_NAMES, Calibration
from qarena.runs.stored_levels import write_calibration
from qarena.runs.table_reader import open_table
from qarena.store.disk.runs import Runs
from tests.puzzles.sokoban.reference import level
from tests.stored_runs import StoredRun

LEVELS = Calibration(game="tictactoe", levels={name: {"temperature": 0.5, "rating": 0} for name in LEVEL_NAMES})


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """`demo@1` knows next to nothing, and `demo@2` everything."""
    folder = tmp_path_factory.mktemp("runs")
    StoredRun(folder).train(1).checkpoint().train(50_000).checkpoint().folder.set_champion("tictactoe", 2)
    return folder


@pytest.fixture
def hold(runs):
    return lambda *players, game="tictactoe", **flags: qarena.tournament(
        game, *players, **{"runs": runs, "in_process": True} | flags
    )


def saved_games(path):
    return [json.loads(line) for line in path.read_text().splitlines()[1:]]


def test_a_round_robin_rates_the_players_and_counts_for_a(hold):
    result = hold("Random", "demo@1", "demo@best", "perfect", games=101).to_json()
    assert [player["name"] for player in result["players"][2:]] == ["demo@1", "Random"]
    assert result["players"][-1] == {"name": "Random", "rating": 0, "low": 0, "high": 0}
    pairs = {(pair["a"], pair["b"]): pair for pair in result["pairs"]}
    assert [pair["wins"] + pair["draws"] + pair["losses"] for pair in pairs.values()] == [101] * 6
    assert pairs["Random", "perfect"]["wins"] == 0
    assert pairs["demo@1", "demo@best"]["gap"]["high"] < 0
    assert pairs["demo@best", "perfect"]["draws"] == 101
    drawn = {"wins": 0, "draws": 6, "losses": 0}
    assert pairs["demo@best", "perfect"]["from_start"] == {"first": drawn, "second": drawn}
    assert result["first_move"]["low"] > 0


def test_one_seed_gives_one_result(hold):
    results = [hold("demo", "heuristic", "random", games=40, seed=seed) for seed in (1, 1, 2)]
    assert results[0] == results[1]
    assert results[0].pairs != results[2].pairs


def test_openings_are_played_from_both_seats_and_the_saved_games_are_those_counted(hold, tmp_path):
    (pair,) = hold("demo@1", "heuristic", games=40, opening=3, save=tmp_path / "games.jsonl").pairs
    games = [game for game in saved_games(tmp_path / "games.jsonl") if game["opening"]]
    for first, second in zip(games[::2], games[1::2], strict=True):
        assert first["players"] == second["players"][::-1] == ["demo@1", "heuristic"]
        assert first["moves"][:3] == second["moves"][:3]
    winners, rules = Counter(), Rules(make("tictactoe"))
    for game in games:
        board = ["."] * 9
        for number, move in enumerate(game["moves"]):
            board[int(move)] = "XO"[number % 2]
        result = rules.game.result(rules.parse("".join(board)))
        winners[dict(zip(("first", "second"), game["players"], strict=True)).get(result)] += 1
    assert (winners["demo@1"], winners[None], winners["heuristic"]) == (pair.wins, pair.draws, pair.losses)
    assert pair.distinct == len({tuple(game["moves"]) for game in games}) > 20


def test_a_match_ends_at_the_nth_win_and_the_first_move_alternates(hold, tmp_path):
    (pair,) = hold("demo@1", "heuristic", first_to=3, matches=20, save=tmp_path / "games.jsonl").pairs
    matches = {number: [] for number in range(1, 21)}
    for game in saved_games(tmp_path / "games.jsonl"):
        matches[game["match"]].append(game)
    winners = Counter()
    for number, games in matches.items():
        assert games[0]["players"][0] == ["heuristic", "demo@1"][number % 2]
        won = [game["players"][game["score"] < 0] for game in games if game["score"]]
        assert games[-1]["score"]
        assert won.count(won[-1]) == 3 > len(won) - 3
        winners[won[-1]] += 1
    assert (pair.matches.wins, pair.matches.losses) == (winners["demo@1"], winners["heuristic"])
    assert pair.games == sum(map(len, matches.values()))


def test_a_match_that_nobody_can_win_is_drawn_at_its_limit(hold):
    (pair,) = hold("demo", "perfect", first_to=2, games=30).pairs
    assert (pair.draws, pair.matches.draws) == (30, 1)


def test_solo_players_meet_on_the_same_seeds_and_their_games_replay(hold, tmp_path):
    result = hold("heuristic", "random", "random", game=2048, games=30, save=tmp_path / "games.jsonl")
    best, twins = result.pairs[0], result.pairs[2]
    assert (twins.draws, twins.distinct, twins.score_gap.high) == (30, 30, 0)
    assert best.score_gap.low > 0
    games, rules = saved_games(tmp_path / "games.jsonl"), Rules(make("2048"))
    assert len({(game["start"], game["seed"]) for game in games}) == 30
    assert result.players[0].mean_score.value == np.mean([game["score"] for game in games[::3]])
    state, chance, score = rules.parse(games[0]["start"]), seeded(games[0]["seed"]), 0
    for move in games[0]["moves"]:
        after, points = rules.play(state, rules.moves(state)[move])
        state, score = rules.sample_outcome(after, chance), score + points
    assert (score, rules.legal(state)) == (games[0]["score"], [])


@pytest.mark.slow
def test_each_level_is_played_once_and_an_unsolved_one_is_a_draw(hold, tmp_path):
    (tmp_path / "levels.xsb").write_text("#####\n#@$.#\n#####\n\n######\n#  $ #\n#@   #\n#  . #\n######\n")
    result = hold("heuristic", "random", game="sokoban", levels=tmp_path / "levels.xsb", games=50)
    assert [player.solved for player in result.players] == [1, 1]
    assert (result.pairs[0].games, result.pairs[0].draws) == (2, 2)


def test_runs_with_different_levels_meet_on_all_of_them_in_either_order(tmp_path):
    one, two, three = (level(f"#####{'#' * n}|#@${' ' * n}.#|#####{'#' * n}") for n in range(3))
    for name, levels in {"a": [one], "b": [two, three]}.items():
        StoredRun(tmp_path / name, "sokoban", preset="classic", starts=levels).train(300).checkpoint()
    players = [f"{tmp_path / name / 'demo'}:bare" for name in "ab"]
    there, back = (qarena.tournament("sokoban", *order, in_process=True).pairs[0] for order in (players, players[::-1]))
    assert (there.games, there.wins, there.losses) == (3, back.losses, back.wins)
    assert there.losses > 0


def test_options_and_playouts_change_how_well_a_player_plays(hold):
    strong, weak = ["demo@1:time=5s", "mcts:3k"], ["demo:temperature=9:time=5s", "mcts:1"]
    for player in [*strong, *weak, "demo:temperature=9"]:
        (pair,) = hold(player, "perfect", games=20).pairs
        assert (pair.losses == 0) == (player in strong), player


def test_progress_counts_up_to_the_total(hold):
    told = []
    hold("demo", "random", games=6, opening=0, progress=lambda *counts: told.append(counts))
    assert told == [(0, 6), (2, 6), (4, 6), (6, 6)]


@pytest.mark.slow
def test_a_long_tournament_moves_to_ray_and_ends_the_same(hold, runs, tmp_path, monkeypatch, caplog):
    write_calibration(Runs(runs).find("demo"), "tictactoe", LEVELS)
    (tmp_path / "mine.py").write_text("def play(position, moves, rng):\n    return rng.choice(moves)\n")
    with open_table("demo@1", runs=runs) as source:
        source.export(tmp_path / "bot.qarena")
    players = "demo:level=easy", tmp_path / "bot.qarena", "random", f"{tmp_path}/mine.py:play"
    here = hold(*players, games=20, save=tmp_path / "here.jsonl")
    monkeypatch.setattr("qarena.play.supervision.is_contained", lambda: True)  # It stays where these patches are.
    monkeypatch.setattr(distributed_matches, "usable_cores", lambda: 2)
    monkeypatch.setattr(distributed_matches, "usable_memory", lambda: 2**40)
    monkeypatch.setattr(distributed_matches, "WORTH_RAY_SECONDS", -1)
    assert hold(*players, games=20, save=tmp_path / "there.jsonl", in_process=False) == here
    assert "starting Ray, with 2 workers" in caplog.text
    assert (tmp_path / "there.jsonl").read_bytes() == (tmp_path / "here.jsonl").read_bytes()


@pytest.mark.parametrize(
    ("players", "flags", "words"),
    [
        (["demo"], {}, "from 2 to 32 players"),
        (["demo", "heurstic"], {}, "did you mean 'heuristic'"),
        (["demo", "x" * 5000], {}, "unknown player"),
        (["demo", "demo@9"], {}, "no checkpoint 9"),
        (["demo", "search"], {}, "as in search:4"),
        (["demo", "search:0"], {}, "depth from 1 to 64"),
        (["demo", "demo:3"], {}, "as in demo:depth=4"),
        (["demo", "random:depth=2"], {}, "takes no options"),
        (["demo", "mcts"], {}, "did you mean 'mcts:1000'"),
        (["demo", "mcts:0"], {}, "playouts a move, as in mcts:1000"),
        (["demo", "search:level=easy"], {}, "has no table"),
        (["demo", "demo:time=soon"], {}, "write it like 50ms"),
        (["demo", "demo:temperature=nan"], {}, "0 or more"),
        (["demo", "demo:temp=1"], {}, "choose from depth=D, time=50ms, temperature=T"),
        (["demo", "demo:level=esy"], {}, "did you mean 'easy'"),
        (["demo", "demo:level=easy:depth=3"], {}, "without a depth"),
        (["demo", "demo:depth=2:depth=3"], {}, "depth twice"),
        (["demo", "absent.py:play"], {}, "cannot read absent.py"),
        (["random"], {}, "name some"),
        ([f"mcts:{playouts}" for playouts in range(1, 41)], {}, "40 players are too many"),
        (["demo", "human"], {}, "needs a terminal"),
        (["demo", 3], {}, "a name or a path"),
        (["demo", "random"], {"game": "connect4"}, "did not train connect4"),
        (["demo", "random"], {"games": 0}, "whole number"),
        (["demo", "random"], {"games": "2M"}, "at most 1,000,000"),
        (["demo", "random"], {"matches": 3}, "needs --first-to"),
        (["demo", "random"], {"first_to": 5, "games": 4}, "nobody can win"),
        (["demo", "random"], {"opening": -1}, "an opening is"),
        (["demo", "random"], {"seed": -1}, "a seed is"),
        (["demo", "random"], {"workers": 2}, "one game at a time"),
        (["demo", "random"], {"levels": "levels.xsb"}, "is for a game of levels"),
        (["demo", "random"], {"save": "."}, "name a file"),
        (["heuristic", "random"], {"game": "2048", "first_to": 3}, "has one player"),
        (["perfect", "random"], {"game": "2048"}, "no perfect player"),
    ],
)
def test_a_mistake_is_refused_with_its_mend(hold, players, flags, words):
    with pytest.raises(qarena.InputError, match=words):
        hold(*players, **flags)
