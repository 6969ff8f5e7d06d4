"""A whole table as named arrays, with what each row stands for."""

from collections.abc import Iterable

import numpy as np

from qarena.core.errors import InputError
from qarena.export.row_names import RowName, has_afterstates, name_rows
from qarena.export.view_export import view_columns
from qarena.play.agent import Agent
from qarena.store.rows import Rows, concatenate, empty_rows
from qarena.tables.plain_network import PlainNetwork
from qarena.tables.strategy_table import StrategyTable

Columns = dict[str, np.ndarray]

_UNNAMED = RowName("", "", "", np.nan, np.nan, -1)


def table_columns(agent: Agent, pieces: Iterable[Rows], max_moves: int) -> Columns:
    """It may load `pieces` into the agent's table."""
    if type(max_moves) is not int or max_moves < 0:
        raise InputError(f"max_moves must be a whole number, 0 or more, not {max_moves!r}")
    rows = joined(agent, pieces)
    if isinstance(network := agent.value_table.plain_network(), PlainNetwork):
        numbers, patterns = network.patterns(rows.keys)
        labels = {"tuple": numbers} | {f"cell_{place}": pattern for place, pattern in enumerate(patterns)}
    elif not agent.task.algorithm.row_per_position:
        labels = {}
    elif isinstance(agent.value_table, StrategyTable):
        agent.table.load(rows)
        labels = view_columns(agent, agent.value_table, rows.keys, max_moves)
    else:
        agent.table.load(rows)
        labels = _names(agent, rows.keys, max_moves)
    return {"key": rows.keys, **labels, **agent.value_table.readable(rows).columns}


def joined(agent: Agent, pieces: Iterable[Rows]) -> Rows:
    return concatenate(list(pieces) or [empty_rows(agent.task.schema)])


def _names(agent: Agent, keys: np.ndarray, max_moves: int) -> Columns:
    names = name_rows(agent, set(keys.tolist()), max_moves) if max_moves else {}
    name_of_row = np.zeros(len(keys), np.intp)
    name_of_row[keys.searchsorted(np.array(list(names), np.uint64))] = np.arange(1, len(names) + 1)
    fields = zip(RowName._fields, zip(_UNNAMED, *names.values(), strict=True), strict=True)
    wanted = {
        "player": agent.task.algorithm.per_seat and agent.rules.facts.players > 1,
        **dict.fromkeys(("after", "reward"), has_afterstates(agent)),
    }
    return {name: np.array(values)[name_of_row] for name, values in fields if wanted.get(name, True)}
