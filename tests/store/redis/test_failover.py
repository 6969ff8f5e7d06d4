"""A Redis that fails over, refuses for a while, or shards behind one address."""

import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from qarena.core.errors import InputError
from qarena.store.errors import CommandRefused
from qarena.store.redis.client import RedisClient, connect
from tests.live_runs import until
from tests.redis_servers import RedisServer, find_program, free_port, wait_for_port
from tests.store.helpers import Worker, new_manager, random_changes, read_all
from tests.store.redis.test_faults import ReplyDropper

PROMPT_SYNC = ("--repl-diskless-sync-delay", 0)


@contextmanager
def replicated():
    with RedisServer(*PROMPT_SYNC) as primary, RedisServer("--replicaof", "127.0.0.1", primary.port) as replica:
        until(lambda: replica.client().info()["master_link_status"] == "up")
        yield primary, replica


@contextmanager
def sentinel_of(primary, folder):
    """Gives the port of a Sentinel that has the password `watch`, and calls the primary `games`."""
    port, config = free_port(), folder / "sentinel.conf"
    config.write_text(
        f"bind 127.0.0.1\nport {port}\nrequirepass watch\nlogfile log\ndir {folder}\n"
        f"sentinel monitor games 127.0.0.1 {primary.port} 1\n"
    )
    with subprocess.Popen([find_program(), config, "--sentinel"]) as process:
        try:
            assert wait_for_port(port, process)
            yield port
        finally:
            process.kill()


def test_a_client_leaves_a_primary_that_has_become_a_replica():
    with replicated() as (old, new):
        address = ReplyDropper(old.port)
        manager = new_manager(connect(address.url))
        worker = Worker(manager)
        worker.sync(random_changes(1))
        old.client().set("last", 1)
        until(lambda: new.client().get("last"))
        new.client().replicaof("NO", "ONE")
        old.client().replicaof("127.0.0.1", new.port)
        address.port = new.port
        assert worker.sync(random_changes(2)).stats.episodes == 2
        assert read_all(manager.table) == worker.replica.rows
        address.listener.close()


def test_a_sentinel_names_the_primary(redis_server, tmp_path):
    with sentinel_of(redis_server, tmp_path) as port:
        url = f"redis+sentinel://127.0.0.1:{free_port()},127.0.0.1:{port}/games/2?sentinel_password=watch"
        connect(url).call("SET", "key", "value")
        assert redis_server.client(db=2).get("key") == b"value"
        with pytest.raises(InputError, match="no Sentinel names a primary") as raised:
            connect(url.replace("games", "other"))
        assert "watch" not in str(raised.value)


@pytest.mark.parametrize("place", ["host:1", "host:port/games", "host/games/db", "/games"])
def test_a_malformed_sentinel_url_is_refused(place):
    with pytest.raises(InputError, match="not a Redis URL"):
        connect(f"redis+sentinel://{place}")


def test_too_few_replicas_are_waited_for(redis_server):
    worker, admin = Worker(new_manager(connect(redis_server.url))), redis_server.client()
    admin.config_set("min-replicas-to-write", 1)
    with ThreadPoolExecutor() as pool:
        synced = pool.submit(worker.sync, random_changes(1))
        until(lambda: "errorstat_NOREPLICAS" in admin.info("errorstats") or synced.done())
        admin.config_set("min-replicas-to-write", 0)
        assert synced.result().stats.episodes == 1


@pytest.mark.parametrize(
    "code", ["LOADING", "MASTERDOWN", "TRYAGAIN", "BUSY", "CLUSTERDOWN", "ERR in script: -NOREPLICAS"]
)
def test_a_passing_refusal_is_tried_again(redis_server, code):
    refuse_once = f"if redis.call('INCR', 'tries') == 1 then return redis.error_reply('{code} not now') end return 7"
    assert connect(redis_server.url).script(refuse_once, []) == 7


def test_a_lasting_refusal_is_not_tried_again(redis_server):
    server = connect(redis_server.url)
    with pytest.raises(CommandRefused):
        server.script("redis.call('INCR', 'tries') return redis.error_reply('WRONGTYPE never')", [])
    assert server.call("GET", "tries") == b"1"


def test_a_server_that_refuses_scripts_over_several_slots_is_read_key_by_key():
    with RedisServer("--cluster-enabled", "yes", "--cluster-port", free_port()) as node:
        client = node.client()
        client.execute_command("CLUSTER", "ADDSLOTSRANGE", 0, 16383)
        server = RedisClient(client, "one address", patience=60)
        server.pipeline([("SET", "a", "first"), ("SET", "b", "second")])
        assert server.read_ranges([("a", 1, 2), ("b", 0, 3)]) == [b"ir", b"sec"]
