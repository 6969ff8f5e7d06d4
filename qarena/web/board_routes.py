"""The routes behind a page's board. The server makes each move and draws the result, so the page knows no rules."""

import asyncio
import math
import random
import secrets
from functools import partial
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Request
from pydantic import Field

from qarena.core.errors import InputError
from qarena.core.random import mix
from qarena.games.contract import MAX_PLAYERS
from qarena.play.answers import Answer
from qarena.play.presentation import presentation_of
from qarena.runs.table_reader import TableReader
from qarena.web.board_game import BoardGame, BoardStep, Moment
from qarena.web.board_parts import drawn_parts
from qarena.web.effort import Effort
from qarena.web.open_tables import OpenTables, while_connected
from qarena.web.sealed_moments import Sealed, SealedMoments
from qarena.web.search_budget import NO_SEARCH

_LISTED_STARTS = 500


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
    """Also see where the agent's own play leads from here."""
    seat: int | None = Field(default=None, ge=0, lt=MAX_PLAYERS)
    values: bool = True
    ply: int = 0
    """How many moves have been made. With a seed, it gives each move its own luck."""


def board_routes(tables: OpenTables) -> APIRouter:
    router = APIRouter(prefix="/runs/{run}/{game}", include_in_schema=False)
    deals = SealedMoments()

    @router.get("/choices")
    async def choices(run: str, game: str) -> dict[str, Any]:
        """What the pickers beside the board offer."""
        task, calibration = await tables.read(run, game, lambda reader: (reader.task, reader.calibration()))
        seats = await asyncio.to_thread(lambda: presentation_of(task.rules).seats)
        return {
            "help": task.rules.definition.drawing.help,
            "seats": seats,
            "hidden": task.rules.has_views,
            "starts": [[start.number, start.label] for start in task.starts[:_LISTED_STARTS]],
            "levels": list(calibration.levels) if calibration else [],
            "warnings": [*calibration.warnings, *filter(None, [calibration.outdated])] if calibration else [],
        }

    @router.get("/board")
    async def board(run: str, game: str, request: Annotated[BoardRequest, Query()], sent: Request) -> dict[str, Any]:
        return await while_connected(sent, draw(run, game, request))

    async def draw(run: str, game: str, request: BoardRequest) -> dict[str, Any]:
        rules = await tables.read(run, game, lambda reader: reader.task.rules)
        if not rules.has_views:
            drawn, steps = await play(run, game, request, None)
            return drawn | {"steps": [vars(step) | {"moment": _address(step.moment)} for step in steps]}
        name, ticket = rules.facts.name, request.position
        seat, moment = min(request.seat or 0, rules.facts.players - 1), {}
        if sealed := deals.open(name, ticket):
            seat, moment = sealed.seat, sealed.moment.model_dump()
        drawn, [step] = await play(run, game, request.model_copy(update=moment | {"seat": seat}), seat)
        if not (sealed and step.walked):
            ticket = deals.seal(Sealed(name, step.moment, seat))
        return drawn | {"seat": seat, "steps": [vars(step) | {"moment": {"position": ticket}}]}

    async def play(
        run: str, game: str, request: BoardRequest, viewer: int | None
    ) -> tuple[dict[str, Any], list[BoardStep]]:
        seed = secrets.randbits(62) if request.seed is None else (mix(request.seed) ^ request.ply) % 2**62
        move, search = request.move, NO_SEARCH if request.agent else request.search
        if request.agent:
            effort = NO_SEARCH if request.level else request.search
            move = _drawn_move((await tables.query(run, game, [request.position], effort))[0], seed)
        if request.agent and request.level and move is not None:
            [move] = await tables.level_moves(run, game, [request.position], request.level, seed)

        def advance(reader: TableReader) -> tuple[BoardGame, list[BoardStep]]:
            played = BoardGame(reader.task.rules, reader.task.starts, seed, viewer)
            return played, _steps(played, request, move)

        played, steps = await tables.read(run, game, advance)
        step = steps[-1]
        can_be_lost = played.rules.definition.dead_end_value > -math.inf  # A dead end is told even without values.
        valued = (request.values or can_be_lost) and step.mover is not None and played.may_see_moves(step.mover)
        answer = (await tables.query(run, game, [step.moment.position], search))[0] if valued else None
        if answer and request.ahead and not answer.variation:
            answer = await tables.read(run, game, partial(_played_out, answer))
        return await asyncio.to_thread(drawn_parts, played, step, request.seat, answer, request.values), steps

    return router


def _steps(played: BoardGame, request: BoardRequest, move: str | None) -> list[BoardStep]:
    moment = Moment(**request.model_dump(include=set(Moment.model_fields)))
    if request.begin:
        return played.begin(moment)
    by_hand = not request.agent and (move is not None or request.cell or request.arrow)
    if by_hand and played.viewer is not None and not played.may_see_moves(played.stay(moment).mover):
        raise InputError("it is not your move")
    if move is not None:
        return [played.move(moment, move)]
    if request.cell:
        return [played.click(moment, (request.cell[0], request.cell[1]), request.picked)]
    return [played.arrow(moment, request.arrow) if request.arrow else played.stay(moment, request.picked)]


def _drawn_move(answer: Answer, seed: int) -> str | None:
    """A move drawn by the answer's probabilities, unless the game is over."""
    moves, weights = [move.action for move in answer.actions], [move.probability for move in answer.actions]
    return random.Random(seed).choices(moves, weights)[0] if moves else None


def _played_out(answer: Answer, reader: TableReader) -> Answer:
    return answer.played_out(lambda position: reader.query([position])[0])


def _address(moment: Moment) -> dict[str, Any]:
    fields = moment.model_dump(exclude_defaults=True)
    return fields | ({"score": [f"{score:.12g}" for score in moment.score]} if moment.score else {})
