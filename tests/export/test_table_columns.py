import csv

import numpy as np
import pyarrow.parquet as pq
import pytest

import qarena
from qarena.core.errors import InputError
from qarena.export.table_columns import table_columns
from qarena.play.agent import Agent
from qarena.runs.table_reader import open_table
from tests.export.networks import SETTINGS, random_agent
from tests.games.turn_games import TRIO
from tests.learning.helpers import make_task, trained_agent
from tests.stored_runs import StoredRun


def columns_of(agent):
    return table_columns(Agent(agent.task), [agent.value_table.rows()], 100_000)


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    runs = tmp_path_factory.mktemp("runs")
    StoredRun(runs, preset="classic").train(500).checkpoint()
    return runs


def test_the_learned_value_stands_apart_from_the_look_ahead(runs):
    run = qarena.open_run("demo", runs=runs)
    table, agent = run.table("tictactoe"), run.agent()
    assert list(table) == ["key", "position", "action", "after", "reward", "lookahead_q", "value", "visits"]
    assert np.array_equal(table["key"], agent.table.rows().keys)
    assert np.array_equal(table["value"], agent.values(table["after"]))
    assert (abs(table["value"] - table["lookahead_q"]) > 0.1).mean() > 0.3
    for row in range(0, len(table["key"]), 10):
        answer = agent.query(table["position"][row])
        (move,) = (move for move in answer.actions if move.action == table["action"][row])
        assert [table[name][row] for name in ("after", "reward", "visits")] == [move.after, move.reward, move.visits]
        assert table["lookahead_q"][row] == move.q or not answer.known


def test_rows_beyond_the_search_are_kept_without_a_position_and_counted(runs, caplog):
    run = qarena.open_run("demo", runs=runs)
    assert set(run.table(max_moves=0)["position"]) == {""} and not caplog.text
    table = run.table(max_moves=9)
    assert (table["position"] != "").sum() == np.isfinite(table["lookahead_q"]).sum() == 9
    assert f"9 of {len(table['key']):,} rows" in caplog.text
    with pytest.raises(InputError, match="max_moves"):
        run.table(max_moves="all")


def test_each_file_holds_the_same_columns(runs, tmp_path):
    with open_table("demo", runs=runs) as reader:
        table = reader.table()
        assert {reader.export(tmp_path / name) for name in ("t.parquet", "t.NPZ", "t.csv")} == {len(table["key"])}
    assert pq.read_table(tmp_path / "t.parquet").to_pydict() == {name: one.tolist() for name, one in table.items()}
    with np.load(tmp_path / "t.NPZ", allow_pickle=False) as stored:
        np.testing.assert_equal(dict(stored), table)
    header, *lines = csv.reader((tmp_path / "t.csv").read_text().splitlines())
    assert header == ["key", "position", "action", "lookahead_q", "value", "visits", "after", "reward"]
    assert [line[6] for line in lines] == table["after"].tolist()


@pytest.mark.parametrize("game", SETTINGS)
def test_a_networks_rows_are_listed_by_the_patterns_that_read_them(game):
    agent = random_agent(game)
    table, network = columns_of(agent), agent.value_table.plain_network()
    assert np.array_equal(table["weight"], agent.table.weights[table["key"]])
    images, readable = len(network.lookups) // len(network.tuples), np.flatnonzero(table["tuple"] >= 0)
    assert len(readable) > 0.85 * len(table["key"])  # No position reads a pair of bins that contradict each other.
    for row in np.random.default_rng(0).choice(readable, 200):
        cells, tuple_cells = np.zeros(len(network.sizes), int), list(network.tuples[number := table["tuple"][row]])
        cells[tuple_cells] = [table[f"cell_{place}"][row] for place in range(len(tuple_cells))]
        used = len(network.codes)
        assert network.codes[range(used), cells[:used], number * images].sum() == table["key"][row]


@pytest.mark.slow
def test_an_environment_that_cannot_try_moves_has_rows_by_observation_and_no_results():
    table = columns_of(trained_agent(make_task("gym:FrozenLake-v1"), 50))
    assert list(table) == ["key", "position", "action", "lookahead_q", "value", "visits"]
    assert sorted(table["action"][table["position"] == "0"]) == list("0123")


def test_a_game_with_its_own_turn_order_has_a_row_for_each_player():
    agent = trained_agent(make_task(TRIO, "exact"), 3000)
    table = columns_of(agent)
    assert set(table["player"]) == {0, 1, 2}
    for after, player, value in zip(table["after"], table["player"], table["value"], strict=True):
        assert agent.values([after], player)[0] == value
