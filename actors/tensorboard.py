"""Copies a run's metrics to TensorBoard event files, in the folder `tensorboard` of the run."""

from collections.abc import Iterable, Mapping
from importlib.util import find_spec
from typing import Any

from qarena.core.errors import InputError
from qarena.core.settings import flattened
from qarena.store.disk.runs import RunFolder
from qarena.store.disk.storage_path import StoragePath

_NOT_SCALARS = ("at", "episodes")


def check_tensorboard(runs: StoragePath) -> None:
    if find_spec("tensorboardX") is None:
        raise InputError("tensorboard=true needs tensorboardX: pip install 'qarena[tensorboard]'")
    if not runs.local:
        raise InputError(f"tensorboard=true needs a runs folder on a disk, and {runs} is not one")


class TensorBoardLog:
    """A step is an episode. A run that had no event files yet gets its earlier metrics too."""

    def __init__(self, folder: RunFolder) -> None:
        self._folder = folder
        self._writer: Any = None

    def write(self, lines: Iterable[Mapping[str, Any]]) -> None:
        """`lines` are already in the metrics file."""
        if self._writer is None:
            from tensorboardX import SummaryWriter

            path = self._folder.root / "tensorboard"
            lines = lines if path.exists() else self._folder.metrics()
            self._writer = SummaryWriter(str(path))
        for line in lines:
            if line["kind"] in ("progress", "evaluation"):
                for name, value in flattened(line).items():
                    if isinstance(value, int | float) and name not in _NOT_SCALARS:
                        tag = f"{line['task']}/{line['kind']}/{name.removeprefix('result.')}"
                        self._writer.add_scalar(tag, value, line["episodes"], line["at"])
        self._writer.flush()

    def close(self) -> None:
        if self._writer:
            self._writer.close()
