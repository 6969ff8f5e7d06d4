import json
import re
import shutil
import signal

import httpx
import pytest
from click.testing import CliRunner

from qarena.cli.serve import report
from qarena.core.errors import InputError
from tests.live_runs import spawn
from tests.web.conftest import MARKUP, add_ratings, add_sweep, amend_status


def written(runs, *names):
    page = runs.parent / "report.html"
    done = CliRunner().invoke(report, [*names, "-o", page, "--runs", runs, "--json"], catch_exceptions=False)
    return json.loads(done.stdout)["runs"], page.read_text(encoding="utf-8")


def test_a_report_compares_runs_and_needs_nothing_else(runs):
    add_ratings(runs, "solved")
    names, page = written(runs, "solved", "novice", "solved")
    assert names == ["solved", "novice"]
    assert re.search(r"<title>solved: [^<]+ at 30k episodes", page)
    assert "<li>★ @1: 410 (350 to 480)</li>" in page  # A finger or a keyboard cannot hover.
    assert re.findall(r"<tr><td>([\w.]+)</td>", page) == ["episodes", "epsilon"]
    assert not re.search(r"<script|src=|url\(|@import|https?:", page)
    assert re.findall(r'href="([^"]*)"', page) == ["data:,"]


def test_namesakes_are_told_apart_and_their_text_stays_text(runs):
    other = shutil.copytree(runs / "novice", runs.parent / MARKUP / "solved")
    amend_status(runs, "solved", warnings=[MARKUP], error=MARKUP)
    add_ratings(runs, "solved", baseline=MARKUP)
    names, page = written(runs, "solved", str(other))
    assert names == ["solved", str(other)]
    assert "&lt;img" in page
    assert "<img" not in page


def test_a_sweep_has_a_row_and_a_band_for_each_group(runs):
    add_sweep(runs)
    names, page = written(runs, "tuning")
    assert names == ["tuning"]
    assert re.findall(r'data-title="finished">(.*?)<', page) == ["2 of 2", "2 of 3"]
    assert len(re.findall(r'class="qa-series qa-(?:band|interval) [^>]*><path', page)) == 2
    assert "<b>epsilon=0.1 is better</b>" in page
    assert not re.search(r"<script|<img|<form|<a ", page)


def test_a_mistake_writes_nothing(runs):
    with pytest.raises(InputError, match="did you mean"):
        written(runs, "solved", "novic")
    with pytest.raises(InputError, match=r"\.html"):
        CliRunner().invoke(report, ["solved", "-o", runs / "solved/run.json", "--runs", runs], catch_exceptions=False)
    assert not (runs.parent / "report.html").exists()


def test_the_serve_command_listens_on_loopback_and_ends_quietly(runs):
    with spawn("serve", "--port", 0, "--runs", runs, "--json") as server:
        try:
            url = json.loads(server.stdout.readline())["url"]
            assert url.startswith("http://127.0.0.1:")
            assert httpx.get(f"{url}/api/runs/solved", timeout=60, trust_env=False).json()["state"] == "finished"
        finally:
            server.send_signal(signal.SIGINT)
        assert (server.communicate()[1].strip(), server.returncode) == ("", 130)
