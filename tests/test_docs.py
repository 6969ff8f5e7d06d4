"""Runs the examples of the README and the manual, each page from top to bottom in a folder of its own.

    ```sh                 each `qarena` line is run; other programs are not
    ```python             is run, in one namespace for the page
    ```toml file=NAME     is written to that file, in any language
    ```sh no-run          is only parsed, as is any line that needs a server or a cluster

Training is cut to a few hundred episodes in this process, and tournaments to two games.
"""

import ast
import re
import shlex
import shutil
from dataclasses import replace
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

import qarena
import qarena.api.run
from qarena.cli.main import COMMANDS
from qarena.cli.main import qarena as command_line
from qarena.games import kit

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w*)([^\n]*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
NEEDS_A_SERVER = re.compile(r"^(serve|scale|extend|stop|remove-keys|doctor)\b|--(ray|redis|detach)\b|://")
EPISODES = 300
SLOW_PAGES = {
    "classic-experiments",
    "experiments",
    "games",
    "plain-python",
    "sokoban",
    "textbook-algorithms",
    "your-own-algorithm",
    "your-own-game",
}

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)


def text_of(page):
    return page.read_text("utf-8")


def shorten_training(monkeypatch, rated):
    plan_job, validated, placement = qarena.api.run.plan_job, qarena.api.run.validated, qarena.api.run.Placement
    brief, tournament = {"time": None, "episodes": EPISODES, "workers": 1, "threads": 1}, qarena.tournament

    def brief_job(*arguments):
        planned = plan_job(*arguments)
        tasks = {name: task.model_copy(update=brief) for name, task in planned.job.tasks.items()}
        settings = planned.job.settings.model_copy(update={"seed": 1} | ({} if rated else {"tournament_share": 0}))
        return replace(planned, job=planned.job.model_copy(update={"tasks": tasks, "settings": settings}))

    def brief_tournament(*arguments, **keywords):
        return tournament(*arguments, **keywords | {"games": 2, "workers": None, "ray": None, "in_process": True})

    monkeypatch.setattr(qarena.api.run, "plan_job", brief_job)
    monkeypatch.setattr(qarena.api.run, "validated", lambda *arguments: validated(*arguments).model_copy(update=brief))
    monkeypatch.setattr(qarena.api.run, "Placement", lambda *_: placement(in_process=True))
    monkeypatch.setitem(vars(qarena), "tournament", brief_tournament)


def commands_in(script):
    """The words after `qarena` in each line that calls it, and the file that its output goes to."""
    for line in script.replace("\\\n", " ").splitlines():
        if re.match(r"(\S*/)?qarena ", line):
            words = shlex.split(line, comments=True)[1:]
            end = next((at for at, word in enumerate(words) if word in (">", "|", "&", "&&")), len(words))
            yield words[:end], words[end + 1] if words[end : end + 1] == [">"] else None


def run_command(words):
    if words[0] == "tournament" and "--workers" in words:
        del words[words.index("--workers") : words.index("--workers") + 2]
    briefly = {"tournament": ["--games", "2", "--in-process"], "eval": ["--games", "2"], "play": ["--delay", "0"]}
    result = CliRunner().invoke(command_line, [*words, *briefly.get(words[0], [])], input="", catch_exceptions=False)
    assert result.exit_code == 0, f"qarena {shlex.join(words)}\n{result.output}"
    return result.stdout


@pytest.mark.parametrize(
    "page", [pytest.param(page, id=page.stem, marks=[pytest.mark.slow] * (page.stem in SLOW_PAGES)) for page in PAGES]
)
def test_the_examples_run(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples", ignore=shutil.ignore_patterns("node_modules"))
    monkeypatch.chdir(tmp_path)
    for variable in ("QARENA_RUNS", "QARENA_REDIS"):
        monkeypatch.delenv(variable, raising=False)
    blocks, names = BLOCK.findall(text_of(page)), {"qarena": qarena}
    shorten_training(monkeypatch, rated=any("best" in code for language, _, code in blocks if language == "sh"))
    for language, marks, code in blocks:
        if file := re.search(r"file=(\S+)", marks):
            Path(file[1]).write_text(code, "utf-8")
        elif language == "python":
            tree = ast.parse(code)
            if "no-run" not in marks:
                exec(compile(tree, f"an example in {page.name}", "exec"), names)
        elif language == "sh":
            for words, output in commands_in(code):
                command_line.get_command(None, words[0]).make_context(words[0], words[1:])
                if "no-run" not in marks and not NEEDS_A_SERVER.search(" ".join(words)):
                    printed = run_command(words)
                    if output:
                        Path(output).write_text(printed, "utf-8")


def sections(page):
    """The text under each heading, by the heading's anchor."""
    parts = re.split(r"^#+ (.*)$", BLOCK.sub("", text_of(page)), flags=re.MULTILINE)
    anchors = (re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in parts[1::2])
    return dict(zip(anchors, parts[2::2], strict=True))


@each_page
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", BLOCK.sub("", text_of(page))):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in sections(target), f"{path}#{anchor}"


@pytest.mark.parametrize("name", COMMANDS)
def test_the_reference_has_every_flag_of_a_command_and_no_other(name):
    def flags_in(section):
        return set(re.findall(r"(?<![\w-])--?[a-z][a-z-]*", sections(ROOT / "docs/commands.md")[section]))

    options = [option for option in command_line.get_command(None, name).params if isinstance(option, click.Option)]
    flags = {flag for option in options for flag in option.opts}
    shared = flags_in("shared-flags") | (flags_in("placement-flags") if "--detach" in flags else set())
    assert flags - shared <= flags_in(name) <= flags


def test_every_public_name_is_described():
    python, own_game = text_of(ROOT / "docs/python.md"), text_of(ROOT / "docs/your-own-game.md")
    assert [name for name in qarena.__all__ if f"`qarena.{name}" not in python] == []
    assert [name for name in vars(qarena.Run) if name[0] != "_" and not re.search(f"`{name}[(`]", python)] == []
    assert [name for name in kit.__all__ if f"`{name}" not in own_game] == []
