"""The routes of the pages. The server draws everything, and static/*.js only fetches pieces and puts them in place."""

from typing import Annotated, Any
from urllib.parse import quote

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from qarena.core.errors import InputError
from qarena.render.boards import stylesheet
from qarena.render.comparison import Comparison, compare
from qarena.render.pages import page_html, report_html
from qarena.runs.job import MAX_WORKERS
from qarena.web import limits
from qarena.web.matches import Matches
from qarena.web.run_catalog import RunCatalog, game_named

RunNames = Annotated[list[str], Query(default_factory=list)]


def render(template: str, status_code: int = 200, /, **values: Any) -> HTMLResponse:
    return HTMLResponse(page_html(template, served=True, limits=limits, **values), status_code)


def dashboard_routes(catalog: RunCatalog) -> APIRouter:
    router, matches = APIRouter(include_in_schema=False), Matches(catalog)

    @router.get("/")
    def runs() -> Response:
        unreadable: list[str] = []
        statuses, sweeps = catalog.statuses(unreadable.append), catalog.sweeps(unreadable.append)
        statuses.sort(key=lambda one: (not one.active, 0 if one.active else -one.updated_at))
        swept = {name for _, members in sweeps.values() for name in members}
        found = {"statuses": statuses, "sweeps": sweeps, "swept": swept, "unreadable": dict.fromkeys(unreadable)}
        return render("runs.html", folder=catalog.runs.root, **found)

    @router.get("/runs")
    @router.get("/sweeps")
    def to_the_list() -> Response:
        return RedirectResponse("/")

    @router.get("/compare")
    def comparison(run: RunNames, download: bool = False) -> Response:
        reports = [catalog.report(name) for name in _compared(run, least=1)]
        comparisons = compare(reports)
        for one in comparisons:
            one.match = matches.result(one.game, one.names)
        if download:
            return _download(report_html(reports, comparisons=comparisons))
        return render("compare.html", reports=reports, comparisons=comparisons)

    @router.post("/compare/match", status_code=204)
    def match(game: str, run: RunNames) -> None:
        matches.play(game, _compared(run, least=2))

    @router.get("/sweeps/{name}")
    def sweep(name: str, download: bool = False) -> Response:
        results = catalog.sweep(name)
        return _download(report_html([], [results])) if download else render("sweep.html", sweep=results)

    @router.get("/runs/{run}")
    def first_game(run: str, request: Request) -> Response:
        game = next(iter(catalog.status(run).tasks))
        return RedirectResponse(f"/runs/{quote(run)}/{quote(game)}?{request.url.query}".removesuffix("?"))

    @router.get("/runs/{run}/{game}")
    def task(run: str, game: str) -> Response:
        report = catalog.report(run)
        game = game_named(game, run, list(report.status.tasks))
        return render(
            "task.html", report=report, game=game, charts=Comparison(game, [report]), most_workers=MAX_WORKERS
        )

    @router.get("/drawing.css")
    def styles() -> Response:
        return Response("".join(map(stylesheet, ("boards", "runs", "page", "explorer"))), media_type="text/css")

    return router


def _compared(names: list[str], least: int) -> list[str]:
    names = list(dict.fromkeys(names))
    if not least <= len(names) <= limits.COMPARED_RUNS:
        raise InputError(f"tick from 2 to {limits.COMPARED_RUNS} runs to compare")
    return names


def _download(report: str) -> Response:
    return HTMLResponse(report, headers={"Content-Disposition": "attachment; filename=report.html"})
