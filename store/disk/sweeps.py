"""A sweep's folder. Its runs are ordinary ones, in folders beside it.

NAME/sweep.json      format, the game, and each run's name, seed, own settings and whole plan
NAME/session.json    the process that last worked on the sweep, and the errors of runs that could not record one
NAME/stop.json       the session that has been asked to stop
NAME/from/RUN/       the checkpoint that the runs start from, in a run folder of its own
"""

import json
import os
from typing import Any

from pydantic import BaseModel, ValidationError

from qarena.store.disk.documents import DocumentFolder
from qarena.store.disk.runs import RunFolder, Runs, is_name
from qarena.store.errors import Damaged, NewerFormat

FORMAT = 1


class SweepMember(BaseModel):
    name: str
    settings: dict[str, Any]
    """The values of the settings that the sweep varies."""
    seed: int
    plan: dict[str, Any] = {}
    """All its settings but the seed, by which a later call is known to ask for the same run."""

    @property
    def identity(self) -> str:
        return json.dumps([self.settings, self.seed], sort_keys=True)


class SweepManifest(BaseModel):
    format: int = FORMAT
    game: str
    runs: list[SweepMember]
    measure: str = "score"
    start: str | None = None
    """What `--from` was given."""


class SweepFolder(DocumentFolder):
    """Making one touches no file."""

    def exists(self) -> bool:
        return (self.root / "sweep.json").exists()

    def manifest(self) -> SweepManifest:
        """It is read afresh, because a sweep can be given more runs."""
        fields = self.read("sweep")
        if isinstance(fields, dict) and isinstance(version := fields.get("format"), int) and version > FORMAT:
            raise NewerFormat(f"sweep {self.name}", version, FORMAT)
        try:
            return SweepManifest.model_validate(fields)
        except ValidationError:
            raise Damaged(f"{self.root / 'sweep.json'} is damaged: a field is missing or wrong") from None

    def session(self) -> dict[str, Any]:
        """A session that began in another folder is not at work in this one, which is a copy or has been moved."""
        session: dict[str, Any] = {"id": "", "owner": None, "errors": {}} | (self.read("session") or {})
        return session if session.get("folder", str(self)) == str(self) else session | {"owner": None}

    def begin_session(self, session: str, owner: Any) -> None:
        self.write("session", {"id": session, "owner": owner, "errors": {}, "folder": str(self)})

    def end_session(self, session: str) -> None:
        """An owner that ends with its session need not call it."""
        if (stored := self.session())["id"] == session:
            self.write("session", stored | {"owner": None})

    def note_error(self, session: str, run: str, error: str) -> None:
        if (stored := self.session())["id"] == session:
            self.write("session", stored | {"errors": stored["errors"] | {run: error}})

    def request_stop(self) -> None:
        self.write("stop", self.session()["id"])

    @property
    def runs(self) -> Runs:
        return Runs(str(self).rpartition("/")[0] or "/")

    @property
    def starts(self) -> Runs:
        return Runs(str(self.root / "from"))

    def run(self, member: SweepMember) -> RunFolder:
        return self.runs.folder(member.name)


def sweep_names(runs: Runs) -> list[str]:
    return [name for name in runs.root.children() if is_name(name) and SweepFolder(runs.root / name).exists()]


def find_sweep(runs: Runs, sweep: str | os.PathLike[str]) -> SweepFolder | None:
    """The sweep with this name or, failing that, at this path."""
    return next(filter(SweepFolder.exists, map(SweepFolder, runs.places(os.fspath(sweep)))), None)
