import pytest

from qarena.store.disk.runs import Runs
from qarena.store.redis.client import connect, in_memory
from tests.redis_servers import RedisServer, redis_server  # noqa: F401
from tests.store.helpers import new_manager


@pytest.fixture(scope="session")
def shared_redis():
    with RedisServer() as server:
        yield server


@pytest.fixture(params=["fakeredis", "redis"])
def server(request):
    """An empty server of each kind."""
    server = in_memory() if request.param == "fakeredis" else connect(request.getfixturevalue("shared_redis").url)
    server.call("FLUSHALL")
    yield server
    server.close()


@pytest.fixture
def manager(server):
    return new_manager(server)


@pytest.fixture
def checkpoints(tmp_path):
    return Runs(tmp_path).folder("demo").checkpoints("game")


@pytest.fixture
def small_segments(monkeypatch):
    """A few rows to a segment and to a block, so that small tables cross many boundaries."""
    monkeypatch.setattr("qarena.store.segments.SEGMENT_BYTES", 256)
    monkeypatch.setattr("qarena.store.segments.BLOCK_ROWS", 3)
    monkeypatch.setattr("qarena.store.redis.point_reader.BLOCK_ROWS", 3)
