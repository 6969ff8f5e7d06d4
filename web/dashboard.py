"""The routes of the pages. The server draws everything, and static/*.js only fetches pieces and puts them in place."""

import secrets
from typing import Annotated, Any
from urllib.parse import quote

from fastapi import APIRouter, Query, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from qarena.actors.job import MAX_WORKERS
from qarena.core.errors import InputError, unknown
from qarena.core.random import seeded
from qarena.games.notation import START_WORDS
from qarena.games.rules import Rules
from qarena.inference.table_reader import TableReader
from qarena.render.answers import answer_html
from qarena.render.boards import stylesheet
from qarena.render.pages import Comparison, compare, page_html, report_html
from qarena.web import limits
from qarena.web.json_api import Depth
from qarena.web.open_tables import OpenTables
from qarena.web.run_catalog import RunCatalog, game_named

_LISTED_LEVELS = 500


def render(template: str, status_code: int = 200, /, **values: Any) -> HTMLResponse:
    return HTMLResponse(page_html(template, **values), status_code)


def dashboard_routes(catalog: RunCatalog, tables: OpenTables) -> APIRouter:
    router = APIRouter(include_in_schema=False)

    @router.get("/")
    def runs() -> Response:
        statuses = sorted(catalog.statuses(), key=lambda one: (not one.active, 0 if one.active else -one.updated_at))
        return render("runs.html", statuses=statuses, folder=catalog.runs.root)

    @router.get("/compare")
    def comparison(run: Annotated[list[str], Query()] = [], download: bool = False) -> Response:  # noqa: B006
        if not 1 <= len(run) <= limits.COMPARED_RUNS:
            raise InputError(f"tick from 1 to {limits.COMPARED_RUNS} runs to compare")
        reports = [catalog.report(name) for name in dict.fromkeys(run)]
        if download:
            return HTMLResponse(
                report_html(reports), headers={"Content-Disposition": "attachment; filename=report.html"}
            )
        return render("compare.html", reports=reports, comparisons=compare(reports))

    @router.get("/runs/{run}")
    def first_game(run: str) -> Response:
        game = next(iter(catalog.status(run).tasks))
        return RedirectResponse(f"/runs/{quote(run)}/{quote(game)}")

    @router.get("/runs/{run}/{game}")
    def task(run: str, game: str) -> Response:
        report = catalog.report(run)
        game = game_named(game, run, list(report.status.tasks))
        bounds = {"most_depth": limits.DEPTH, "most_workers": MAX_WORKERS}
        return render("task.html", report=report, game=game, charts=Comparison(game, [report]), **bounds)

    @router.get("/runs/{run}/{game}/board")
    async def board(run: str, game: str, position: str = "", move: str | None = None, depth: Depth = 1) -> Any:
        """The board after `move` and chance's reply, or at `position`, or at the start of a new game."""
        reached, reward = await tables.read(run, game, lambda reader: next_position(reader.task.rules, position, move))
        [answer] = await tables.query(run, game, [reached], depth)

        def describe(reader: TableReader) -> dict[str, Any]:
            rules, levels = reader.task.rules, reader.task.levels[:_LISTED_LEVELS]
            return {
                "position": reached,
                "reward": reward,
                "best": answer.best,
                "html": answer_html(answer.view(rules), playable=True),
                "players": rules.facts.players,
                "levels": [[level.number, level.title] for level in levels] if move is None else [],
            }

        return await tables.read(run, game, describe)

    @router.get("/drawing.css")
    def styles() -> Response:
        return Response("".join(map(stylesheet, ("boards", "runs", "page"))), media_type="text/css")

    return router


def next_position(rules: Rules, position: str, move: str | None) -> tuple[str, float]:
    chance = seeded(secrets.randbits(62))
    if position.strip().lower() in START_WORDS and rules.facts.chance:
        position = rules.game.show(rules.start(chance))
    state = rules.parse(position)
    if move is None:
        return position or "start", 0
    if move not in (moves := rules.moves(state)):
        raise unknown("move", move, moves)
    after, reward = rules.play(state, moves[move])
    if rules.facts.chance:
        return rules.game.show(rules.sample_outcome(after, chance)), reward
    return rules.append_move(position, state, moves[move]), reward
