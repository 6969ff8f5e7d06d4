import pytest

from qarena.cli import waiting
from qarena.core import activity
from tests.live_runs import until


@pytest.fixture
def said(monkeypatch):
    lines = []
    monkeypatch.setattr(waiting, "PATIENCE_SECONDS", 0)
    monkeypatch.setattr(waiting.click, "echo", lambda text, **_: lines.append(text))
    monkeypatch.setattr(activity, "_open", {})
    return lines


def test_a_log_is_told_what_is_being_done_and_how_far_it_is(said):
    with activity.doing("checking the game"), activity.doing("compiling", "functions", most=70):
        activity.note_one("functions")
        activity.note_one("histories")
        with waiting.waits_shown():
            until(lambda: said)
    assert said[0].startswith("Checking the game: compiling (1 of at most 70 functions), ")


def test_a_terminals_line_is_wiped_before_the_command_prints(said, monkeypatch):
    monkeypatch.setattr(waiting.sys.stderr, "isatty", lambda: True)
    with waiting.waits_shown():
        with activity.doing("compiling"):
            until(lambda: said)
        assert "Compiling" in said[0] and said[-1] == "\r\x1b[K"
