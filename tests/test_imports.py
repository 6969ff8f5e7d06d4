"""Each folder imports only from those before it."""

import ast
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
ORDER = ["core", "games", "learning", "arena", "store", "actors", "cluster", "api", "web", "cli"]
BARRED = dict.fromkeys(ORDER[:4], ("ray", "redis", "fakeredis")) | {
    "store": ("ray", "pickle", "qarena.games", "qarena.arena")
}


def imports(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def breaches(folder, source):
    for name in imports(source):
        package, part, *_ = [*name.split("."), ""]
        later = package == "qarena" and ORDER.index(part if part in ORDER else "api") > ORDER.index(folder)
        if later or f"{name}.".startswith(tuple(f"{barred}." for barred in BARRED.get(folder, ()))):
            yield name


@pytest.mark.parametrize("folder", ORDER)
def test_a_folder_keeps_to_the_order(folder):
    files = list((ROOT / folder).rglob("*.py"))
    assert files
    assert [(path.name, name) for path in files for name in breaches(folder, path.read_text("utf-8"))] == []


@pytest.mark.parametrize(
    ("folder", "source"),
    [
        ("games", "from qarena.learning.task import Task"),
        ("cluster", "def f():\n    from qarena import train"),
        ("arena", "import redis"),
        ("store", "from qarena.games import connect4"),
        ("store", "import pickle"),
    ],
)
def test_a_breach_is_seen(folder, source):
    assert list(breaches(folder, source))
