"""What can go wrong in the store, by what the caller should do about it."""

from qarena.core.errors import InputError, QarenaError


class Unreachable(QarenaError):
    """Redis stayed silent for longer than the caller would wait."""


class CommandRefused(QarenaError):
    """Redis does not accept a command, and would not accept it later either."""


class StorageFull(QarenaError):
    """Redis or the disk refuses writes. What was committed is intact."""


class Fenced(QarenaError):
    """Someone else has taken this writer's or coordinator's place: it must stop."""


class DataLost(QarenaError):
    """Redis no longer holds what it was given. The table must be restored from a checkpoint."""


class Diverged(QarenaError):
    """A table's values have grown without bound, or are not numbers. Only its checkpoints can be trusted."""


class FolderGone(QarenaError):
    """A run's folder has been moved or deleted, and whatever is in its place belongs to somebody else."""


class NameTaken(InputError):
    """Redis holds another run under the same name."""


class Damaged(InputError):
    """Stored bytes fail their checksum, or are cut short."""


class NewerFormat(InputError):
    def __init__(self, what: str, version: int, known: int) -> None:
        super().__init__(what, version, known)

    def __str__(self) -> str:
        return "{} has format {}, but this qarena reads formats up to {}: upgrade qarena".format(*self.args)
