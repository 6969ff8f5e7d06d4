"""Runs the examples of the README and the manual, each page from top to bottom in a folder of its own.

    ```sh                 each `qarena` line is run; other programs are not
    ```python             is run, in one namespace for the page
    ```toml file=NAME     is written to that file, in any language
    ```sh no-run          is only parsed, as is any line that needs a server or a cluster

Training is cut to a few hundred episodes in this process, and tournaments and evaluations to two games.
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
from qarena.cluster.launch import Placement, Session
from qarena.games import kit
from qarena.games.tictactoe.game import TicTacToe
from qarena.store.merging import merge_round
from tests.learning.helpers import make_task, play

ROOT = Path(__file__).resolve().parents[1]
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(DOCS.rglob("*.md"))]
MOST_WORDS = 30_000
BLOCK = re.compile(r"^```(\w*)([^\n]*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
NEEDS_A_SERVER = re.compile(r"^(serve|scale|extend|stop|remove-keys|doctor)\b|--(ray|redis|detach)\b|://")
EPISODES = 300
FEW_GAMES = {"evaluation_games": 2}
BRIEFLY = {
    "tournament": ["--games", "2", "--in-process"],
    "eval": ["--games", "2"],
    "play": ["--delay", "0"],
    "sweep": ["--episodes", str(EPISODES), "--set", "evaluation_games=2", "--in-process"],
}
SLOW_PAGES = {
    "experiments",
    "hidden-cards",
    "library-games",
    "solve-sokoban",
    "teach",
    "your-own-algorithm",
    "your-own-game",
}


def text_of(page):
    return page.read_text("utf-8")


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def command(name):
    return command_line.get_command(click.Context(command_line), name)


def shorten_training(monkeypatch, rated):
    plan_job, validated = qarena.api.run.plan_job, qarena.api.run.validated
    brief, tournament = {"time": None, "episodes": EPISODES, "workers": 1, "threads": 1}, qarena.tournament

    def brief_job(*arguments, **keywords):
        planned = plan_job(*arguments, **keywords)
        tasks = {name: task.model_copy(update=brief | FEW_GAMES) for name, task in planned.job.tasks.items()}
        settings = planned.job.settings.model_copy(update={"seed": 1} | ({} if rated else {"tournament_share": 0}))
        return replace(planned, job=planned.job.model_copy(update={"tasks": tasks, "settings": settings}))

    def brief_tournament(*arguments, **keywords):
        return tournament(*arguments, **keywords | {"games": 2, "workers": None, "ray": None, "in_process": True})

    monkeypatch.setattr(qarena.api.run, "plan_job", brief_job)
    monkeypatch.setattr(qarena.api.run, "validated", lambda *arguments: validated(*arguments).model_copy(update=brief))
    monkeypatch.setattr(qarena.api.run, "Session", lambda _: Session(Placement(in_process=True)))
    monkeypatch.setitem(vars(qarena), "tournament", brief_tournament)


def commands_in(script):
    """The words after `qarena` in each line that calls it, and the file that its output goes to."""
    for line in script.replace("\\\n", " ").splitlines():
        if re.match(r"(\S*/)?qarena ", line):
            words = shlex.split(line, comments=True)[1:]
            end = next((at for at, word in enumerate(words) if word in (">", "|", "&", "&&")), len(words))
            yield words[:end], words[end + 1] if words[end : end + 1] == [">"] else None


def run_command(words):
    result = CliRunner().invoke(command_line, [*words, *BRIEFLY.get(words[0], [])], input="", catch_exceptions=False)
    assert result.exit_code == 0, f"qarena {shlex.join(words)}\n{result.output}"
    return result.stdout


@pytest.mark.parametrize(
    "page",
    [pytest.param(page, marks=[pytest.mark.slow] * (page.stem in SLOW_PAGES)) for page in PAGES],
    ids=name_of,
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
                command(words[0]).make_context(words[0], words[1:])
                if "no-run" not in marks and not NEEDS_A_SERVER.search(" ".join(words)):
                    printed = run_command(words)
                    if output:
                        Path(output).write_text(printed, "utf-8")


def sections(page):
    """The text under each heading, by the heading's anchor."""
    parts = re.split(r"^#+ (.*)$", BLOCK.sub("", text_of(page)), flags=re.MULTILINE)
    anchors = (re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in parts[1::2])
    return dict(zip(anchors, parts[2::2], strict=True))


def links(page):
    """The file and the anchor of each link that stays within the repository."""
    found = re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", BLOCK.sub("", text_of(page)))
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in found]


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=name_of)
def test_links_lead_somewhere(page):
    broken = [(to, anchor) for to, anchor in links(page) if not to.exists() or (anchor and anchor not in sections(to))]
    assert broken == []


def test_the_index_lists_every_page_and_every_picture_is_shown():
    assert set(DOCS.glob("*/*.md")) <= {to for to, _ in links(DOCS / "README.md")}
    assert set(DOCS.glob("images/*")) <= {to for page in PAGES for to, _ in links(page)}


def test_the_source_names_only_pages_that_exist():
    folders = ("qarena", "actors", "cluster", "store", "examples", "deploy", "benchmarks")
    files = [file for folder in folders for kind in ("py", "yaml") for file in (ROOT / folder).rglob(f"*.{kind}")]
    files.append(ROOT / "examples/web/index.html")
    named = {name for file in files for name in re.findall(r"docs/[\w/-]+\.md", text_of(file))}
    assert named
    assert named <= set(map(name_of, PAGES))


def test_the_manual_keeps_to_its_length():
    assert sum(len(text_of(page).split()) for page in PAGES) <= MOST_WORDS


@pytest.mark.parametrize("name", COMMANDS)
def test_the_reference_has_every_flag_of_a_command_and_no_other(name):
    def flags_in(section):
        return set(re.findall(r"(?<![\w-])--?[a-z][a-z-]*", sections(DOCS / "reference/commands.md")[section]))

    options = [option for option in command(name).params if isinstance(option, click.Option)]
    flags = {flag for option in options for flag in option.opts}
    shared = flags_in("shared-flags") | (flags_in("placement-flags") if "--detach" in flags else set())
    assert flags - shared <= flags_in(name) <= flags


def test_every_public_name_is_described():
    python, contract = text_of(DOCS / "reference/python.md"), text_of(DOCS / "reference/game-contract.md")
    assert [name for name in qarena.__all__ if f"`qarena.{name}" not in python] == []
    assert [name for name in vars(qarena.Run) if name[0] != "_" and not re.search(f"`{name}[(`]", python)] == []
    assert [name for name in kit.__all__ if f"`{name}" not in contract] == []


@kit.game(compiled=False)
class Ending:
    """Tic-tac-toe from the tutorial's position. As a plain game, it compiles no kernel of its own."""

    rules = TicTacToe()

    def facts(self):
        return kit.Facts("ending", players=2, actions=2, symmetries=8)

    def start(self, random):
        return self.parse("XOXOXO.X.")

    def legal(self, state):
        cells = [0] * 9
        return cells[: self.rules.legal(state, cells)]

    def play(self, state, cell):
        return self.rules.play(state, cell)

    def apply_symmetry(self, state, symmetry):
        return tuple(map(int, self.rules.apply_symmetry(state, symmetry)))

    def parse(self, text):
        return self.rules.parse(text)

    def show(self, state):
        return self.rules.show(state)


def test_the_tutorials_numbers_are_those_of_the_learner_and_the_merge():
    task = make_task(f"{__name__}:Ending", learning_rate=0.5)

    def changes_after(episodes):
        play(learner := task.algorithm.learner([0], 1), episodes)
        return learner.table.cut().rows()

    def of_the_row(changes):
        """The other row is that of X's winning move, after which nothing is to come."""
        (row,) = changes.columns["value"].nonzero()[0]
        return changes.columns["value"][row], changes.columns[keep][row]

    keep = next(column.keep for column in task.algorithm.schema if column.name == "value")
    once, twice, thrice = map(changes_after, (1, 2, 3))
    (merged,) = merge_round(task.algorithm.schema, [iter([once]), iter([twice])])
    (a, keep_a), (b, keep_b), (alone, _), (together, kept) = map(of_the_row, (once, twice, thrice, merged))
    page = text_of(DOCS / "tutorial/how-it-learns.md")
    assert f"= 0 + 0.5 x -1 = {a:g}\n" in page
    assert f"after 1, 2 and 3 updates: {a:g}, {b:g}, {alone:g}\n" in page
    assert f"worker A: change {a:g}, keep {keep_a:g}\nworker B: change {b:g}, keep {keep_b:g}\n" in page
    assert f"merged change = {a + b:g} x {1 - kept:g} / {2 - keep_a - keep_b:g} = {together:g}\n" in page
    assert together == alone
    assert f">0 → {a:g}<" in text_of(DOCS / "images/td-update.svg")
    assert f">{together:g}<" in text_of(DOCS / "images/round.svg")
