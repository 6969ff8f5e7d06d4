"""Has another process answer the requests that run a user's rules, so that a hang or a crash there spares the server.

That process runs the same routes. Requests and replies travel as the messages of ASGI.
"""

import asyncio
import re
import signal
import traceback
from collections.abc import Awaitable, Callable
from contextlib import closing
from itertools import count
from types import SimpleNamespace
from typing import Any

from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from qarena.core.containment import Container, next_message, tell
from qarena.core.errors import QarenaError
from qarena.core.threads import in_background
from qarena.core.watchdog import as_rules_fault
from qarena.games.registry import BUILT_IN, canonical_name

_PLAYING_PATH = re.compile(r"(?:/api)?/runs/[^/]+/([^/]+)/[^/]+")
_SENT_ALONG = ("type", "http_version", "method", "scheme", "path", "root_path", "query_string", "headers", "server")


_Explain = Callable[[Request, Exception], Awaitable[Response]]


class ContainedRules:
    """After a fault, the requests that were waiting get its message, and the next one starts a new process."""

    def __init__(self, app: ASGIApp, make_app: Callable[[], ASGIApp], explain: _Explain) -> None:
        self._app, self._make_app, self._explain = app, make_app, explain
        self._process: _RulesProcess | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        found = _PLAYING_PATH.fullmatch(scope.get("path", ""))
        if not found or canonical_name(found[1]) in BUILT_IN:
            await self._app(scope, receive, send)
            return
        request = Request(scope, receive)
        body = await request.body()
        if not self._process or self._process.ended.done():
            self._process = _RulesProcess(self._make_app)
        try:
            route, messages = await self._process.ask({key: scope[key] for key in _SENT_ALONG}, body, receive())
        except QarenaError as error:
            await (await self._explain(request, error))(scope, receive, send)
            return
        scope["route"] = SimpleNamespace(path=route)  # Requests are timed by it.
        for message in messages:
            await send(message)


class _RulesProcess:
    def __init__(self, make_app: Callable[[], ASGIApp]) -> None:
        self._container, self._loop, self._numbers = Container(), asyncio.get_running_loop(), count()
        self._ready = self._loop.create_future()
        self._replies = {next(self._numbers): self._ready}
        self.ended = asyncio.wrap_future(in_background(self._run, make_app))

    async def ask(self, scope: Scope, body: bytes, client_leaves: Awaitable[object]) -> tuple[str, list[Message]]:
        number, leaving = next(self._numbers), asyncio.ensure_future(client_leaves)
        reply = self._replies[number] = self._loop.create_future()
        try:
            await self._first_of(self._ready)
            await asyncio.to_thread(self._container.send, (number, scope, body))
            await self._first_of(reply, leaving)
            if not reply.done():  # A search that nobody waits for is given up.
                self._container.send((number, None, b""))
                raise QarenaError("the client has left")
        finally:
            leaving.cancel()
            del self._replies[number]
        if isinstance(reply.result(), QarenaError):
            raise reply.result()
        return reply.result()

    async def _first_of(self, *futures: asyncio.Future[Any]) -> None:
        await asyncio.wait([*futures, self.ended], return_when=asyncio.FIRST_COMPLETED)
        if not futures[0].done() and self.ended.done():
            self.ended.result()

    def _run(self, make_app: Callable[[], ASGIApp]) -> None:
        with closing(self._container) as container:
            container.call(_answer, make_app, listen=lambda told: self._loop.call_soon_threadsafe(self._deliver, *told))

    def _deliver(self, number: int, answer: object) -> None:
        if reply := self._replies.get(number):
            reply.set_result(answer)


def _answer(make_app: Callable[[], ASGIApp]) -> None:
    """The other process. It ends with the server, and leaves Ctrl-C to that."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    asyncio.run(_answer_requests(make_app()))


async def _answer_requests(app: ASGIApp) -> None:
    tasks: dict[int, asyncio.Task[None]] = {}
    tell((0, "ready"))
    while True:
        number, scope, body = await asyncio.wrap_future(in_background(next_message))
        tasks = {one: task for one, task in tasks.items() if not task.done()}
        if scope:
            tasks[number] = asyncio.create_task(_answer_request(app, number, scope, body))
        elif number in tasks:
            tasks[number].cancel()


async def _answer_request(app: ASGIApp, number: int, scope: Scope, body: bytes) -> None:
    received, messages = asyncio.Queue[Message](), list[Message]()
    received.put_nowait({"type": "http.request", "body": body})

    async def send(message: Message) -> None:
        messages.append(message)

    try:
        await app(scope, received.get, send)
    except Exception as error:
        traceback.print_exc()
        if isinstance(fault := as_rules_fault(error), QarenaError):
            tell((number, fault))
            return
    tell((number, (getattr(scope.get("route"), "path", "other"), messages)))
