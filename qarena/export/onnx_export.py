"""Writes a network as an ONNX model of standard operators."""

import json
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from typing import Any, BinaryIO

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

from qarena.core.errors import InputError
from qarena.tables.plain_layer import LEAK, PlainLayer, by_row
from qarena.tables.plain_network import Lookup, PlainNetwork
from qarena.tables.ranking import Ranking

OPSET, IR_VERSION = 13, 7
"""Old versions, which the runtimes in game engines accept too."""
MAX_BYTES = 2**31 - 2**24
"""A protocol buffer holds 2 GB, and the metadata needs some of that."""
_WORD = 16


class _Graph:
    """Collects nodes and constants. A string names the output of a node, and an array becomes a constant."""

    def __init__(self) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: dict[str, np.ndarray] = {}

    def add(self, operator: str, *inputs: str | np.ndarray | np.generic, **attributes: Any) -> str:
        names = [one if isinstance(one, str) else self.constant(one) for one in inputs]
        output = f"{operator.lower()}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def constant(self, array: np.ndarray | np.generic) -> str:
        self.constants[name := f"constant_{len(self.constants)}"] = np.asarray(array)
        return name

    def gather_int32(self, array: str | np.ndarray, index: str) -> str:
        return self.add("Cast", self.add("Gather", array, index), to=TensorProto.INT32)


def write_onnx(
    file: BinaryIO,
    network: PlainNetwork | PlainLayer,
    numbers: np.ndarray,
    scale: np.float32,
    metadata: Mapping[str, Any],
) -> int:
    """The weights are `numbers` times `scale`. Returns how many of them are not 0."""
    graph, shape = _Graph(), list[str | int](["positions"])
    cells = graph.add("Cast", "cells", to=TensorProto.INT32)
    if isinstance(network, PlainLayer):
        value = _layer_value(graph, cells, network, numbers, scale)
        shape += network.actions.shape[1:] * bool(network.actions.size)
    else:
        value = _tuple_value(graph, cells, network, numbers, scale)
    graph.nodes.append(helper.make_node("Identity", [value], ["value"]))
    if sum(array.nbytes for array in graph.constants.values()) > MAX_BYTES:
        raise InputError("an ONNX file holds 2 GB at most, and this table needs more: give --bits 16")

    model = helper.make_model(
        helper.make_graph(
            graph.nodes,
            metadata["game"],
            [helper.make_tensor_value_info("cells", TensorProto.INT64, ["positions", len(network.sizes)])],
            [helper.make_tensor_value_info("value", TensorProto.FLOAT, shape)],
            [numpy_helper.from_array(array, name) for name, array in graph.constants.items()],
        ),
        ir_version=IR_VERSION,
        opset_imports=[helper.make_opsetid("", OPSET)],
        producer_name="qarena",
        producer_version=version("qarena"),
        doc_string=f"The value of positions of {metadata['game']}. The metadata says how to play by it.",
    )
    helper.set_model_props(
        model, {key: one if isinstance(one, str) else json.dumps(one) for key, one in metadata.items()}
    )
    file.write(model.SerializeToString())
    return int(np.count_nonzero(numbers))


def _layer_value(graph: _Graph, cells: str, layer: PlainLayer, numbers: np.ndarray, scale: np.float32) -> str:
    """Until the last sum, arrays go by position, output and unit."""
    add, one, zero = graph.add, np.float32(1), np.float32(0)
    matrix = add("Mul", add("Cast", by_row(numbers), to=TensorProto.FLOAT), scale)
    sums = add("ReduceSum", add("Gather", matrix, _rows(graph, cells, layer.lookups, layer.sizes)), np.array([1]))
    turn = add("Mod", _rows(graph, cells, [layer.turn], layer.sizes), np.int32(len(layer.heads)))
    if layer.actions.size:
        sums = add(
            "Add", sums, add("Gather", matrix, add("Gather", layer.actions, add("Squeeze", turn, np.array([1]))))
        )
    seats = np.int32(layer.heads.shape[1])
    seat = add("Mod", add("Gather", cells, np.array([len(layer.sizes) - 1]), axis=1), seats)
    head = add("Gather", matrix, add("Gather", layer.heads.ravel(), add("Add", add("Mul", turn, seats), seat)))
    hidden = add("Mul", sums, add("Add", add("Max", sums, zero), np.float32(LEAK)))
    output = add("ReduceSum", add("Mul", hidden, head), np.array([2] if layer.actions.size else [1, 2]), keepdims=0)
    if layer.bounded:
        shaped = add("Div", output, add("Sqrt", add("Add", add("Mul", output, output), one)))
    else:
        shaped = add("Mul", output, add("Add", add("Abs", output), one))
    return add("Add", add("Mul", shaped, np.float32(layer.scale)), np.float32(layer.middle))


def _tuple_value(graph: _Graph, cells: str, network: PlainNetwork, numbers: np.ndarray, scale: np.float32) -> str:
    """Most weights were never learned and are 0, so the model holds only the others, in order.

    To find a row's place among them, it has a bit for each row, and counts the set bits before that one: this is the
    `rank` of a succinct bit vector.
    """
    kept, bit_counts = numbers != 0, graph.constant(np.bitwise_count(np.arange(2**_WORD, dtype=np.uint16)))
    rows = _rows(
        graph, _ranked(graph, cells, network.ranking) if network.ranking else cells, network.lookups, network.sizes
    )
    places = _rank(graph, kept, rows, bit_counts, levels=2)
    weights = graph.add("Cast", graph.add("Gather", _after_a_zero(numbers[kept]), places), to=TensorProto.FLOAT)
    total = graph.add("Mul", graph.add("ReduceSum", weights, np.array([1]), keepdims=0), scale)
    total = graph.add("Add", total, np.float32(network.initial))
    total = graph.add("Tanh", total) if network.tanh else total
    if not network.negamax:
        return total
    turn, seat = (graph.add("Gather", cells, np.int64(len(network.sizes) - back), axis=1) for back in (2, 1))
    return graph.add("Mul", total, graph.add("Gather", np.array([-1, 1, -1], np.float32), graph.add("Add", turn, seat)))


def _rows(graph: _Graph, given: str, lookups: Sequence[Lookup], sizes: Sequence[int]) -> str:
    """The row of each look-up, by position and look-up. A shorter look-up is padded with cell 0, which then adds 0."""
    cells, starts = np.zeros((2, max(1, *(len(lookup.cells) for lookup in lookups)), len(lookups)), np.int32)
    codes = [0] * sizes[0]
    start_of: dict[bytes, int] = {}
    for number, lookup in enumerate(lookups):
        for place, (cell, code) in enumerate(zip(lookup.cells, lookup.codes, strict=True)):
            if code.tobytes() not in start_of:
                start_of[code.tobytes()] = len(codes)
                codes += code.tolist()
            cells[place, number], starts[place, number] = cell, start_of[code.tobytes()]
    values = graph.add("Gather", given, cells, axis=1)
    added = graph.add("Gather", np.array(codes, np.int32), graph.add("Add", values, starts))
    firsts = np.array([lookup.first for lookup in lookups], np.int32)
    return graph.add("Add", graph.add("ReduceSum", added, np.array([1]), keepdims=0), firsts)


def _ranked(graph: _Graph, cells: str, ranking: Ranking) -> str:
    """The cells as `ranking` reads them. Each ranked value has a column, which says what it adds to the index."""
    added = np.eye(ranking.radix, dtype=np.int32)[:, ranking.first :]
    added *= ranking.radix << np.arange(added.shape[1], dtype=np.int32)
    present = graph.add("ReduceMax", graph.add("Gather", added, cells), axes=[1], keepdims=0)
    index = graph.add("Add", cells, graph.add("ReduceSum", present, np.array([1])))
    return graph.gather_int32(ranking.table, index)


def _rank(graph: _Graph, kept: np.ndarray, index: str, bit_counts: str, levels: int) -> str:
    """The place of `index` among those that are `kept`, counted from 1, or 0 if it is not kept.

    Most words of the bit vector are 0 as well, so each further level leaves those out in the same way.
    """
    words = np.packbits(np.pad(kept, (0, -len(kept) % _WORD)), bitorder="little").view("<u2")
    word = graph.add("Div", index, np.int32(_WORD))
    if levels > 1:
        word = _rank(graph, words != 0, word, bit_counts, levels - 1)
        words = _after_a_zero(words[words != 0])
    bit = graph.add("Gather", 1 << np.arange(_WORD, dtype=np.int32), graph.add("Mod", index, np.int32(_WORD)))
    from_bit_up = graph.add("Div", graph.gather_int32(words, word), bit)
    next_word_place = graph.add("Gather", 1 + np.bitwise_count(words).cumsum(dtype=np.int32), word)
    place = graph.add("Sub", next_word_place, graph.gather_int32(bit_counts, from_bit_up))
    return graph.add("Mul", place, graph.add("Mod", from_bit_up, np.int32(2)))


def _after_a_zero(array: np.ndarray) -> np.ndarray:
    return np.pad(array, (1, 0))
