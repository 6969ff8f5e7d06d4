"""Writes a table as JSON: an exact table by position, and a network as look-ups and weights."""

import json
import sys
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, BinaryIO

import numpy as np

from qarena.core.errors import InputError
from qarena.export.bot_description import describe_network, describe_positions, describe_views
from qarena.export.row_names import RatedMove, has_afterstates, known_positions, lookahead_q, next_positions
from qarena.export.view_export import strategy_by_view
from qarena.games.contract import State
from qarena.games.stepping import lacks_its_mask
from qarena.play.agent import Agent
from qarena.play.unknown_positions import has_learned, without_guesses
from qarena.search.analysis import Analysis
from qarena.store.rows import Rows
from qarena.tables.plain_layer import LEAK, PlainLayer, by_row
from qarena.tables.plain_network import Lookup, PlainNetwork
from qarena.tables.strategy_table import StrategyTable

MOST_ROWS = 1_000_000
_BATCH = 100_000
_RANKING = (
    "Before the look-ups, replace each cell of `rank_from` or more by `rank_from` plus the number of different such "
    "values below it in the position, counting at most `ranks` - 1 of them."
)


def write_positions(file: BinaryIO, agent: Agent, rows: Rows, max_moves: int | None) -> int:
    """The agent's table must hold `rows`. Returns how many of them were reached. Without `max_moves`, all are."""
    if max_moves is None and len(rows) > MOST_ROWS:
        raise InputError(
            f"this table has {len(rows):,} rows, and JSON by position takes at most {MOST_ROWS:,}: "
            "use FILE.qarena, or --max-moves N for the positions nearest to the start"
        )
    if isinstance(agent.value_table, StrategyTable):
        seats = strategy_by_view(agent, agent.value_table, max_moves)
        file.write(_encoded(describe_views(agent) | {"views": seats}) + b"\n")
        return sum(len(moves) for views in seats for moves in views.values())
    rules, game = agent.rules, agent.rules.game
    stored = agent.value_table.readable(rows).columns
    places = {key: place for place, key in enumerate(rows.keys.tolist())}
    found = list(known_positions(agent, places.keys(), sys.maxsize if max_moves is None else max_moves))
    with_results = has_afterstates(agent)
    texts = {game.key(state): game.show(state) for state, _ in found}

    def entry(move: RatedMove, mover: int) -> dict[str, Any]:
        fields: dict[str, Any] = {}
        if with_results:
            fields = {"after": game.show(move.after), "reward": move.reward, "over": bool(game.over(move.after))}
            if (listed_as := texts.get(game.key(move.after))) not in (None, fields["after"]):
                fields["listed_as"] = listed_as
        if (place := places.get(move.keys[mover * agent.task.algorithm.per_seat])) is not None:
            fields |= {name: column[place].item() for name, column in stored.items()}
        return fields | {"lookahead_q": lookahead_q(agent, move)}

    def position(state: State, moves: list[RatedMove]) -> dict[str, Any]:
        rated = Analysis([move.action for move in moves], [move.score for move in moves])
        if lacks_its_mask(state):
            rated = without_guesses(rules, agent.value_table, state, rated)
        return {
            "best": game.name_action(state, rated.actions[rated.best()]),
            "known": has_learned(rules, agent.value_table, state, rated),
            "moves": {game.name_action(state, move.action): entry(move, rules.mover(state)) for move in moves},
        }

    positions = {text: position(*one) for text, one in zip(texts.values(), found, strict=True)}
    if with_results and rules.facts.chance:
        positions |= _other_texts(agent, found, texts, positions)
    file.write(_encoded(describe_positions(agent) | {"positions": positions}) + b"\n")
    return len(places.keys() & {key for _, moves in found for move in moves for key in move.keys})


def _other_texts(
    agent: Agent, found: Iterable[tuple[State, list[RatedMove]]], texts: Mapping[int, str], listed: Mapping[str, Any]
) -> dict[str, Any]:
    """Where a text lists the moves, chance leads from a listed text to others. Each gets the entry of its position."""
    game, others = agent.rules.game, {}
    for state in (state for _, moves in found for move in moves for state in next_positions(agent, move.after)):
        if (same := texts.get(game.key(state))) and (text := game.show(state)) != same:
            others[text] = listed[same] | {"listed_as": same}
    return others


def write_network(file: BinaryIO, agent: Agent, network: PlainNetwork | PlainLayer) -> int:
    """Returns the number of weights. An n-tuple table leaves out those that are 0."""
    head = describe_network(agent, network)
    network = _with_signs_in_weights(network) if isinstance(network, PlainNetwork) and network.negamax else network
    head["lookups"] = list(map(_lookup, network.lookups))
    if isinstance(network, PlainLayer):
        matrix = by_row(network.weights)
        head |= {"turn": _lookup(network.turn), "heads": network.heads.tolist(), "actions": network.actions.tolist()}
        head |= {"hidden": matrix.shape[1], "leak": LEAK}
        head |= {"bounded": network.bounded, "middle": network.middle, "scale": network.scale}
        _write_with_arrays(file, head, {"weights": matrix.ravel()})
        return matrix.size
    keys = np.flatnonzero(network.weights)
    head |= {"initial": network.initial, "tanh": network.tanh}
    if ranking := network.ranking:
        head |= {"rank_from": ranking.first, "ranks": ranking.count, "ranking": _RANKING}
    _write_with_arrays(file, head, {"keys": keys, "weights": network.weights[keys]})
    return len(keys)


def _with_signs_in_weights(network: PlainNetwork) -> PlainNetwork:
    """The format has no change of sign. So the sum of the last two cells picks one of three copies of the weights."""
    weights = network.weights + np.float32(network.initial / len(network.lookups))
    plain = replace(network, sizes=network.sizes[:-2], initial=0.0, negamax=False).by_seat(2, len(weights))
    plain.codes[-1] = plain.codes[-2]
    return replace(plain, weights=np.concatenate([-weights, weights, -weights]))


def _lookup(lookup: Lookup) -> dict[str, Any]:
    return {**lookup._asdict(), "codes": [code.tolist() for code in lookup.codes]}


def _write_with_arrays(file: BinaryIO, head: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> None:
    """Writes long arrays in batches, and each float32 with no more digits than it needs."""
    file.write(_encoded(head).removesuffix(b"}"))
    for name, array in arrays.items():
        file.write(f',"{name}":['.encode())
        for first in range(0, len(array), _BATCH):
            numbers = array[first : first + _BATCH].astype(str).tolist()
            file.write(b"," * bool(first) + ",".join(numbers).encode())
        file.write(b"]")
    file.write(b"}\n")


def _encoded(value: object) -> bytes:
    return json.dumps(value, separators=(",", ":"), allow_nan=False).encode()
