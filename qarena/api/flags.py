"""The keywords of `train`, `resume` and `sweep`. They have the names of the commands' flags."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypedDict

from qarena.cluster.launch import Placement
from qarena.runs.jobs import parse_settings
from qarena.store.disk.runs import Runs

Path = str | os.PathLike[str]


class SessionFlags(TypedDict, total=False):
    time: str | float | None
    episodes: str | int | None
    workers: int | None
    threads: int | None
    set: Mapping[str, Any] | Iterable[str]
    runs: Path | None
    redis: str | None
    ray: str | None
    detach: bool
    in_process: bool


class JobFlags(SessionFlags, total=False):
    name: str | None
    seed: int | None
    preset: str | None
    levels: Path | Sequence[Any] | None


def read_flags(flags: Mapping[str, Any], kind: type) -> tuple[Placement, Runs, dict[str, Any], dict[str, Any]]:
    """Returns where to train, the runs folder, the settings in `set`, and the other flags that are given."""
    if stray := min(flags.keys() - kind.__annotations__.keys(), default=None):
        raise TypeError(f"unexpected keyword argument {stray!r}: choose from {', '.join(kind.__annotations__)}")
    rest = given(flags)
    placement = Placement(**{key: rest.pop(key) for key in Placement.__annotations__ if key in rest})
    return placement, Runs(rest.pop("runs", None)), parse_settings(rest.pop("set", ())), rest


def given(values: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value is not None}
