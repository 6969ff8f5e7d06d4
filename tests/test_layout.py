"""The layout: the order of the folders, no import circles, the two seams, and one meaning for each class name."""

import ast
import re
from collections import Counter
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import pytest

from qarena.games.registry import BUILT_IN
from qarena.learning.registry import ALGORITHMS

ROOT = Path(__file__).parent.parent
PACKAGE = ROOT / "qarena"
ORDER = (
    *("core", "render", "store", "games", "tables", "search", "learning", "play", "puzzles", "export", "runs"),
    *("actors", "cluster", "api", "web", "cli"),
)
BARRED = dict.fromkeys(ORDER[: ORDER.index("runs")], ("ray", "redis", "fakeredis", "pickle")) | {
    "store": ("ray", "pickle"),
    "runs": ("ray", "pickle"),
}
GAME_BLIND = set(ORDER) - {"games", "puzzles", "api", "cli"}
GAME_NAMES = re.compile(rf"{'|'.join(BUILT_IN)}|twenty48|tic-tac-toe|connect ?four", re.IGNORECASE)
FAMILIES = {reference.rpartition(".")[0] for reference in ALGORITHMS.values()}


def module_name(path):
    return ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")


SOURCES = {
    module_name(path): (folder, path.read_text("utf-8"))
    for folder in ORDER
    for path in (PACKAGE / folder).rglob("*.py")
} | {module_name(path): ("api", path.read_text("utf-8")) for path in PACKAGE.glob("*.py")}


def test_every_folder_has_a_place_in_the_order_and_a_folder_of_tests():
    folders = {path.parent.name for path in PACKAGE.glob("*/__init__.py")}
    assert folders == set(ORDER)
    assert folders <= {path.name for path in (ROOT / "tests").iterdir()}


def imports(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def out_of_order(folder, source):
    for name in imports(source):
        package, part, *_ = [*name.split("."), ""]
        later = package == "qarena" and ORDER.index(part if part in ORDER else "api") > ORDER.index(folder)
        if later or f"{name}.".startswith(tuple(f"{barred}." for barred in (*BARRED.get(folder, ()), "unittest"))):
            yield name


def circle(sources):
    """Some modules that import each other in a circle. Imports inside functions and for type checkers count too."""
    graph = {
        module: {name if name in sources else name.rpartition(".")[0] for name in imports(source)} & sources.keys()
        for module, source in sources.items()
    }
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        return error.args[1]
    return None


def asks_which_algorithm(source):
    yield from (name for name in imports(source) if name.startswith(tuple(FAMILIES)))
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Compare) and re.search(r"recipe\.algorithm\b|\['algorithm'\]", ast.unparse(node)):
            yield ast.unparse(node)


def test_each_folder_imports_only_from_those_before_it():
    found = {module: list(out_of_order(folder, source)) for module, (folder, source) in SOURCES.items()}
    assert found.pop("qarena.core.jit.cache") == ["pickle"]  # That is Numba's form for this user's own machine code.
    assert {module: names for module, names in found.items() if names} == {}


def test_no_modules_import_each_other_in_a_circle():
    assert circle({module: source for module, (_, source) in SOURCES.items()}) is None


def test_generic_code_names_no_game():
    found = {module: GAME_NAMES.findall(source) for module, (folder, source) in SOURCES.items() if folder in GAME_BLIND}
    assert {module: names for module, names in found.items() if names} == {}


def test_only_the_registry_knows_which_algorithms_there_are():
    outside = [module for module in SOURCES if not module.startswith((*FAMILIES, "qarena.learning.registry"))]
    assert [(module, how) for module in outside for how in asks_which_algorithm(SOURCES[module][1])] == []


def test_html_is_made_only_in_render():
    markup = re.compile(r"</?(div|span|table|p|svg|style|button)\b")
    assert [
        module for module, (folder, source) in SOURCES.items() if folder != "render" and markup.search(source)
    ] == []
    assert [path for folder in ORDER if folder != "render" for path in (PACKAGE / folder).rglob("*.html")] == []


def test_no_two_classes_have_one_name():
    names = Counter(name for _, source in SOURCES.values() for name in re.findall(r"^class _?(\w+)", source, re.M))
    assert [name for name, count in names.items() if count > 1] == []


@pytest.mark.parametrize(
    ("folder", "source"),
    [
        ("games", "from qarena.learning.task import Task"),
        ("cluster", "def f():\n    from qarena import train"),
        ("play", "import redis"),
        ("store", "from qarena.games import connect4"),
        ("store", "import pickle"),
        ("cluster", "from unittest import mock"),
    ],
)
def test_an_import_out_of_order_is_seen(folder, source):
    assert list(out_of_order(folder, source))


def test_a_circle_is_seen():
    assert circle({"qarena.a": "from qarena.b import B", "qarena.b": "def f():\n    from qarena import a"})


@pytest.mark.parametrize("source", ["spec.recipe.algorithm == 'exact'", "from qarena.learning.ntuple.network import N"])
def test_a_question_about_the_algorithm_is_seen(source):
    assert list(asks_which_algorithm(source))
