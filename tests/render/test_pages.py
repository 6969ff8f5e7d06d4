"""Boards, answers and curves, as pages and notebooks get them."""

import re
from pathlib import Path
from types import SimpleNamespace
from xml.etree.ElementTree import fromstring

import nbformat
import pytest
from nbclient import NotebookClient
from traitlets.config import Config

from qarena.games.registry import make
from qarena.games.rules import Rules
from qarena.play.answers import ActionValue, Answer
from qarena.puzzles.sokoban.heuristics import LOST
from qarena.render.answers import AnswerView, MoveView, answer_html, move_buttons, move_table
from qarena.render.boards import board_html
from qarena.render.charts import Curve, curves_chart
from qarena.render.comparison import Comparison, RunReport
from qarena.render.history import History, Point
from qarena.render.pages import _templates
from qarena.render.scales import STRENGTH
from tests.games.helpers import EXAMPLES
from tests.web.conftest import MARKUP


@pytest.mark.parametrize(
    ("game", "position", "cells"),
    [
        ("tictactoe", "XOXOXO...", {"6": (2, 0), "7": (2, 1), "8": (2, 2)}),
        ("connect4", "1111112", {"2": (4, 1), "3": (5, 2), "4": (5, 3), "5": (5, 4), "6": (5, 5), "7": (5, 6)}),
        ("2048", "2,0,0,0/0,0,0,0/0,0,0,0/0,0,0,0", {}),
        ("sokoban", "######|#@ $.#|######", {"rR": (1, 4)}),
    ],
)
def test_a_move_is_marked_on_the_cell_that_it_fills(game, position, cells):
    rules = Rules(make(game))
    assert rules.move_cells(rules.parse(position)) == cells


def test_a_push_into_a_dead_end_is_called_lost():
    rules, position = Rules(make("sokoban")), "######|#    #|# $ .#|#@   #|######"
    moves = [ActionValue("uR", -2.0, 0, -1, ""), ActionValue("rU", LOST - 1, 0, -1, "")]
    page = answer_html(Answer(position, False, rules.game.grid(rules.parse(position)), moves, -2, "uR").view(rules))
    assert re.findall("<i>(.*?)</i>", page) == ["lost", "-2"]


@pytest.mark.parametrize(
    ("kind", "figures", "marks"),
    [
        ({}, [["192,000", "best"], ["190,750", "-1,250"]], ["192,000", "190,750"]),
        ({"relative": True}, [["best"], ["-1,250"]], ["best", "-1,250"]),
        ({"valued": False}, [], ["", ""]),
    ],
)
def test_values_that_are_no_scores_are_shown_only_as_differences(kind, figures, marks):
    moves = [MoveView("a", 192_000, None, 0, (0, 0)), MoveView("b", 190_750, None, 0, (0, 1))]
    page = fromstring(answer_html(AnswerView("nim", True, [["", ""]], moves, unit="points", **kind)))
    assert [[cell.text for cell in row[2:]] for row in page.findall(".//tr[@data-move]")] == figures
    assert [mark.text or "" for mark in page.iter("i")] == marks
    assert [caption.text for caption in page.iter("caption")] == ["Unit: points."] * bool(figures)


def test_the_labels_of_a_game_stay_text():
    move = MoveView(MARKUP, 1, 1, 0, (0, 0))
    pages = [
        board_html(MARKUP, [[MARKUP]]),
        answer_html(AnswerView("nim", False, [[""]], [], MARKUP)),
        answer_html(AnswerView("nim", False, [[""]], [move], unit=MARKUP)),
        move_buttons([move]),
        move_table(AnswerView("nim", False, [[""]], [move._replace(label=MARKUP)]), playable=True),
    ]
    for page in map(fromstring, pages):
        assert MARKUP in page.itertext()
        assert not any(element.tag == "img" or "onerror" in element.attrib for element in page.iter())


def evaluations(*episodes):
    return [
        {"kind": "evaluation", "task": "nim", "episodes": count, "score": at, "measure": "luck"}
        for at, count in enumerate(episodes)
    ]


def y_labels(chart):
    return [text.text for text in chart.find(".//g[@class='axis y always_show']").iter("text")]


def test_a_curve_holds_only_what_was_last_measured():
    old, new = evaluations(10, 20)
    history = History([old, new | {"measure": "playouts", "interval": [0.5, 2]}], "nim", "episodes")
    assert (history.measure, history.scores()) == ("playouts", [Point(20, 1, [0.5, 2])])


def test_a_strength_is_read_as_an_opponent_and_a_gain_has_its_own_curve():
    found = [{"score": 5, "interval": [4, 6], "rating": None}, {"score": 10.55, "interval": [9, 12], "rating": 540}]
    lines = [line | one | {"measure": STRENGTH} for line, one in zip(evaluations(10, 20), found, strict=True)]
    comparison = Comparison("nim", [RunReport("run", SimpleNamespace(tasks={"nim": None}), lines)])
    curve, [gain] = comparison.learning("episodes"), comparison.training_charts()
    assert curve.readings[0].texts[-1] == "mcts:1500 (mcts:510 to mcts:4100) at 20 episodes"
    assert y_labels(fromstring(curve.svg)) == ["mcts:30", "mcts:100", "mcts:300", "mcts:1000", "mcts:3000"]
    assert gain.readings[0].texts == ["540 at 20 episodes"]


def test_a_notebook_says_who_shares_a_win_and_what_was_never_learned():
    rules = Rules(make(f"{EXAMPLES}/coins.py:Coins"))
    for position, words in [("/1,90,90", "The second and third players share the win."), ("/7,7,7", "is drawn.")]:
        assert words in Answer(position, True, [[""]], result="draw", _rules=rules)._repr_html_()
    moves = [ActionValue("left", None, 0, 0, ""), ActionValue("right", -4.0, 0, 0, "")]
    page = Answer("7,4/1,90,90", False, [["7", "4"]], moves, -4.0, "right", _rules=rules, known=False)._repr_html_()
    assert "has not learned this position" in page
    assert re.findall("<td>([^<]+)</td>", page) == ["-4", "best", "0", "?", "?", "0"]


def test_advice_shows_its_commands_as_code_and_the_rest_as_text():
    task = SimpleNamespace(evaluation=SimpleNamespace(advice=f"Try `--time 50ms` {MARKUP}"), settled=False)
    notice = fromstring(_templates().get_template("parts.html").module.advice(task))
    assert (notice.find("code").text, notice.find("code").tail) == ("--time 50ms", f" {MARKUP}")


def test_a_metric_gets_a_chart_only_if_it_was_recorded():
    line = {"kind": "progress", "task": "nim", "seconds": 1, "episodes": 9, "per_episode": {"moves": 3}}
    run = RunReport("run", SimpleNamespace(tasks={"nim": None}), [line | {"td_error": 0.25, "epsilon": None}])
    shown = {chart.title: chart.readings[0].texts for chart in Comparison("nim", [run]).training_charts()}
    assert shown == {"Episode length": ["3 at 9 episodes"], "TD error": ["0.25 at 9 episodes"]}


def test_runs_on_different_levels_get_no_verdict():
    line = {"kind": "evaluation", "task": "maze", "seconds": 1, "measure": "share", "result": {"solved": 1}}

    def verdict(*levels):
        status = SimpleNamespace(tasks={"maze": None})
        runs = [
            RunReport(name, status, [line | {"score": score}], {"maze": {"levels": some}})
            for name, score, some in zip("ab", (0.5, 0.6), levels, strict=True)
        ]
        return Comparison("maze", runs).verdict().headline

    assert (verdict(10, 10), verdict(10, 20)) == ("b is better", "No verdict")


def test_a_long_curve_is_thinned_and_keeps_its_end():
    scores = History(evaluations(*range(5001)), "nim", "episodes").scores()
    assert (len(scores) <= 120, scores[-1]) == (True, Point(5000, 5000))


@pytest.mark.parametrize("heights", [[0], [1, 1], [-3, -3], [1e-9, 2e-9], [0.5, 1, 0.75], [3e5, 3e5 + 1], [-5, 4e9]])
def test_any_curve_lies_within_its_chart_and_on_labelled_axes(heights):
    chart = fromstring(curves_chart("", "", [Curve("run", 0, [*map(Point, range(9), heights)])], "seconds").svg)
    dots = [(float(dot.get("cx")), float(dot.get("cy"))) for dot in chart.iter("circle")]
    assert len(dots) == len(heights)
    assert all(0 <= x <= 440 and 0 <= y <= 230 for x, y in dots)
    assert (dots[0][1] > dots[-1][1]) == (heights[0] < heights[-1])
    labels = y_labels(chart)
    assert len(set(labels)) == len(labels) >= 2


@pytest.mark.slow
def test_the_teaching_notebook_runs_and_draws(tmp_path):
    notebook = nbformat.read(Path(__file__).parents[2] / "examples/teaching.ipynb", as_version=4)
    sockets = {"transport": "ipc", "ip": "kernel"}  # files in the working folder, not ports
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path)
        patch.setenv("IPYTHONDIR", str(tmp_path))
        NotebookClient(notebook, timeout=600, config=Config({"KernelManager": sockets})).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    drawn = "".join(output.get("data", {}).get("text/html", "") for output in outputs)
    assert all(part in drawn for part in ('class="qa-chart"', 'class="qa-moves"', "The game is drawn."))
    right = re.findall(r"epsilon [\d.]+: (\d+) of", "".join(output.get("text", "") for output in outputs))
    assert int(right[0]) < int(right[1]) < int(right[2])  # the lesson on exploring
    assert [output.text for output in outputs if output.get("name") == "stderr"] == []
