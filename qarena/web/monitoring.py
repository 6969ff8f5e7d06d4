"""Metrics for Prometheus: the server's requests, and each run's status."""

import time
from collections.abc import Callable, Iterator

from prometheus_client import CollectorRegistry, Gauge, Histogram, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from qarena.runs.status import TaskStatus
from qarena.web.open_tables import OpenTables
from qarena.web.run_catalog import RunCatalog

_Figures = dict[str, tuple[str, Callable[[TaskStatus], float | None]]]
_COUNTERS: _Figures = {
    "episodes": ("Episodes committed to the store.", lambda task: task.episodes),
    "moves": ("Moves committed to the store.", lambda task: task.moves),
    "training_seconds": ("Wall time spent training.", lambda task: task.seconds),
    "play_seconds": ("Time spent playing, over all workers.", lambda task: task.play_seconds),
    "sync_seconds": ("Time for which syncs paused play, over all workers.", lambda task: task.sync_seconds),
    "wait_seconds": ("Time spent waiting, over all workers.", lambda task: task.wait_seconds),
    "exchange_seconds": ("Processor time of syncing beside play.", lambda task: task.exchange_seconds),
}
_GAUGES: _Figures = {
    "rows": ("Rows of the table at its last compaction or checkpoint.", lambda task: task.rows),
    "workers": ("Workers that have been placed.", lambda task: len(task.workers)),
    "pending_workers": ("Workers that are waiting for a place.", lambda task: len(task.pending)),
    "progress_ratio": ("The share of the budget that is used.", lambda task: task.progress),
    "score": ("The latest evaluation.", lambda task: task.evaluation.score if task.evaluation else None),
}
_BUCKETS = (0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10)


class _RunCollector(Collector):
    def __init__(self, catalog: RunCatalog) -> None:
        self._catalog = catalog

    def collect(self) -> Iterator[Metric]:
        statuses = self._catalog.statuses()
        states = GaugeMetricFamily("qarena_run_state", "1 for the state that a run is in.", labels=["run", "state"])
        for status in statuses:
            states.add_metric([status.run, status.state], 1)
        yield states
        tasks = [([status.run, game], task) for status in statuses for game, task in status.tasks.items()]
        for kind, figures in ((CounterMetricFamily, _COUNTERS), (GaugeMetricFamily, _GAUGES)):
            for name, (meaning, read) in figures.items():
                family = kind(f"qarena_{name}", meaning, labels=["run", "game"])
                for labels, task in tasks:
                    if (value := read(task)) is not None:
                        family.add_metric(labels, value)
                yield family


def make_registry(catalog: RunCatalog, tables: OpenTables) -> CollectorRegistry:
    registry = CollectorRegistry()
    registry.register(_RunCollector(catalog))
    ProcessCollector(registry=registry)
    Gauge("qarena_searches", "Searches that are running or waiting.", registry=registry).set_function(
        lambda: tables.searches
    )
    return registry


class RequestTimer:
    """Times requests by their route's pattern, so that no client can make up new series."""

    def __init__(self, app: ASGIApp, registry: CollectorRegistry) -> None:
        self._app = app
        self._seconds = Histogram(
            "qarena_http_request_seconds", "Time to answer.", ["route", "status"], buckets=_BUCKETS, registry=registry
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        began = time.perf_counter()

        async def timed_send(message: Message) -> None:
            if message["type"] == "http.response.start":
                route = getattr(scope.get("route"), "path", "other")
                self._seconds.labels(route, message["status"]).observe(time.perf_counter() - began)
            await send(message)

        await self._app(scope, receive, timed_send)
