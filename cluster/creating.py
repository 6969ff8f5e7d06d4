"""Makes the folder of a new run, with the tables that it starts from."""

from contextlib import suppress
from itertools import count

from qarena.core.errors import InputError, QarenaError
from qarena.runs.jobs import PlannedJob
from qarena.store.disk.runs import RunFolder, Runs
from qarena.store.redis.client import RedisClient
from qarena.store.redis.run_record import RunRecord


def create_run(planned: PlannedJob, runs: Runs, name: str | None, server: RedisClient | None) -> RunFolder:
    """Without a `name`, it takes the first number that is free among the `runs` and on the `server`."""
    specs = {game: spec.model_dump_json() for game, spec in planned.specs.items()}
    stem = next(iter(specs)) if len(specs) == 1 else "run"
    for candidate in (f"{stem}-{number}" for number in count(1)) if name is None else [name]:
        folder = runs.folder(candidate)
        occupied = bool(folder.root.children())
        if name is None and (occupied or (server and RunRecord(server, candidate).read())):
            continue
        if occupied and not folder.exists():
            raise InputError(f"{folder} already holds other files: choose another --name")
        try:
            folder.create(planned.job.model_dump(mode="json"), specs)
            break
        except InputError:
            if name is not None or not folder.exists():  # Otherwise another `train` took the number first.
                raise
    folder = folder.guarded(folder.manifest.id)
    try:
        for task, origin in (planned.job.started_from or {}).items():
            assert planned.start
            planned.start.copy(task, origin, folder)
    except BaseException:
        with suppress(QarenaError):
            folder.root.delete_folder()
        raise
    return folder
