"""Single queries a second that `qarena serve` answers from finished exact tables.

    python -m benchmarks.serve [SECONDS]

The client shares the machine. It asks about positions from random games, on connections that it keeps open.
Tic-tac-toe's recur, and mostly meet a kept reply. Connect Four's are distinct, and too many to be kept.
"""

import asyncio
import json
import random
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from itertools import cycle
from typing import Any
from urllib.parse import quote, urlsplit

import psutil

from benchmarks.common import QARENA, qarena, report, scratch_runs
from qarena.core.random import seeded
from qarena.games.registry import make
from qarena.games.rules import Rules

TABLES = {"tictactoe": ["--episodes", "100k"], "connect4": ["--episodes", "200k", "--preset", "classic"]}
_QUIET = ["--set", "tournament_share=0", "--set", "evaluation_games=0"]
_DEEP = "/api/runs/connect4/connect4/query?position=start&depth=10"


def paths(game: str, count: int = 30_000) -> list[str]:
    rules, choices = Rules(make(game)), random.Random(0)
    found: list[str] = []
    while len(found) < count:
        state = rules.start(seeded(0))
        while actions := rules.legal(state):
            found.append(f"/api/runs/{game}/{game}/query?position={quote(rules.game.show(state))}")
            state = rules.play(state, choices.choice(actions))[0]
    return found if game == "tictactoe" else list(dict.fromkeys(found))


async def ask(port: int, asked: Iterator[str], seconds: float) -> list[float]:
    """The time that each request took, one after another on one connection. There is at least one."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    latencies: list[float] = []
    end = time.perf_counter() + seconds
    while (began := time.perf_counter()) < end or not latencies:
        writer.write(f"GET {next(asked)} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
        head = await reader.readuntil(b"\r\n\r\n")
        body = await reader.readexactly(int(head.partition(b"content-length:")[2].split()[0]))
        if not head.startswith(b"HTTP/1.1 200"):
            raise RuntimeError(body.decode())
        latencies.append(time.perf_counter() - began)
    writer.close()
    return latencies


async def measure(
    server: psutil.Process, port: int, asked: list[str], connections: int, seconds: float
) -> dict[str, Any]:
    endless = cycle(asked)
    await ask(port, endless, 0)  # opens the table
    await ask(port, endless, seconds / 5)
    began, used = time.perf_counter(), sum(server.cpu_times()[:2])
    batches = await asyncio.gather(*(ask(port, endless, seconds) for _ in range(connections)))
    latencies = [latency for batch in batches for latency in batch]
    return {
        "queries_per_second": round(len(latencies) / (time.perf_counter() - began)),
        "median_ms": round(1000 * statistics.median(latencies), 2),
        "p99_ms": round(1000 * statistics.quantiles(latencies, n=100)[-1], 2),
        "server_cpu_ms_per_query": round(1000 * (sum(server.cpu_times()[:2]) - used) / len(latencies), 3),
    }


async def cases(server: psutil.Process, port: int, seconds: float) -> dict[str, Any]:
    asked, results = {game: paths(game) for game in TABLES}, {}
    for game in TABLES:
        for connections in (1, 8):
            results[f"{game}, {connections} connection(s)"] = await measure(
                server, port, asked[game], connections, seconds
            )
    await ask(port, iter([_DEEP]), 0)  # compiles the search
    searching = asyncio.create_task(ask(port, cycle([_DEEP]), 1.5 * seconds))
    results["connect4, 8 connection(s), during searches"] = await measure(server, port, asked["connect4"], 8, seconds)
    await searching
    return results


def main(seconds: float) -> None:
    with scratch_runs() as runs:
        rows = {}
        for game, flags in TABLES.items():
            status = qarena("train", game, "--name", game, "--in-process", "--runs", runs, "--seed", 1, *flags, *_QUIET)
            rows[game] = status["tasks"][game]["rows"]
        command = [QARENA, "serve", "--port", "0", "--runs", str(runs), "--json"]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
            try:
                assert server.stdout
                port = urlsplit(json.loads(server.stdout.readline())["url"]).port
                results = asyncio.run(cases(psutil.Process(server.pid), port, seconds))
            finally:
                server.terminate()
    rates = {case: result["queries_per_second"] for case, result in results.items()}
    report("serve", {"rows": rows, "cases": results}, {"Single queries a second": rates})


if __name__ == "__main__":
    main(float(sys.argv[1]) if sys.argv[1:] else 5)
