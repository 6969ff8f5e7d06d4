"""Games in a file: JSON lines, the first of which says what the others are."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, Field, ValidationError

from qarena.core.errors import InputError
from qarena.core.random import seeded
from qarena.core.text import read_text
from qarena.core.validation import first_fault
from qarena.games.rules import Rules
from qarena.play.playouts import move_names
from qarena.play.referee import Played

VERSION = 1
MAX_BYTES = 2**30

M = TypeVar("M", bound=BaseModel)


class Header(BaseModel):
    format: Literal["qarena games"]
    version: int
    game: str
    rules_version: int
    options: dict[str, bool | int | float] = {}


class SavedGame(BaseModel):
    players: list[str]
    """In the order of the seats."""
    start: str
    moves: list[str]
    opening: int = 0
    seed: Annotated[int, Field(ge=0, lt=2**63)] = 0


def header_line(rules: Rules, options: Mapping[str, Any]) -> str:
    facts = rules.facts
    header = Header(
        format="qarena games", version=VERSION, game=facts.name, rules_version=facts.version, options=dict(options)
    )
    return header.model_dump_json() + "\n"


def game_line(rules: Rules, players: Sequence[str], played: Played, notes: Mapping[str, int]) -> str:
    scores = [score + 0.0 if math.isfinite(score) else None for score in played.scores]
    game: dict[str, Any] = {"players": players, **notes, "score": scores[0]}
    if rules.names_mover:
        game["scores"] = scores
    game["start"] = rules.game.show(played.start)
    moves = move_names(rules, played.start, played.actions, seeded(played.seed))
    game |= {"seed": played.seed, "opening": played.opening, "moves": moves}
    return json.dumps(game, separators=(",", ":")) + "\n"


def read_game(path: str | Path, number: int) -> tuple[Header, SavedGame]:
    """Games are numbered from 1."""
    header, lines = _read_lines(path)
    if not 1 <= number <= len(lines):
        raise InputError(f"there is no game {number} in {path}: it has {len(lines):,}")
    return header, _parsed_game(lines[number - 1], number, path)


def read_games(path: str | Path) -> tuple[Header, Iterator[SavedGame]]:
    header, lines = _read_lines(path)
    return header, (_parsed_game(line, number, path) for number, line in enumerate(lines, 1))


def _read_lines(path: str | Path) -> tuple[Header, list[str]]:
    lines = [line for line in read_text(path, MAX_BYTES).split("\n") if line.strip()]
    header = _parsed(Header, lines[0] if lines else "", f"{path} is not a file of games from `qarena tournament`")
    if header.version > VERSION:
        raise InputError(f"{path} has format {header.version}, from a newer qarena: upgrade it")
    return header, lines[1:]


def _parsed_game(line: str, number: int, path: str | Path) -> SavedGame:
    return _parsed(SavedGame, line, f"game {number} of {path} is damaged")


def _parsed(model: type[M], line: str, complaint: str) -> M:
    try:
        return model.model_validate_json(line)
    except ValidationError as error:
        raise InputError(f"{complaint} ({first_fault(error)})") from None
