"""Keys for Python values that are the same in every process, as Python's own `hash` is not.

A key is the XXH3 hash of a value's canonical form, packed as MessagePack. Stored tables rest on it, so it can never
change. Equal values have one canonical form: `1`, `1.0` and `True` do, and so do two sets built in different orders.
"""

import dataclasses
from collections.abc import Callable, Iterable, Mapping, Set
from enum import Enum, Flag
from functools import cached_property, lru_cache
from numbers import Integral
from operator import attrgetter
from types import BuiltinFunctionType, FunctionType
from typing import Any

import numpy as np
from msgpack import Packer
from xxhash import xxh3_64_intdigest

_ATOMS = frozenset((int, str, bytes, type(None)))
_MOVE_BITS = 48


def stable_key(value: object) -> int:
    """A signed 64-bit integer. One that is given is kept. Raises `TypeError` for a value whose content is hidden."""
    form = _canonical(value)
    if type(form) is int and -(2**63) <= form < 2**63:
        return form
    return xxh3_64_intdigest(_packed(form)) - 2**63


def action_of(move: object) -> int:
    """The integer that stands for a move in kernels and tables. A move that is a small integer stands for itself."""
    try:
        return _action_of(move)
    except TypeError:  # A list has no hash to be remembered by.
        return _action_of.__wrapped__(move)


@lru_cache(2**16)
def _action_of(move: object) -> int:
    key = stable_key(move)
    return key if abs(key) < 2**_MOVE_BITS else key % 2**_MOVE_BITS


def packed_size(value: object) -> int:
    return len(_packed(_canonical(value)))


def _packed(form: Any) -> bytes:
    return Packer(default=_long_integer, buf_size=256).pack(form)


def _long_integer(number: int) -> dict[str, str]:
    return {"int": hex(number)}


def _canonical(value: Any) -> Any:
    """Atoms and sequences stand for themselves. Anything else is a dictionary with one entry, which names its kind."""
    return value if type(value) in _ATOMS else _converters[type(value)](value)


def _sequence(items: Any) -> Any:
    if _ATOMS.issuperset(map(type, items)):
        return items
    return [item if type(item) in _ATOMS else _converters[type(item)](item) for item in items]


def _unordered(kind: str, items: Iterable[Any]) -> Any:
    forms = _sequence(list(items))
    return {kind: sorted(forms) if set(map(type, forms)) in ({int}, {str}) else sorted(forms, key=_packed)}


def _float(value: float) -> int | float:
    return int(value) if float(value).is_integer() else float(value)


def _converter(cls: Any) -> Callable[[Any], Any]:
    """A class counts by its name without its module, because the module of a game's file is named by its text."""
    name = cls.__qualname__
    if dataclasses.is_dataclass(cls):
        getters = [attrgetter(field.name) for field in dataclasses.fields(cls) if field.compare]
        return lambda value: {name: _sequence([get(value) for get in getters])}
    converters: dict[Any, Callable[[Any], Any]] = {
        (tuple, list): _sequence,
        (Integral, np.bool_): int,
        (float, np.floating): _float,
        str: str.__str__,
        (bytes, bytearray): bytes,
        Flag: lambda flag: {name: flag.value},
        Enum: lambda member: {name: member.name},
        Set: lambda items: _unordered("set", items),
        Mapping: lambda mapping: _unordered("dict", mapping.items()),
        np.ndarray: lambda array: _canonical(array.tolist()),
        (type, FunctionType, BuiltinFunctionType): lambda named: {"name": named.__qualname__},
    }
    found = (convert for kinds, convert in converters.items() if issubclass(cls, kinds))
    return next(found, lambda value: {name: _content(value)})


class _Converters(dict[type, Callable[[Any], Any]]):
    def __missing__(self, cls: type) -> Callable[[Any], Any]:
        return self.setdefault(cls, _converter(cls))


_converters = _Converters()


def _content(value: Any) -> Any:
    """What the `copy` module would rebuild an object from, without the attributes that only cache something."""
    if type(value) is object:
        raise TypeError("one object() cannot be told from another")
    reduced = value.__reduce_ex__(4)
    if isinstance(reduced, str):
        return reduced
    arguments, state, items, pairs = (*reduced[1:], None, None, None)[:4]
    parts = state if isinstance(state, tuple) else (state,)  # An object with slots has two dictionaries.
    kept = [_without_caches(type(value), part) if isinstance(part, dict) else part for part in parts]
    return _sequence([arguments, kept, list(items or ()), dict(pairs or ())])


def _without_caches(cls: type, attributes: dict[Any, Any]) -> dict[Any, Any]:
    return {name: value for name, value in attributes.items() if not _is_cache(cls, str(name))}


@lru_cache(2**12)
def _is_cache(cls: type, name: str) -> bool:
    return "hash" in name.split("_") or isinstance(getattr(cls, name, None), cached_property)
