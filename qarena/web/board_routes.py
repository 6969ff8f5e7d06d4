"""The routes behind a page's board. The server makes each move and draws the result, so the page knows no rules."""

import asyncio
import secrets
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Request
from pydantic import Field

from qarena.core.random import mix
from qarena.games.contract import MAX_PLAYERS
from qarena.games.definition import GameLevel
from qarena.play.presentation import presentation_of
from qarena.runs.table_reader import TableReader
from qarena.web.board_game import BoardGame, BoardStep, Moment
from qarena.web.board_parts import drawn_parts
from qarena.web.effort import Effort
from qarena.web.open_tables import OpenTables, while_connected
from qarena.web.search_budget import NO_SEARCH

_LISTED_LEVELS = 500
_MOVES_AHEAD = 300


class BoardRequest(Moment, Effort):
    """It asks for one of `begin`, `move`, `cell`, `arrow` and `agent`, or else for the moment itself."""

    begin: bool = False
    """The position was typed or linked. An empty one asks for a new game."""
    move: str | None = None
    cell: list[int] | None = Field(default=None, min_length=2, max_length=2)
    picked: list[str] = Field(default=[], max_length=16)
    arrow: Literal["left", "up", "right", "down"] | None = None
    agent: bool = False
    """The agent moves. The effort goes into its choice, and not into the values that are then shown."""
    ahead: bool = False
    """In a puzzle, also see whether the agent solves it from here."""
    seat: int | None = Field(default=None, ge=0, lt=MAX_PLAYERS)
    values: bool = True
    ply: int = 0
    """How many moves have been made. With a seed, it gives each move its own luck."""


def board_routes(tables: OpenTables) -> APIRouter:
    router = APIRouter(prefix="/runs/{run}/{game}", include_in_schema=False)

    @router.get("/choices")
    async def choices(run: str, game: str) -> dict[str, Any]:
        """What the pickers beside the board offer."""
        task, calibration = await tables.read(run, game, lambda reader: (reader.task, reader.calibration()))
        seats = await asyncio.to_thread(lambda: presentation_of(task.rules).seats)
        return {
            "help": task.rules.definition.drawing.help,
            "seats": seats,
            "starts": [[level.number, _level_name(level)] for level in task.levels[:_LISTED_LEVELS]],
            "levels": list(calibration.levels) if calibration else [],
            "warnings": [*calibration.warnings, *filter(None, [calibration.outdated])] if calibration else [],
        }

    @router.get("/board")
    async def board(run: str, game: str, request: Annotated[BoardRequest, Query()], sent: Request) -> dict[str, Any]:
        return await while_connected(sent, draw(run, game, request))

    async def draw(run: str, game: str, request: BoardRequest) -> dict[str, Any]:
        seed = secrets.randbits(62) if request.seed is None else (mix(request.seed) ^ request.ply) % 2**62
        move, search = request.move, NO_SEARCH if request.agent else request.search
        if request.agent and request.level:
            [move] = await tables.level_moves(run, game, [request.position], request.level, seed)
        elif request.agent:
            move = (await tables.query(run, game, [request.position], request.search))[0].best

        def advance(reader: TableReader) -> tuple[BoardGame, list[BoardStep]]:
            played = BoardGame(reader.task.rules, reader.task.levels, seed)
            return played, _steps(played, request, move)

        played, steps = await tables.read(run, game, advance)
        step, puzzle = steps[-1], bool(played.levels)  # A puzzle's dead end is told even without values.
        position, valued = step.moment.position, (request.values or puzzle) and step.mover is not None
        answer = (await tables.query(run, game, [position], search))[0] if valued else None
        wanted = puzzle and request.ahead and answer and not answer.variation
        ahead = await tables.read(run, game, lambda reader: _solution(reader, position)) if wanted else []
        drawn = await asyncio.to_thread(drawn_parts, played, step, request.seat, answer, request.values, ahead)
        return drawn | {"steps": [vars(step) | {"moment": _address(step.moment)} for step in steps]}

    return router


def _steps(played: BoardGame, request: BoardRequest, move: str | None) -> list[BoardStep]:
    moment = Moment(**request.model_dump(include=set(Moment.model_fields)))
    if request.begin:
        return played.begin(moment)
    if move is not None:
        return [played.move(moment, move)]
    if request.cell:
        return [played.click(moment, (request.cell[0], request.cell[1]), request.picked)]
    return [played.arrow(moment, request.arrow) if request.arrow else played.stay(moment, request.picked)]


def _solution(reader: TableReader, position: str) -> list[str]:
    """The table's best moves, if they solve the position. Or else none."""
    moves: dict[str, str] = {}
    while position not in moves and len(moves) < _MOVES_AHEAD:
        [answer] = reader.query([position])
        if answer.best is None or answer.lost:
            return list(moves.values()) if answer.result == "solved" else []
        moves[position] = answer.best
        position = next(move.after for move in answer.actions if move.action == answer.best)
    return []


def _address(moment: Moment) -> dict[str, Any]:
    fields = moment.model_dump(exclude_defaults=True)
    return fields | ({"score": [f"{score:.12g}" for score in moment.score]} if moment.score else {})


def _level_name(level: GameLevel) -> str:
    plain = f"Level {level.number}"
    return plain if level.title.strip() in ("", str(level.number), plain) else f"{plain}: {level.title}"
