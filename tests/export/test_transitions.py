import json

import numpy as np
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner

import qarena
from qarena.cli.export import transitions
from qarena.core.errors import InputError
from qarena.export.transitions import read_transitions
from tests.games.turn_games import TRIO

GAME = {"players": ["a", "b", "c"], "start": "4,0", "moves": ["3", "1"], "opening": 1}


def saved(path, *games, **header):
    header = {"format": "qarena games", "version": 1, "game": "trio", "rules_version": 1, **header}
    path.write_text("\n".join(map(json.dumps, [header, *games])))
    return path


def test_a_tournaments_games_replay_with_their_chance_to_their_scores(tmp_path):
    path = tmp_path / "games.jsonl"
    qarena.tournament("2048", "random", "heuristic", games=2, save=path, in_process=True)
    for name in ("t.npz", "t.parquet"):
        printed = CliRunner().invoke(transitions, ["2048", str(path), "-o", str(tmp_path / name), "--json"]).stdout
    with np.load(tmp_path / "t.npz", allow_pickle=False) as stored:
        table = dict(stored)
    assert pq.read_table(tmp_path / "t.parquet").to_pydict() == {name: one.tolist() for name, one in table.items()}
    games = list(map(json.loads, path.read_text().splitlines()[1:]))
    assert json.loads(printed)["rows"] == sum(len(game["moves"]) for game in games)
    assert np.bincount(table["episode"], table["reward"])[1:].tolist() == [game["score"] for game in games]
    going_on = np.flatnonzero(~table["terminated"])
    assert len(going_on) == len(table["step"]) - 4
    for name in ("position", "cells", "legal"):
        assert np.array_equal(table[f"next_{name}"][going_on], table[name][going_on + 1])
    assert set((table["after_cells"] != table["next_cells"]).sum(axis=1)) == {1}
    assert (table["legal"] == table["action_number"][:, None]).any(axis=1).all()


def test_movers_and_payoffs_follow_the_games_turn_order(tmp_path):
    _, table = read_transitions(saved(tmp_path / "games", GAME, GAME | {"start": "3,1", "moves": ["1"]}), TRIO)
    listed = {name: column.tolist() for name, column in table.items()}
    assert (listed["player"], listed["player_name"], listed["next_player"]) == ([0, 2, 1], list("acb"), [2, -1, 2])
    assert (listed["reward"], listed["rewards"]) == ([-0.03, 1, 0], [[-0.03, 0, 0], [0.4, 0, 1], [0, 0, 0]])
    assert (listed["opening"], listed["terminated"], listed["truncated"]) == ([1, 0, 1], [0, 1, 0], [0, 0, 1])
    assert listed["next_legal"] == [[1, -1, -1], [-1, -1, -1], [1, 2, -1]]


@pytest.mark.parametrize(
    ("games", "header", "complaint"),
    [
        ([GAME, GAME | {"moves": ["3", "2"]}], {}, "game 2 of .* move 2, '2', is not legal"),
        ([GAME | {"start": "99,0"}], {}, "game 1 of .* is damaged"),
        ([GAME | {"players": ["a"]}], {}, "is damaged"),
        ([GAME], {"game": "nim"}, "not of trio"),
        ([GAME], {"options": {"heaps": 3}}, "options"),
        ([], {}, "no move"),
    ],
)
def test_a_file_that_does_not_fit_is_refused(games, header, complaint, tmp_path):
    with pytest.raises(InputError, match=complaint):
        read_transitions(saved(tmp_path / "games", *games, **header), TRIO)
