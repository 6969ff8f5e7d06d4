"""The kinds of server that people have."""

import socket
import traceback
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from qarena.core.errors import InputError
from qarena.store.disk.runs import Runs
from qarena.store.redis.client import connect
from qarena.store.redis.point_reader import PointReader
from qarena.store.redis.run_record import RunRecord, runs_on
from qarena.store.redis.table import Table
from qarena.store.redis.table_manager import TableManager
from qarena.store.redis.urls import without_password
from tests.live_runs import until
from tests.redis_servers import RedisServer, redis_cluster, tls_server
from tests.s3_server import s3_bucket
from tests.store.helpers import SCHEMA, Worker, as_dict, random_changes, read_all, segment_keys

pytestmark = pytest.mark.usefixtures("small_segments")


def live_a_whole_run(server, checkpoints, inspect=lambda table: None):
    server.refuse_eviction()
    record = RunRecord(server, "demo")
    lease = record.claim("id", "session")
    lease.describe({}, {"game": "{}"})
    manager = TableManager(Table(server, "demo", "game", SCHEMA), lease.epoch, grace_seconds=0)
    assert not manager.take_over()
    manager.restore(None)
    workers = [Worker(manager, name) for name in "ab"]
    for seed in range(6):
        workers[seed % 2].sync(random_changes(seed, 100, span=400))
        manager.maintain()
    expected = workers[1].replica.rows
    assert as_dict(PointReader(manager.table).lookup(np.arange(400, dtype=np.uint64))[0]) == expected
    manager.checkpoint(checkpoints, 1)
    with checkpoints.latest() as checkpoint:
        manager.restore(checkpoint)
    assert read_all(manager.table) == expected
    inspect(manager.table)
    record.request_stop()
    assert lease.beat({}).stop and runs_on(server) == ["demo"]
    lease.release({})
    record.remove()
    assert server.scan("qarena:*") == []


def test_a_unix_socket(redis_server, checkpoints):
    live_a_whole_run(connect(f"unix://{redis_server.socket}"), checkpoints)


def test_a_password_in_the_url_or_the_environment(checkpoints, monkeypatch, tmp_path):
    with RedisServer("--requirepass", "s3c/r@t") as redis:
        for login in ("", ":wrong@"):
            with pytest.raises(InputError, match="another user or password") as raised:
                connect(redis.url.replace("//", f"//{login}"))
            assert "wrong" not in str(raised.value)
        server = connect(redis.url.replace("//", "//:s3c%2Fr%40t@") + "/3")
        assert server.address == redis.url + "/3"
        live_a_whole_run(server, checkpoints)
        monkeypatch.setenv("QARENA_REDIS_PASSWORD", "s3c/r@t")
        assert connect(server.address).call("PING")
        monkeypatch.delenv("QARENA_REDIS_PASSWORD")
        (tmp_path / "secret").write_text("s3c/r@t\n")
        monkeypatch.setenv("QARENA_REDIS_PASSWORD_FILE", str(tmp_path / "secret"))
        assert connect(server.address).call("PING")


def test_an_acl_user_confined_to_our_keys(checkpoints):
    rules = ["on", ">s3cret", "~qarena:*", "+@all", "-@dangerous", "+info"]
    with RedisServer("--user", "trainer", *rules, "--user", "default", "off") as redis:
        server = connect(redis.url.replace("//", "//trainer:s3cret@"))
        live_a_whole_run(server, checkpoints)
        assert "s3cret" not in server.address
        with pytest.raises(InputError, match="forbids"):
            server.call("GET", "other")


def test_tls_with_a_private_authority(tmp_path, checkpoints):
    with tls_server(tmp_path) as url:
        with pytest.raises(InputError, match="certificate"):
            connect(url.partition("?")[0])
        live_a_whole_run(connect(url), checkpoints)


def test_valkey(checkpoints):
    with RedisServer(program="valkey-server") as valkey:
        live_a_whole_run(connect(valkey.url), checkpoints)


def test_a_cluster_is_detected_and_spreads_the_segments(checkpoints):
    with redis_cluster() as (url, clients):

        def inspect(table):
            held = [len(client.keys(f"{table.prefix}*")) for client in clients]
            assert min(held) > 0 and sum(held) == len(segment_keys(table))

        server = connect(url)
        live_a_whole_run(server, checkpoints, inspect)
        clients[2].config_set("maxmemory-policy", "allkeys-random")
        with pytest.raises(InputError, match="evict"):
            server.refuse_eviction()


def test_checkpoints_on_s3(redis_server):
    with s3_bucket():
        runs = Runs("s3://bucket/runs")
        folder = runs.folder("demo")
        folder.create({}, {"game": "{}"})
        with pytest.raises(InputError, match="already exists"):
            folder.create({}, {})
        live_a_whole_run(connect(redis_server.url), folder.checkpoints("game"))
        with pytest.raises(ZeroDivisionError), (folder.root / "unfinished").writing() as file:
            file.write(b"half")
            file.write(bytes(1 // 0))
        for episodes in (1, 2):
            folder.append_metrics([{"episodes": episodes}])
        assert runs.names() == ["demo"] and len(Runs().find("s3://bucket/runs/demo").metrics()) == 2
        assert folder.root.children() == ["checkpoints", "metrics.jsonl", "run.json", "tasks"]
        with pytest.raises(InputError, match="cannot write"):
            Runs("s3://no-such-bucket/runs").folder("demo").create({}, {})


@pytest.mark.parametrize(("policy", "refused"), [("allkeys-lru", True), ("volatile-lru", False)])
def test_a_server_that_may_evict_our_keys_is_refused_even_without_config(policy, refused, checkpoints):
    with RedisServer("--maxmemory-policy", policy, "--rename-command", "CONFIG", "") as redis:
        if refused:
            with pytest.raises(InputError, match="set maxmemory-policy to noeviction"):
                connect(redis.url).refuse_eviction()
        else:
            live_a_whole_run(connect(redis.url), checkpoints)


@pytest.mark.parametrize(
    "url",
    [
        "redis://:s3cret@127.0.0.1:{port}",
        "redis://me:s3cret@127.0.0.1:{port}/0",
        "redis://s3cret@127.0.0.1:{port}",
        "redis://127.0.0.1:{port}?password=s3cret&db=1",
        "redis://127.0.0.1:{port}?password=x@s3cret",
        "redis://:s3cret@127.0.0.1:{port}?nonsense=1",
        "redis://:s3cret@127.0.0.1:port",
        "redis://:s3cret/s3cret@127.0.0.1:{port}",
        "redis://:s3cret#s3cret@127.0.0.1:{port}",
        "redis://:s3cret?s3cret@127.0.0.1:{port}",
        "unix://:s3cret@/no/such/socket",
        "http://:s3cret@127.0.0.1:{port}",
        ":s3cret@127.0.0.1:{port}",
        "127.0.0.1:{port}",
        "",
    ],
)
def test_a_wrong_or_dead_address_is_bad_input_and_shows_no_password(url):
    with socket.socket() as reserved:  # bound but not listening, so nobody else can answer
        reserved.bind(("127.0.0.1", 0))
        with pytest.raises(InputError) as raised:
            connect(url.format(port=reserved.getsockname()[1]))
    assert "s3cret" not in "".join(traceback.format_exception(raised.value))


def test_a_port_that_is_not_redis_or_a_database_that_is_not_there_is_bad_input(redis_server):
    with pytest.raises(InputError, match="out of range"):
        connect(f"{redis_server.url}/99")
    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor(1) as pool:
        pool.submit(lambda: listener.accept()[0].sendall(b"HTTP/1.1 400 Bad Request\r\n\r\n"))
        with pytest.raises(InputError, match="cannot reach Redis"):
            connect(f"127.0.0.1:{listener.getsockname()[1]}")


def test_a_url_keeps_all_but_its_password():
    assert (
        without_password("rediss://me:pw@host:1/2?ssl_ca_certs=ca.pem") == "rediss://me:@host:1/2?ssl_ca_certs=ca.pem"
    )
    assert without_password("unix:///run/r.sock?password=pw&db=2") == "unix:///run/r.sock?db=2"


def test_a_server_that_cannot_save_is_refused_for_that(redis_server):
    (redis_server.folder / "dump.rdb").mkdir()
    with redis_server.client() as client:
        client.config_set("save", "3600 1")
        client.bgsave()
        until(lambda: client.info()["rdb_last_bgsave_status"] == "err")
    with pytest.raises(InputError, match=r"^Redis at \S+ refuses writes because it cannot save"):
        connect(redis_server.url)
