import shutil

import pytest

from tests.redis_servers import redis_server  # noqa: F401
from tests.released.helpers import PROGRAMS, SAMPLES


@pytest.fixture(autouse=True)
def desk(tmp_path, monkeypatch):
    """Every test works in a folder of its own, which holds a copy of the samples and the programs."""
    for source in (SAMPLES, PROGRAMS):
        shutil.copytree(source, tmp_path, dirs_exist_ok=True)
    for variable in ("QARENA_RUNS", "QARENA_REDIS", "QARENA_TOKEN"):
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.chdir(tmp_path)
    return tmp_path
