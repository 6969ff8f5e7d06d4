"""The JSON API."""

from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Path, Query, Request, Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel, ConfigDict, Field, model_validator

from qarena.core.errors import InputError
from qarena.play.answers import ActionValue
from qarena.runs.job import MAX_WORKERS
from qarena.runs.status import RunStatus
from qarena.web import limits
from qarena.web.effort import Effort
from qarena.web.metrics_parts import MetricsPart
from qarena.web.open_tables import OpenTables, while_connected
from qarena.web.run_catalog import RunCatalog, game_named
from qarena.web.search_budget import NO_SEARCH
from qarena.web.snapshots import Snapshots

Reference = Annotated[str, Path(description="A run's name; RUN@N for checkpoint N, RUN@best for its champion.")]


class _Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class OneQuery(Effort):
    position: str = "start"


class QueryBatch(_Body, Effort):
    """A bare list of positions will do too."""

    positions: list[str] = Field(max_length=limits.BATCH)

    @model_validator(mode="before")
    @classmethod
    def _from_list(cls, body: Any) -> Any:
        return {"positions": body} if isinstance(body, list) else body


class Scaling(_Body):
    workers: int = Field(ge=0, le=MAX_WORKERS, description="For each game; 0 pauses it.")
    game: str | None = Field(default=None, description="Only this game of the run.")


class AnswerBody(BaseModel):
    """Values are for the player to move."""

    position: str
    view: str | None = Field(default=None, description="With hidden cards: all that the rest depends on.")
    terminal: bool
    value: float | None = Field(default=None, description="Unless the game is over.")
    known: bool | None = Field(default=None, description="False where an exact table has never met the position.")
    unit: str | None = Field(default=None, description="What `value`, `q` and `behind` count.")
    best: str | None = Field(default=None, description="Unless the game is over.")
    result: str | None = Field(default=None, description="Once the game is over.")
    move: str | None = Field(default=None, description="With a level: the move that the agent makes at it.")
    depth: int | None = Field(default=None, description="With a time: the depth that the search completed.")
    variation: list[str] | None = Field(default=None, description="With a time: the principal variation.")
    proved: bool | None = Field(default=None, description="With a time: whether the value follows from the rules.")
    nodes: int | None = Field(default=None, description="With a time: how many positions were searched.")
    basis: str | None = Field(default=None, description="In a puzzle: `proved`, a known `solution`, or an `estimate`.")
    dead: bool | None = Field(default=None, description="In a puzzle: whether it is proved that there is no solution.")
    actions: list[ActionValue]


class Refusal(BaseModel):
    detail: str = Field(description="The cause, and how to mend it.")


def api_routes(catalog: RunCatalog, tables: OpenTables) -> APIRouter:
    router = APIRouter(prefix="/api/runs", responses={"4XX": {"model": Refusal}})
    snapshots = Snapshots(catalog, tables)

    async def answers(run: str, game: str, positions: list[str], effort: Effort) -> list[dict[str, Any]]:
        if effort.level and effort.search != NO_SEARCH:
            raise InputError("a level sets how the agent plays: give it without a depth or a time")
        found = [answer.to_json() for answer in await tables.query(run, game, positions, effort.search)]
        if effort.level:
            going = [answer for answer in found if not answer["terminal"]]
            moves = await tables.level_moves(run, game, [one["position"] for one in going], effort.level, effort.seed)
            for answer, move in zip(going, moves, strict=True):
                answer["move"] = move
        return found

    @router.get("/{run}/{game}/query", response_model=AnswerBody)
    async def query(run: Reference, game: str, asked: Annotated[OneQuery, Query()], sent: Request) -> Response:
        """The value of each move in one position."""
        plain = asked.search == NO_SEARCH and not asked.level
        if plain and (reply := await snapshots.reply(run, game, asked.position)):
            return Response(reply, media_type="application/json")
        return JSONResponse((await while_connected(sent, answers(run, game, [asked.position], asked)))[0])

    @router.post("/{run}/{game}/query", response_model=list[AnswerBody])
    async def query_batch(
        run: Reference, game: str, batch: QueryBatch, effort: Annotated[Effort, Query()], sent: Request
    ) -> Response:
        """Several positions, in order, from the table as it is at one moment. The body's fields come first."""
        effort = effort.model_copy(update=batch.model_dump(exclude={"positions"}, exclude_none=True))
        return JSONResponse(await while_connected(sent, answers(run, game, batch.positions, effort)))

    @router.get("")
    def list_runs() -> list[RunStatus]:
        """Every run, by name."""
        return catalog.statuses()

    @router.get("/{run}")
    def status(run: str) -> RunStatus:
        """How a run stands."""
        return catalog.status(run)

    @router.get("/{run}/metrics")
    def metrics(run: str, part: Annotated[MetricsPart, Query()], response: Response) -> list[dict[str, Any]]:
        """Every line of a run's metrics, or a part. The header Next-Cursor says where the next part begins."""
        lines, cursor = part.read(catalog.metrics_log(run))
        if cursor:
            response.headers["Next-Cursor"] = cursor
        return lines

    @router.post("/{run}/scale")
    def scale(run: str, scaling: Scaling) -> RunStatus:
        """Asks for a number of workers. They come and go after the reply."""
        found = catalog.run(run)
        current = found.status()
        game = None if scaling.game is None else game_named(scaling.game, run, list(current.tasks))
        if not current.active:
            raise HTTPException(409, f"run {run} is {current.state}: resume it with --workers instead")
        found.scale(scaling.workers, game)
        return found.status()

    @router.post("/{run}/stop")
    def stop(run: str) -> RunStatus:
        """Asks a run to sync, write a checkpoint and stop, and does not wait. One that is over stays as it is."""
        return catalog.run(run).stop(wait=False)

    return router
