"""The JSON API."""

from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Path, Query, Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel, ConfigDict, Field, model_validator

from qarena.actors.job import MAX_WORKERS
from qarena.actors.status import RunStatus
from qarena.learning.agent import ActionValue
from qarena.web import limits
from qarena.web.open_tables import OpenTables
from qarena.web.run_catalog import RunCatalog, game_named
from qarena.web.snapshots import Snapshots

Reference = Annotated[str, Path(description="A run's name; RUN@N for checkpoint N, RUN@best for its champion.")]
Depth = Annotated[int, Query(ge=1, le=limits.DEPTH, description="Moves to search ahead; 1 plays by the table.")]


class _Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class QueryBatch(_Body):
    """A bare list of positions will do too."""

    positions: list[str] = Field(max_length=limits.BATCH)
    depth: int | None = Field(default=None, ge=1, le=limits.DEPTH)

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
    terminal: bool
    value: float | None = Field(default=None, description="Unless the game is over.")
    best: str | None = Field(default=None, description="Unless the game is over.")
    result: str | None = Field(default=None, description="Once the game is over.")
    actions: list[ActionValue]


class Refusal(BaseModel):
    detail: str = Field(description="The cause, and how to mend it.")


def api_routes(catalog: RunCatalog, tables: OpenTables) -> APIRouter:
    router = APIRouter(prefix="/api/runs", responses={"4XX": {"model": Refusal}})
    snapshots = Snapshots(catalog, tables)

    @router.get("/{run}/{game}/query", response_model=AnswerBody)
    async def query(run: Reference, game: str, position: str = "start", depth: Depth = 1) -> Response:
        """The value of each move in one position."""
        if depth == 1 and (reply := await snapshots.reply(run, game, position)):
            return Response(reply, media_type="application/json")
        [answer] = await tables.query(run, game, [position], depth)
        return JSONResponse(answer.to_json())

    @router.post("/{run}/{game}/query", response_model=list[AnswerBody])
    async def query_batch(run: Reference, game: str, batch: QueryBatch, depth: Depth = 1) -> JSONResponse:
        """Several positions, in order, from the table as it is at one moment."""
        answers = await tables.query(run, game, batch.positions, batch.depth or depth)
        return JSONResponse([answer.to_json() for answer in answers])

    @router.get("")
    def list_runs() -> list[RunStatus]:
        """Every run, by name."""
        return catalog.statuses()

    @router.get("/{run}")
    def status(run: str) -> RunStatus:
        """How a run stands."""
        return catalog.status(run)

    @router.get("/{run}/metrics")
    def metrics(run: str) -> list[dict[str, Any]]:
        """Every line of a run's metrics."""
        return catalog.run(run).metrics()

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
