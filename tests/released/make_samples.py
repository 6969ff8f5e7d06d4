"""Has the installed qarena write the samples into a new folder: `python -m tests.released.make_samples FOLDER`.

`samples` is what this gave with commit a480fe9 installed. Never replace it with the output of a later commit.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import msgpack

import qarena
from tests.redis_servers import RedisServer
from tests.released.helpers import HERE, QARENA, QUIET, answers, command, command_lines

LEVELS = """\
; Corridor
######
#@$ .#
######

; Two boxes
######
#@   #
# $$ #
# .. #
######

; Against the wall
######
#  $ #
#@   #
#  . #
######
"""
CLASSIC = {"preset": "classic"}
TILES = {"tuples": "01 45", "step": 0.5, "step_decay": 0.9, "step_interval": 10, "step_floor": 0.01, "trace": 0.3}
TILES |= {"retries": 2, "retries_after": 10}
DISCS = {"tuples": [[0, 7, 14, 21], [21, 22, 23, 6], [14, 22, 30]], "squash": True, "step": 0.1}
RATED = {"evaluation_games": 10}
# Process numbers and host names are replaced. Times that decide whether a run lives are put far in the past.
LONG_AGO = 1_000_000_000
NEUTRAL = {"host": "example", "node": "example", "namespace": "", "pid": 1000}
NEUTRAL |= {"started_at": LONG_AGO, "updated_at": LONG_AGO}


def scrubbed(value):
    if isinstance(value, list):
        return [scrubbed(item) for item in value]
    if not isinstance(value, dict):
        return value
    neutral = NEUTRAL | {"folder": f"runs/{value.get('run')}"}
    return {name: neutral[name] if name in neutral else scrubbed(item) for name, item in value.items()}


def describe(run, game):
    return {"game": game, "status": run.status().to_json()["tasks"][game], "queries": answers(run.agent(), game)}


def finished_run(name, game, episodes, settings, **flags):
    run = qarena.train(game, name=name, episodes=episodes, seed=1, set=settings, **flags, **HERE)
    if game != "sokoban":
        qarena.resume(name, episodes=episodes, **HERE)
    found = describe(run, game) | {"metrics": run.metrics()}
    return found | {
        "first": answers(run.agent(checkpoint=1), game),
        "best": answers(run.agent(checkpoint="best"), game),
    }


def killed_run(server, name, game, settings, budgets):
    """Writes one checkpoint. Then each resume is killed as soon as it has committed something."""
    run = qarena.train(game, name=name, episodes=40, seed=2, set=settings | QUIET, redis=server.url, **HERE)
    saved, state = describe(run, game), f"qarena:{{{name}/{game}}}:state"
    with server.client() as client:
        for budget in budgets:
            before = client.hget(state, "episodes")
            flags = ["--episodes", str(budget), "--redis", server.url, "--in-process", "--threads", "1"]
            with subprocess.Popen([*QARENA, "resume", name, *flags]) as process:
                while client.hget(state, "episodes") == before:
                    assert process.poll() is None
                    time.sleep(0.002)
                process.kill()
    assert len(list(Path(run.folder).rglob("*.qck"))) == 1
    return {"checkpoint": saved, "redis": describe(run, game)}


def dump(client):
    keys = {}
    readers = {b"string": client.get, b"hash": client.hgetall, b"list": lambda key: client.lrange(key, 0, -1)}
    for key in sorted(client.keys()):
        value = keys[key] = readers[client.type(key)](key)
        if key.endswith(b":record"):
            value[b"status"] = json.dumps(scrubbed(json.loads(value[b"status"]))).encode()
            value[b"expires"] = b"%d" % (LONG_AGO * 1000)
    return keys


def main(folder):
    folder.mkdir()
    os.chdir(folder)
    Path("levels.xsb").write_text(LEVELS)
    runs = {
        "exact": finished_run("exact", "tictactoe", 60, CLASSIC | RATED),
        "tiles": finished_run("tiles", "2048", 20, TILES | RATED),
        "discs": finished_run("discs", "connect4", 100, DISCS | RATED),
        "boxes": finished_run("boxes", "sokoban", None, {}, levels="levels.xsb"),
    }
    for name in ("exact", "tiles", "discs"):
        command("export", name, runs[name]["game"], "-o", f"{name}.qarena")
    qarena.tournament("tictactoe", "exact", "random", games=4, seed=1, save="games.jsonl", in_process=True)
    found = {"runs": runs, "solutions": command_lines("solve", "--resume", "boxes")}
    with RedisServer() as server, server.client() as client:
        found["killed"] = {
            "killed-exact": killed_run(server, "killed-exact", "tictactoe", CLASSIC, [30, 30]),
            "killed-tiles": killed_run(server, "killed-tiles", "2048", TILES | {"retries": 0}, [4100]),
        }
        Path("redis.msgpack").write_bytes(msgpack.packb(dump(client)))
    for path in Path("runs").glob("*/status.json"):
        path.write_text(json.dumps(scrubbed(json.loads(path.read_text())), indent=1) + "\n")
    for path in Path("runs").glob("*/redis.json"):
        # A socket that does not exist stands for the server, so that opening a sample contacts nothing.
        path.write_text(path.read_text().replace(server.url, "unix:///nonexistent/redis.sock"))
    for path in Path("runs").glob("*/.lock"):
        path.unlink()
    Path("answers.json").write_text(json.dumps(found, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
