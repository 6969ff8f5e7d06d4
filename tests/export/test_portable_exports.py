"""ONNX and JSON, which programs without qarena play by."""

import json
import math
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from click.testing import CliRunner

from qarena.cli.export import export as export_command
from qarena.core.errors import InputError
from qarena.export.export_formats import export_table
from qarena.export.exports import load_agent
from qarena.play.agent import Agent
from tests.export.networks import SETTINGS, calibration, random_agent, random_positions
from tests.games.turn_games import DICE, max_n
from tests.learning.helpers import make_task, trained_agent

onnxruntime.disable_telemetry_events()


def export(agent, path, bits=32):
    copy = Agent(agent.task)
    copy.calibration = agent.calibration
    return export_table(path, copy, [agent.value_table.rows()], bits, 100_000)


def run_model(path, cells):
    return onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"]).run(["value"], {"cells": cells})[0]


def any_cells(agent):
    """Those of real positions, and random ones that reach every part of the table."""
    sizes = agent.value_table.plain_network().sizes
    random = np.random.default_rng(0).integers(0, sizes, (2000, len(sizes)))
    return np.vstack([agent.cells(random_positions(agent)), random, np.zeros_like(sizes), np.subtract(sizes, 1)])


@pytest.mark.parametrize("game", SETTINGS)
def test_onnx_runtime_gives_the_agents_values_by_standard_operators(game, tmp_path):
    agent, path = random_agent(game), tmp_path / "bot.onnx"
    assert export(agent, path) == np.count_nonzero(agent.table.weights)
    onnx.checker.check_model(model := onnx.load(path), full_check=True)
    assert {node.domain for node in model.graph.node} == {opset.domain for opset in model.opset_import} == {""}
    values = run_model(path, cells := any_cells(agent))
    assert values.dtype == np.float32
    np.testing.assert_allclose(values, agent.values(cells), atol=1e-5)
    assert run_model(path, cells[:0]).shape == (0,)


def test_a_table_that_has_learned_nothing_exports_too(tmp_path):
    agent = Agent(random_agent("2048").task)
    assert export(agent, tmp_path / "bot.onnx", bits=8) == 0
    assert set(run_model(tmp_path / "bot.onnx", any_cells(agent))) == {3}


def test_fewer_bits_make_a_smaller_file_with_bounded_errors_and_a_twin_for_tournaments(tmp_path):
    agent, sizes = random_agent("2048"), []
    cells, largest = any_cells(agent), abs(agent.table.weights).max()
    for bits in (32, 16, 8):
        export(agent, tmp_path / "bot.onnx", bits)
        export(agent, tmp_path / "bot.qarena", bits)
        sizes.append((tmp_path / "bot.onnx").stat().st_size)
        values = run_model(tmp_path / "bot.onnx", cells)
        np.testing.assert_allclose(values, load_agent(tmp_path / "bot.qarena").values(cells), atol=1e-5)
        assert abs(values - agent.values(cells)).max() < 1e-5 + 16 * largest / 2**bits
    assert sizes[0] > 1.4 * sizes[1] > 1.8 * sizes[2]


@pytest.mark.parametrize(("game", "meaning"), [("connect4", "7 * column + row"), ("trio", "Cell 2 is the position's")])
def test_the_metadata_explains_the_cells_and_holds_examples_and_levels(game, meaning, tmp_path):
    agent = random_agent(game)
    agent.calibration = calibration(game)
    export(agent, tmp_path / "bot.onnx")
    metadata = {entry.key: entry.value for entry in onnx.load(tmp_path / "bot.onnx").metadata_props}
    assert (metadata["format"], metadata["version"], metadata["game"]) == ("qarena network", "1", game)
    assert meaning in metadata["cell_meaning"]
    assert json.loads(metadata["levels"]) == agent.calibration.to_json()
    examples = json.loads(metadata["examples"])
    cells = np.array([example["cells"] for example in examples])
    assert np.array_equal(cells[:, :-1], agent.cells([example["position"] for example in examples])[:, :-1])
    assert run_model(tmp_path / "bot.onnx", cells) == pytest.approx([one["value"] for one in examples], abs=1e-5)
    assert str(tmp_path.parent) not in str(metadata) and "turn_games" not in str(metadata)


def test_a_stored_export_keeps_its_levels_when_it_is_exported_again(tmp_path):
    for name in ("bot.qarena", "bot.json"):
        arguments = [str(Path(__file__).parent / "samples/export-1-levels.qarena"), "tictactoe", "-o", tmp_path / name]
        assert CliRunner().invoke(export_command, [*map(str, arguments), "--max-moves", "1k"]).exit_code == 0
    assert load_agent(tmp_path / "bot.qarena").calibration == calibration("tictactoe")
    assert json.loads((tmp_path / "bot.json").read_text())["levels"]["levels"].keys() == {"easy", "medium", "hard"}


@pytest.mark.parametrize("game", SETTINGS)
def test_a_few_lines_give_the_values_from_a_networks_json(game, tmp_path, monkeypatch):
    monkeypatch.setattr("qarena.export.json_export._BATCH", 1000)
    agent = random_agent(game)
    export(agent, tmp_path / "bot.json")
    table = json.loads((tmp_path / "bot.json").read_text())
    if not agent.value_table.plain_network().negamax:
        assert np.array_equal(np.float32(table["weights"]), agent.table.weights[table["keys"]])
    weights = dict(zip(table["keys"], table["weights"], strict=True))

    def value(cells):
        total = table["initial"]
        if first := table.get("rank_from"):
            large = sorted({cell for cell in cells if cell >= first})
            cells = [first + min(large.index(cell), table["ranks"] - 1) if cell in large else cell for cell in cells]
        for lookup in table["lookups"]:
            codes = (codes[cells[cell]] for cell, codes in zip(lookup["cells"], lookup["codes"], strict=True))
            total += weights.get(lookup["first"] + sum(codes), 0)
        return math.tanh(total) if table["tanh"] else total

    cells = any_cells(agent)[::10]
    np.testing.assert_allclose(list(map(value, cells.tolist())), agent.values(cells), atol=1e-5)


def test_an_exact_tables_json_has_every_position_with_its_images_and_what_queries_show(tmp_path):
    agent = trained_agent(make_task("tictactoe"), 50_000)
    assert export(agent, tmp_path / "bot.json") == len(agent.table)
    positions = json.loads((tmp_path / "bot.json").read_text())["positions"]
    assert len(positions) == 4520
    for position, entry in list(positions.items())[::20]:
        answer = agent.query(position)
        assert (entry["best"], entry["known"], len(entry["moves"])) == (answer.best, True, len(answer.actions))
        for move in answer.actions:
            listed = entry["moves"][move.action]
            assert (listed["after"], listed["reward"], listed["lookahead_q"]) == (move.after, move.reward, move.q)
            assert (listed["value"], listed["visits"]) == (agent.values([move.after])[0], move.visits)
            assert listed["over"] == (move.after not in positions)


def test_json_is_whole_or_refused_and_says_which_positions_are_guesses(tmp_path, monkeypatch):
    agent, path = trained_agent(make_task("tictactoe"), 30), tmp_path / "bot.json"
    monkeypatch.setattr("qarena.export.export_formats.MAX_MOVES", 9)
    assert export_table(path, Agent(agent.task), [agent.value_table.rows()], 32, None) == len(agent.table)
    some = dict(list(json.loads(path.read_text())["positions"].items())[::30])
    assert [entry["known"] for entry in some.values()] == [agent.query(position).known for position in some]
    assert {entry["known"] for entry in some.values()} == {True, False}
    monkeypatch.setattr("qarena.export.json_export.MOST_ROWS", 9)
    with pytest.raises(InputError, match="at most 9"):
        export_table(path, Agent(agent.task), [agent.value_table.rows()], 32, None)


def test_json_by_position_has_the_movers_values_in_any_turn_order(tmp_path):
    agent = trained_agent(make_task(DICE), 3000)
    export(agent, tmp_path / "bot.json")
    positions = json.loads((tmp_path / "bot.json").read_text())["positions"]
    assert positions.keys() == set(map(agent.rules.game.show, max_n(agent.rules.game)))
    for position in ("2,1,0,0", "2,1,1,0"):
        roll = positions[position]["moves"]["roll"]
        assert roll["value"] == agent.values([roll["after"]], int(position[4]))[0] != 0


def test_a_position_with_several_texts_is_followed_from_move_to_move(tmp_path):
    export(trained_agent(make_task("openspiel:nim(pile_sizes=1;2;3)"), 300), tmp_path / "bot.json")
    positions = json.loads((tmp_path / "bot.json").read_text())["positions"]
    moves = [move for entry in positions.values() for move in entry["moves"].values() if not move["over"]]
    assert {move.get("listed_as", move["after"]) for move in moves} == positions.keys() - {"start"}
    assert any("listed_as" in move for move in moves)


def test_json_answers_every_position_that_play_reaches_where_chance_lengthens_the_text(tmp_path):
    pig = pytest.importorskip("pyspiel").load_game("pig(winscore=6)")
    agent, random = trained_agent(make_task("openspiel:pig(winscore=6)"), 2000), np.random.default_rng(0)
    export(agent, tmp_path / "bot.json")
    positions = json.loads((tmp_path / "bot.json").read_text())["positions"]
    for _ in range(15):
        state, text = pig.new_initial_state(), "start"
        while not state.is_terminal() and state.move_number() < 12:
            entry, action = positions[text], random.choice(state.legal_actions())
            assert entry["best"] == agent.query(",".join(map(str, state.history())) or "start").best
            move = entry["moves"][agent.rules.game.name_action(agent.rules.parse(text), action)]
            state.apply_action(action)
            text = move["after"]
            if state.is_chance_node():
                state.apply_action(roll := random.choice(state.legal_actions()))
                text += f",{roll}"


def test_temperatures_are_on_the_scale_of_the_exported_values(tmp_path):
    agent = Agent(make_task("tictactoe", "classic"))  # Its values go from 0 to 1, and levels are found from -1 to 1.
    agent.calibration = calibration("tictactoe", easy=0.5)
    export(agent, tmp_path / "bot.json")
    assert json.loads((tmp_path / "bot.json").read_text())["levels"]["levels"]["easy"]["temperature"] == 0.25


@pytest.mark.parametrize(
    ("game", "name", "bits", "complaint"),
    [
        ("tictactoe", "bot.onnx", 32, r"use FILE\.json"),
        ("tictactoe", "bot.qarena", 16, "--bits is for"),
        ("connect4", "bot.json", 16, "--bits is for"),
        ("connect4", "bot.npz", 8, "--bits is for"),
    ],
)
def test_what_a_format_cannot_hold_is_refused(game, name, bits, complaint, tmp_path):
    with pytest.raises(InputError, match=complaint):
        export_table(tmp_path / name, Agent(make_task(game)), [], bits, 1)
    assert list(tmp_path.iterdir()) == []


def test_a_missing_library_or_too_large_a_model_is_refused_with_the_mend(tmp_path, monkeypatch):
    monkeypatch.setattr("qarena.export.onnx_export.MAX_BYTES", 1000)
    with pytest.raises(InputError, match="--bits 16"):
        export(random_agent("connect4"), tmp_path / "bot.onnx")
    monkeypatch.setattr("qarena.export.column_files.find_spec", lambda name: None)
    with pytest.raises(InputError, match="`onnx` extra"):
        export(random_agent("connect4"), tmp_path / "bot.onnx")
    assert list(tmp_path.iterdir()) == []
