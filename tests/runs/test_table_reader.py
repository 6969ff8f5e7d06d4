import subprocess
import sys

import pytest

from qarena.core.errors import InputError
from qarena.runs.table_reader import find_task, open_table
from qarena.store.errors import DataLost
from qarena.store.location import locate
from qarena.store.redis.client import connect
from tests.redis_servers import RedisServer, redis_server  # noqa: F401
from tests.stored_runs import StoredRun


@pytest.fixture(autouse=True)
def _look_again_at_every_read(monkeypatch):
    monkeypatch.setattr("qarena.runs.table_reader._RECHECK_SECONDS", 0)


@pytest.fixture
def live(tmp_path, redis_server):  # noqa: F811
    """In the classic preset every episode visits exactly one first move, so visits tell which table was read."""
    return StoredRun(tmp_path, redis=redis_server.url, preset="classic")


def episodes_in(answer):
    return sum(move.visits for move in answer.actions)


def episodes_by_each_road(source):
    answers = [source.query(["start"])[0], source.follow().query("start"), source.agent().query("start")]
    [episodes] = set(map(episodes_in, answers))
    return episodes


def test_one_source_follows_a_run_through_its_end_and_a_resume(live, tmp_path, redis_server):  # noqa: F811
    with open_table("demo", "Tic-Tac-Toe", runs=tmp_path) as source:
        assert episodes_by_each_road(source) == 0
        snapshot = source.agent()
        live.train(100).checkpoint().train(50)
        assert (episodes_by_each_road(source), source.live) == (150, True)
        assert episodes_in(snapshot.query("start")) == 0

        redis_server.kill()
        assert (episodes_by_each_road(source), source.live) == (100, False)
        with RedisServer() as other:
            live.start(other.url)
            live.train(7)
            assert (episodes_by_each_road(source), source.live) == (107, True)


def test_rows_that_a_restore_took_away_are_not_remembered(live, tmp_path):
    live.train(100)
    with open_table("demo", runs=tmp_path) as source:
        assert episodes_by_each_road(source) == 100
        live.manager.restore(None)
        assert episodes_by_each_road(source) == 0


def test_after_a_run_the_newer_of_redis_and_the_checkpoint_is_read(live, tmp_path, redis_server):  # noqa: F811
    live.train(100).checkpoint().train(50).lease.release({})
    with open_table("demo", runs=tmp_path, redis=redis_server.url) as source:
        assert episodes_by_each_road(source) == 150
        live.start()  # resumed elsewhere
        live.train(200).checkpoint()
        assert episodes_by_each_road(source) == 300


def test_a_lost_segment_gives_the_checkpoint_with_a_warning_or_else_an_error(live, tmp_path, redis_server, caplog):  # noqa: F811
    table = live.train(100).checkpoint().train(50).manager.table
    table.server.delete(table.keys(table.view().entries[-1]))
    assert episodes_by_each_road(open_table("demo", runs=tmp_path)) == 100
    assert "lost or damaged a segment" in caplog.text
    with pytest.raises(DataLost):
        open_table("demo", runs=tmp_path / "elsewhere", redis=redis_server.url).query(["start"])


def test_checkpoints_by_number_and_the_champion(live, tmp_path):
    live.train(10).checkpoint().train(20).checkpoint().train(40)
    assert episodes_by_each_road(open_table("demo@1", runs=tmp_path)) == 10
    assert episodes_by_each_road(open_table("demo@best", runs=tmp_path)) == 30
    live.folder.set_champion("tictactoe", 1)
    with open_table(f"{live.folder}@best", None) as best:
        assert episodes_by_each_road(best) == 10
        live.folder.set_champion("tictactoe", 2)
        assert episodes_by_each_road(best) == 30
    with pytest.raises(InputError, match="it has 1, 2"):
        open_table("demo@3", runs=tmp_path)


def test_the_newest_checkpoint_stands_as_the_best_until_it_has_lost(live, tmp_path):
    live.train(10).checkpoint().train(20).checkpoint().folder.set_champion("tictactoe", 1)
    for rated, episodes in [([None, 1], 30), ([None, 1, 2], 10)]:
        live.folder.write("ratings", {"tictactoe": {"ratings": [{"checkpoint": number} for number in rated]}})
        assert episodes_by_each_road(open_table("demo@best", runs=tmp_path)) == episodes


def test_redis_alone_is_enough_and_a_query_changes_nothing(live, tmp_path, redis_server):  # noqa: F811
    live.train(100)
    server = connect(redis_server.url)
    before = [server.call("DUMP", key) for key in server.scan("*")]
    with open_table("demo", "tictactoe", runs=tmp_path / "elsewhere", redis=redis_server.url) as source:
        assert episodes_in(source.query(["start", "XOXOX.O.."])[0]) == 100
    assert [server.call("DUMP", key) for key in server.scan("*")] == before
    with pytest.raises(InputError, match="in its folder"):
        open_table("demo@1", runs=tmp_path / "elsewhere", redis=redis_server.url)


def test_point_queries_of_an_n_tuple_table_equal_those_of_the_whole_table(tmp_path, redis_server):  # noqa: F811
    run = StoredRun(tmp_path, "connect4", redis_server.url).train(300)
    run.manager.compact()
    run.train(300).checkpoint()
    positions = ["start", "4453", "444444", "1212121"]
    answers = open_table("demo", "connect4", runs=tmp_path).query(positions)
    whole = open_table("demo@1", "connect4", runs=tmp_path).agent()
    assert answers == [whole.query(position) for position in positions]
    assert answers == open_table("demo@1", "connect4", runs=tmp_path).query(positions)
    assert len({move.q for move in answers[1].actions}) > 1


def test_mistakes_name_their_mend(tmp_path):
    StoredRun(tmp_path)
    location = locate("demo", tmp_path)
    assert find_task(location, "ttt") == find_task(location, None) == "tictactoe"
    for game, which, words in [
        ("connect4", None, "did not train connect4: it has tictactoe"),
        ("tictacto", None, "did you mean 'tictactoe'"),
        (None, "worst", 'a number or "best"'),
        (None, None, "no values for tictactoe yet"),
    ]:
        with pytest.raises(InputError, match=words):
            open_table(location, game, which)


def test_reading_imports_no_ray():
    subprocess.run(
        [sys.executable, "-c", "import sys, qarena.runs.table_reader; assert 'ray' not in sys.modules"], check=True
    )
