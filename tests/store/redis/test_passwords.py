"""The password in the environment goes only to servers that the user has named."""

from contextlib import closing

import pytest

from qarena.cluster.private_redis import PrivateRedis
from qarena.core.errors import InputError
from qarena.store.disk.runs import Runs
from qarena.store.location import locate_folder, note_redis
from qarena.store.redis.client import connect
from qarena.store.redis.run_record import RunRecord
from tests.redis_servers import RedisServer


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("QARENA_STATE", str(tmp_path / "state"))
    monkeypatch.setenv("QARENA_REDIS_PASSWORD", "s3cret")
    folder = Runs(tmp_path).folder("demo")
    folder.create({}, {})
    return folder


def logins(server):
    with server.client() as client:
        return "cmdstat_auth" in client.info("commandstats")


@pytest.mark.parametrize("ending", ["", "/0", "?db=0", "#", "?db=0#x"])
def test_a_server_that_only_a_folder_names_gets_no_password(folder, redis_server, ending):
    folder.write("redis", {"url": redis_server.url + ending})
    assert locate_folder(folder).record is None
    assert not logins(redis_server)
    with pytest.raises(InputError, match="takes no password"):
        locate_folder(folder, redis_server.url)
    assert logins(redis_server)


def test_a_server_that_was_named_once_gets_that_password_and_no_other(folder, monkeypatch, tmp_path):
    with RedisServer("--requirepass", "s3cret") as server:
        RunRecord(connect(server.url), "demo").claim(folder.manifest.id, "session")
        folder.write("redis", {"url": server.url})
        assert locate_folder(folder).record is None
        assert locate_folder(folder, server.url).record
        assert locate_folder(folder).record
        with server.client(password="s3cret") as client:
            client.config_set("requirepass", "other")
        monkeypatch.setenv("QARENA_REDIS_PASSWORD", "other")
        assert locate_folder(folder).record is None
    assert [marker.read_bytes() for marker in (tmp_path / "state/servers").iterdir()] == [b""]


def test_a_private_server_is_reached_whatever_the_environment_holds(folder, tmp_path_factory):
    with closing(PrivateRedis(tmp_path_factory.mktemp("r"))) as private:
        RunRecord(connect(private.url), "demo").claim(folder.manifest.id, "session")
        note_redis(folder, private.url)
        assert locate_folder(folder).record
