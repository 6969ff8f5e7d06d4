"""Writes a table as JSON: an exact table by position, and an n-tuple table as look-ups and weights."""

import json
from collections.abc import Iterable, Mapping
from typing import Any, BinaryIO

import numpy as np

from qarena.inference.bot_description import describe_network, describe_positions
from qarena.inference.row_names import known_positions, lookahead_q
from qarena.learning.agent import Agent
from qarena.learning.plain_network import PlainNetwork
from qarena.store.rows import Rows

_BATCH = 100_000


def write_positions(file: BinaryIO, agent: Agent, rows: Rows, max_moves: int) -> int:
    """The agent's table must hold `rows`. Returns how many of them were reached."""
    rules, game = agent.rules, agent.rules.game
    stored = agent.value_table.readable(rows).columns
    places = {key: place for place, key in enumerate(rows.keys.tolist())}
    positions, reached = {}, set()
    for state, moves in known_positions(agent, places.keys(), max_moves):
        listed = {}
        for move in moves:
            entry = {"after": game.show(move.after), "reward": move.reward, "over": bool(game.over(move.after))}
            if (place := places.get(move.keys[rules.mover(state)])) is not None:
                entry |= {name: column[place].item() for name, column in stored.items()}
            listed[game.name_action(state, move.action)] = entry | {"lookahead_q": lookahead_q(agent, move)}
            reached.update(places.keys() & move.keys)
        best = max(moves, key=lambda move: move.score)
        positions[game.show(state)] = {"best": game.name_action(state, best.action), "moves": listed}
    file.write(_encoded(describe_positions(agent) | {"positions": positions}) + b"\n")
    return len(reached)


def write_network(file: BinaryIO, agent: Agent, network: PlainNetwork) -> int:
    """Returns the number of weights, which leaves out those that are 0."""
    keys = np.flatnonzero(network.weights)
    lookups = [{**one._asdict(), "codes": [code.tolist() for code in one.codes]} for one in network.lookups]
    head = describe_network(agent, network) | {"initial": network.initial, "tanh": network.tanh, "lookups": lookups}
    _write_with_arrays(file, head, {"keys": keys, "weights": network.weights[keys]})
    return len(keys)


def _write_with_arrays(file: BinaryIO, head: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> None:
    """Writes long arrays in batches, and each float32 with no more digits than it needs."""
    file.write(_encoded(head).removesuffix(b"}"))
    for name, array in arrays.items():
        file.write(f',"{name}":['.encode())
        for first in range(0, len(array), _BATCH):
            numbers: Iterable[str] = array[first : first + _BATCH].astype(str).tolist()
            file.write(b"," * bool(first) + ",".join(numbers).encode())
        file.write(b"]")
    file.write(b"}\n")


def _encoded(value: object) -> bytes:
    return json.dumps(value, separators=(",", ":"), allow_nan=False).encode()
