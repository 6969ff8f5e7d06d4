"""Turns an error in somebody's game, from Python or from Numba, into a few lines that point at theirs."""

import inspect
import linecache
import re
import sys
import traceback
from pathlib import Path

PLAIN_ADVICE = "\nOr write @game(compiled=False) above the class: any Python then works, at a fraction of the speed."

_NUMBA_PLACE = re.compile(r'File "(.+?)", line (\d+):')
_NUMBA_CALLEE = re.compile(r"Function\(<function ([\w.]+) at 0x")
_NUMBA_PREAMBLE = re.compile(r"\x1b\[[\d;]*m|(TypingError: )?Failed in nopython mode pipeline.*|\.? Raised from .*")
_NUMBA_CAUSE = "Rejected as the implementation raised a specific error:"
_REWORDINGS = (
    (r"Untyped global name '(\w+)'.*<class 'function'>", r"put @inline above \1, so that compiled code can call it"),
    (
        r"Untyped global name '(\w+)'.*<class '(list|dict|set)'>",
        r"\1 is a \2, which compiled code cannot read: make it a tuple or a NumPy array",
    ),
    (r".*reflected list.*", "compiled code cannot read a global list: make it a tuple or a NumPy array"),
    (r"Untyped global name '(\w+)'.*", r"compiled code cannot use \1"),
    (r"Cannot unify (.+) and (.+) for .*", r"a value is \1 on one path and \2 on another: give it one type"),
    (
        r"Unknown attribute '(_\w+)' of type .*",
        r"methods that start with _ are not compiled: rename \1, or make it an @inline function",
    ),
)


def source_file(game: object) -> str:
    return getattr(sys.modules.get(type(game).__module__), "__file__", None) or ""


def explain_crash(error: BaseException, file: str) -> str:
    """For an error raised while the code in `file` ran as Python."""
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == file]
    if isinstance(error, SyntaxError) and error.filename == file:
        return pointing(f"SyntaxError: {error.msg}", file, error.lineno)
    return pointing(f"{type(error).__name__}: {error}", file, lines[-1] if lines else None)


def explain_compile_error(error: Exception, game: object) -> str:
    """Numba reports each enclosing call as well, the innermost first. Only that one is the author's concern."""
    file, text = source_file(game), _NUMBA_PREAMBLE.sub("", str(error))
    place = next((found for found in _NUMBA_PLACE.finditer(text) if _is_authors(found[1], file)), None)
    report = text[: place.start()] if place else text
    reason = _reason(report.rpartition(_NUMBA_CAUSE)[2])
    if place:
        return pointing(f"Numba cannot compile this: {reason}", str(Path(place[1]).resolve()), int(place[2]))
    return pointing(f"Numba cannot compile this: {reason}", file, _line_of_callee(report, game))


def _is_authors(path: str, file: str) -> bool:
    return Path(path).resolve().parent == Path(file).resolve().parent


def _reason(report: str) -> str:
    first = next((line.strip() for line in report.splitlines() if line.strip(" -")), "it gives no reason")
    if first.startswith("No implementation") and (call := re.search(r">>> (.*)", report)):
        first = f"there is no {call[1]}"
    first = re.sub(r"Literal\[(\w+)\]\(.*?\)", r"\1", first).replace("unicode_type", "str")
    for pattern, rewording in _REWORDINGS:
        if match := re.fullmatch(pattern, first):
            return match.expand(rewording)
    return first


def _line_of_callee(report: str, game: object) -> int | None:
    """Some errors come without a line, but name the function that was being compiled."""
    module = sys.modules.get(type(game).__module__)
    for name in reversed(_NUMBA_CALLEE.findall(report)):
        function = getattr(type(game) if "." in name else module, name.rpartition(".")[2], None)
        if inspect.isfunction(function) and function.__code__.co_filename == source_file(game):
            return function.__code__.co_firstlineno
    return None


def pointing(reason: str, file: str, line: int | None) -> str:
    if line is None:
        return f"{file}: {reason}" if file else reason
    linecache.checkcache(file)
    return f"{file}, line {line}: {reason}\n    {linecache.getline(file, line).strip()}".rstrip()
