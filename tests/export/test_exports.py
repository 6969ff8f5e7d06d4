import copy
import csv
import pickle
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from qarena.core.errors import InputError
from qarena.export.export_formats import export_table
from qarena.export.exports import EXPORT, load_agent, write_export
from qarena.play.agent import Agent
from qarena.runs.table_reader import open_table
from qarena.store.disk.archive import write_archive
from qarena.store.errors import Damaged, NewerFormat
from qarena.store.segments import encode, value_layout
from tests.stored_runs import StoredRun

SAMPLE = Path(__file__).parent / "samples/export-1.qarena"


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    runs = tmp_path_factory.mktemp("runs")
    StoredRun(runs, preset="classic").train(500).checkpoint()
    with open_table("demo", runs=runs) as source:
        yield source


def test_an_export_answers_as_its_run_does_without_ray_or_redis(source, tmp_path):
    assert source.export(tmp_path / "bot.qarena") > 500
    agent = load_agent(tmp_path / "bot.qarena")
    assert agent.table.rows() == source.agent().table.rows()
    code = """
import sys, qarena
print(qarena.load_agent(sys.argv[1]).act("X..O....."))
assert not {"ray", "redis", "fakeredis"} & set(sys.modules)
"""
    played = subprocess.check_output([sys.executable, "-c", code, tmp_path / "bot.qarena"], text=True)
    assert played.strip() == agent.act("X..O.....")


def test_an_n_tuple_export_keeps_the_weights_exactly_and_is_compact(tmp_path):
    StoredRun(tmp_path, "connect4").train(500).checkpoint()
    with open_table("demo", runs=tmp_path) as source:
        rows = source.export(tmp_path / "bot.qarena")
        assert (load_agent(tmp_path / "bot.qarena").table.weights == source.agent().table.weights).all()
        with pytest.raises(InputError, match="only exact tables"):
            source.export(tmp_path / "table.csv")
    assert (tmp_path / "bot.qarena").stat().st_size < 6 * rows


def test_csv_names_each_row_by_a_move_and_lists_what_queries_show(source, tmp_path):
    count = source.export(tmp_path / "table.CSV")
    rows = list(csv.DictReader((tmp_path / "table.CSV").read_text().splitlines()))
    agent = source.agent()
    assert len({row["key"] for row in rows}) == count == len(agent.table)
    for row in rows:
        move = next(move for move in agent.query(row["position"]).actions if move.action == row["action"])
        assert int(row["visits"]) == move.visits
        assert float(row["lookahead_q"]) == move.q or not agent.query(row["position"]).known
        if row["position"] == ".........":
            assert float(row["value"]) == pytest.approx(move.q, abs=1e-5)


def test_csv_keeps_the_rows_that_it_cannot_name_and_holds_no_formula(source, tmp_path, monkeypatch):
    monkeypatch.setattr(type(source.task.rules.game), "show", lambda game, state: "=1+1")
    count = source.export(tmp_path / "table.csv", max_moves=9)
    positions = [row["position"] for row in csv.DictReader((tmp_path / "table.csv").read_text().splitlines())]
    assert sorted(positions) == [""] * (count - 9) + ["'=1+1"] * 9


def test_a_stored_export_of_format_1_still_plays():
    answer = load_agent(SAMPLE).query("start")
    assert [(move.action, move.visits) for move in answer.actions if move.visits] == [("4", 1), ("6", 2)]


def test_any_damage_or_another_kind_of_file_is_bad_input(tmp_path):
    data, path = SAMPLE.read_bytes(), tmp_path / "bot.qarena"
    with pytest.raises(InputError, match="no file"):
        load_agent(path)
    with pytest.raises(InputError, match="cannot read"):
        load_agent(tmp_path)
    for at in range(0, len(data), 7):
        for wrong in (data[:at], data[:at] + bytes([data[at] ^ 1 << at % 8]) + data[at + 1 :]):
            path.write_bytes(wrong)
            with pytest.raises(InputError, match="damaged"):
                load_agent(path)


def test_a_newer_export_is_refused_by_name(source, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("qarena.export.exports.EXPORT", replace(EXPORT, version=2))
        source.export(tmp_path / "bot.qarena")
    with pytest.raises(NewerFormat, match="format 2"):
        load_agent(tmp_path / "bot.qarena")


def test_a_folder_is_not_overwritten(source, tmp_path):
    with pytest.raises(InputError, match="name a file"):
        source.export(tmp_path)


@pytest.mark.parametrize("field", ["game", "name"])
def test_a_path_inside_an_export_is_never_run(source, tmp_path, monkeypatch, field):
    monkeypatch.chdir(tmp_path)
    Path("own.py").write_text("open('ran', 'w').close()")
    agent = Agent(source.task)
    monkeypatch.setattr(agent.task, "spec", agent.task.spec.model_copy(update={"name": "own", field: "own.py:Own"}))
    with Path("bot.qarena").open("wb") as file:
        write_export(file, agent, [])
    for game in (None, agent.task.spec.name):
        with pytest.raises(InputError, match="a game of your own"):
            load_agent("bot.qarena", game)
    with pytest.raises(InputError, match="not for connect4"):
        load_agent("bot.qarena", game="connect4")
    assert not Path("ran").exists()


@pytest.mark.parametrize("name", ["bot.pt", "t.xlsx", "t.NPY", "bot.qarena.gz"])
def test_a_name_that_promises_another_format_is_refused(source, tmp_path, name):
    with pytest.raises(InputError, match=r"use FILE\.qarena"):
        source.export(tmp_path / name)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("position", "marked"),
    [("44536271726354172635", True), ("0012", True), ("3-4", True), ("3,4", True), ("1e5", True), ("4453", False)],
)
def test_a_position_that_a_spreadsheet_would_change_is_marked_as_text(source, tmp_path, monkeypatch, position, marked):
    monkeypatch.setattr(type(source.task.rules.game), "show", lambda game, state: position)
    source.export(tmp_path / "table.csv")
    rows = csv.DictReader((tmp_path / "table.csv").read_text().splitlines())
    assert {row["position"] for row in rows} == {"'" * marked + position}


@pytest.mark.parametrize("game", ["tictactoe", "connect4", "sokoban"])
def test_a_copied_or_pickled_agent_answers_alike_from_a_table_of_its_own(tmp_path, game):
    StoredRun(tmp_path, game).train(1 if game == "sokoban" else 200).checkpoint()
    with open_table("demo", runs=tmp_path) as source:
        agent = source.agent()
    answer, copies = agent.query("start"), [copy.deepcopy(agent), pickle.loads(pickle.dumps(agent))]
    agent.table.clear()
    assert [one.query("start") for one in copies] == [answer, answer] != [agent.query("start")] * 2


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_table_that_has_diverged_is_neither_served_nor_exported(source, value, tmp_path):
    agent, path = source.agent(), tmp_path / "diverged.qarena"
    rows, schema = agent.table.rows(), agent.task.schema
    rows.columns["value"][-1] = value
    with path.open("wb") as file:  # An earlier release would write this.
        facts = {"task": agent.task.spec.model_dump_json()}
        write_archive(file, EXPORT, schema, encode([rows], value_layout(schema)), facts)
    for use in (open_table, load_agent, lambda _: export_table(tmp_path / "bot.qarena", agent, [rows], 32, None)):
        with pytest.raises(Damaged, match="has diverged"):
            use(path)
    assert list(tmp_path.iterdir()) == [path]
