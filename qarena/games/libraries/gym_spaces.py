"""Gymnasium's spaces, as numbers nested in tuples.

An array is a tuple of its rows, and a `Dict` is a tuple of its values in the order of their names.
"""

import ast
import math
import operator
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from qarena.core.errors import InputError
from qarena.games.libraries.names import LibraryName

MAX_NUMBERS = 1000
"""How many numbers an array may hold. A larger one is a picture, which a table never sees twice."""


@dataclass(frozen=True)
class Span:
    low: float
    high: float


Values = range | Span | tuple["Values", ...] | dict[str, "Values"]
"""What a space holds: a range for each integer in it, and a span for each real number."""

_LEAF = range | Span
_TEXT_OR_GAP = re.compile(r"""('[^']*'|"[^"]*")|(?<=[\w\].])\s+(?=[-\w\[])""")
_WRAPPER = re.compile(r"(np|numpy)\.\w+|array|tensor|OrderedDict")
_TRUTH = {"true": 1, "false": 0, "np.True_": 1, "np.False_": 0}


def values_of(name: LibraryName, space: Any, role: str) -> Values:
    """`role` is `observations` or `actions`, and only observations may be continuous."""
    spaces = name.import_library().spaces
    if isinstance(space, spaces.Discrete):
        return range(int(space.start), int(space.start) + int(space.n))
    if isinstance(space, spaces.Tuple):
        return tuple(values_of(name, part, role) for part in space)
    if isinstance(space, spaces.Dict):
        return {key: values_of(name, space[key], role) for key in sorted(space.spaces)}
    if not isinstance(space, spaces.MultiDiscrete | spaces.MultiBinary | spaces.Box):
        fault = f"{role} of the kind {type(space).__name__}"
    elif space.dtype.kind == "f" and role == "actions":
        fault = "continuous actions"
    elif math.prod(space.shape) > MAX_NUMBERS:
        raise InputError(f"{name} has {role} of {math.prod(space.shape):,} numbers, and the limit is {MAX_NUMBERS:,}")
    elif isinstance(space, spaces.MultiDiscrete):
        return _ranges(space.start, space.start + (space.nvec - 1))
    elif isinstance(space, spaces.MultiBinary):
        return _ranges(np.zeros(space.shape, int), np.ones(space.shape, int))
    else:
        return _ranges(space.low, space.high)
    box = "a Box of integers" if role == "actions" else "Box"
    raise InputError(
        f"{name} has {fault}: use Discrete, MultiDiscrete, MultiBinary, {box}, or a Tuple or Dict of those"
    )


def _ranges(low: np.ndarray, high: np.ndarray) -> Values:
    if np.ndim(low):
        return tuple(map(_ranges, low, high))
    return Span(float(low), float(high)) if low.dtype.kind == "f" else range(int(low), int(high) + 1)


def numbers_of(sample: Any) -> Any:
    """An observation as the environment gives it, in the form that qarena keeps."""
    if isinstance(sample, int):
        return int(sample)
    if isinstance(sample, tuple | list):
        return tuple(map(numbers_of, sample))
    if isinstance(sample, np.ndarray | np.generic):
        return numbers_of(sample.tolist())
    if isinstance(sample, dict):
        return tuple(numbers_of(sample[key]) for key in sorted(sample))
    if isinstance(sample, float) and not math.isfinite(sample):
        raise ValueError(f"the observation holds {sample}")
    return (int(sample) if sample.is_integer() else sample) if isinstance(sample, float) else operator.index(sample)


def sample_of(space: Any, numbers: Any) -> Any:
    """An action in the form that the space's own `sample` has. An array is new, since an environment may change it."""
    parts = getattr(space, "spaces", None)
    if isinstance(parts, dict):
        return {key: sample_of(parts[key], part) for key, part in zip(sorted(parts), numbers, strict=True)}
    if parts is not None:
        return tuple(map(sample_of, parts, numbers))
    return numbers if isinstance(numbers, int) else np.array(numbers, space.dtype)


def parts_of(values: Values) -> tuple[Values, ...]:
    return tuple(values.values() if isinstance(values, dict) else values)  # type: ignore[arg-type]


def leaves_of(values: Values) -> list[Any]:
    """The ranges and spans, in order."""
    return [values] if isinstance(values, _LEAF) else [one for part in parts_of(values) for one in leaves_of(part)]


def count(values: Values) -> int:
    return math.prod(one.stop - one.start for one in leaves_of(values))


def member(values: Values, number: int) -> Any:
    """The members of a space are numbered from 0, the last part fastest."""
    if isinstance(values, range):
        return values.start + number
    members = []
    for part in reversed(parts_of(values)):
        number, own = divmod(number, count(part))
        members.append(member(part, own))
    return tuple(reversed(members))


def each(values: Values) -> Iterator[Any]:
    return (member(values, number) for number in range(count(values)))


def named(values: Values, numbers: Any) -> Any:
    """For JSON: the same with the names of each `Dict`."""
    if isinstance(values, _LEAF) or isinstance(numbers, int):
        return numbers
    parts = list(map(named, parts_of(values), numbers))
    return dict(zip(values, parts, strict=True)) if isinstance(values, dict) else parts


def described(values: Values) -> str:
    if isinstance(values, range):
        return f"{values[0]} to {values[-1]}"
    if isinstance(values, Span):
        return "a number"
    if isinstance(values, dict):
        return "{" + ", ".join(f'"{key}": {described(part)}' for key, part in values.items()) + "}"
    return f"[{', '.join(map(described, values))}]"


def read(values: Values, text: str) -> Any:
    """Reads a member of the space from JSON, or as Python and NumPy print it. None if the text is no such member."""
    with_commas = _TEXT_OR_GAP.sub(lambda found: found[1] or ",", text.strip())
    try:
        return _fitted(values, _literal(ast.parse(with_commas, mode="eval").body))
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        return None


def _literal(node: ast.AST | None) -> Any:
    """Nothing is evaluated: `np.int64(3)` and `array([1], dtype=int8)` stand for their first argument."""
    match node:
        case ast.Call(args=[first]) if _WRAPPER.fullmatch(ast.unparse(node.func)):
            return dict(_literal(first)) if ast.unparse(node.func) == "OrderedDict" else _literal(first)
        case ast.List() | ast.Tuple():
            return list(map(_literal, node.elts))
        case ast.Dict():
            return dict(zip(map(_literal, node.keys), map(_literal, node.values), strict=True))
        case ast.Name() | ast.Attribute():
            return _TRUTH.get(ast.unparse(node))
    return ast.literal_eval(node)  # type: ignore[arg-type]


def _fitted(values: Values, written: Any) -> Any:
    if isinstance(values, range):
        if (number := numbers_of(written)) != written or not isinstance(number, int) or number not in values:
            raise ValueError(written)
        return number
    if isinstance(values, Span):  # Environments do not always keep to their bounds.
        return numbers_of(written + 0.0)
    if isinstance(values, dict) and isinstance(written, dict) and written.keys() == values.keys():
        written = [written[key] for key in values]
    elif isinstance(values, dict) or not isinstance(written, list):
        raise ValueError(written)
    return tuple(_fitted(*pair) for pair in zip(parts_of(values), written, strict=True))
