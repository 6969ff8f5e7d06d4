"""Puts the service together, and turns errors into replies."""

import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from importlib.metadata import version

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, PlainTextResponse
from fastapi.staticfiles import StaticFiles
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.exceptions import HTTPException
from starlette.middleware.body_limit import RequestBodyLimitMiddleware

from qarena.core.errors import InputError, QarenaError
from qarena.core.validation import first_fault
from qarena.web import limits
from qarena.web.access_control import TOO_LARGE, AccessControl
from qarena.web.board_routes import board_routes
from qarena.web.contained_rules import ContainedRules
from qarena.web.dashboard import dashboard_routes, render
from qarena.web.json_api import api_routes
from qarena.web.monitoring import RequestTimer, make_registry
from qarena.web.open_tables import Busy, OpenTables
from qarena.web.run_catalog import NotFound, RunCatalog

_STATUSES = ((NotFound, 404), (InputError, 400), (Busy, 429), (QarenaError, 503))


def make_app(catalog: RunCatalog, token: str | None = None, contained: bool = False) -> FastAPI:
    """With `contained`, the rules of users' games run in another process."""
    app = _routes(catalog)
    if contained:
        make_other = partial(_routes_for, str(catalog.runs.root), catalog.redis)
        app.add_middleware(ContainedRules, make_app=make_other, explain=_explain)
    app.add_middleware(RequestBodyLimitMiddleware, max_body_size=limits.BODY_BYTES)
    app.add_middleware(AccessControl, token=token)
    app.add_middleware(RequestTimer, registry=app.state.registry)
    return app


def _routes_for(runs: str, redis: str | None) -> FastAPI:
    return _routes(RunCatalog(runs, redis))


def _routes(catalog: RunCatalog) -> FastAPI:
    tables = OpenTables(catalog)
    registry = make_registry(catalog, tables)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        tables.close()

    # FastAPI's own pages of documentation load their scripts from a CDN.
    app = FastAPI(
        title="qarena",
        version=version("qarena"),
        docs_url=None,
        redoc_url=None,
        lifespan=lifespan,
    )
    app.include_router(api_routes(catalog, tables))
    app.include_router(dashboard_routes(catalog))
    app.include_router(board_routes(tables))
    app.mount("/static", StaticFiles(packages=[("qarena.web", "static")]))

    @app.get("/healthz")
    async def health() -> dict[str, str]:
        """Whether the server is up. It needs no token."""
        return {"status": "ok"}

    @app.get("/metrics", response_class=PlainTextResponse)
    def prometheus() -> Response:
        """Runs and requests, for Prometheus."""
        return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)

    for kind in (QarenaError, RequestValidationError, HTTPException):
        app.add_exception_handler(kind, _explain)
    app.state.registry = registry
    return app


async def _explain(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        status, detail, headers = error.status_code, error.detail, error.headers
        detail = {413: TOO_LARGE, 404: f"there is nothing at {request.url.path}"}.get(status, detail)
    elif isinstance(error, RequestValidationError):
        status, detail, headers = 422, re.sub(r"^(query|body)\.", "", str(first_fault(error))), None
        detail = "the body is not JSON" if error.errors()[0]["type"] == "json_invalid" else detail
    else:
        status, detail = next(code for kind, code in _STATUSES if isinstance(error, kind)), str(error)
        headers = {"Retry-After": "1"} if status >= 429 else None
    detail = detail.encode(errors="replace").decode()  # JSON can carry half a character, and a message may quote it
    if "text/html" in request.headers.get("accept", "") and not request.url.path.startswith("/api/"):
        return render("error.html", status, detail=detail)
    return JSONResponse({"detail": detail}, status, headers)
