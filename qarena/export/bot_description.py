"""What an ONNX or JSON export says about itself, so that a program without qarena can play by it."""

from typing import Any

from qarena.core.random import seeded
from qarena.games.contract import State, defines
from qarena.games.rules import Rules
from qarena.games.sample_games import sample_games
from qarena.play.agent import Agent
from qarena.tables.plain_layer import PlainLayer
from qarena.tables.plain_network import PlainNetwork
from qarena.tables.position_arrays import cells_of_states

VERSION = 1
_EXAMPLES = 8

_WHOLE_TURNS = (
    " Only the ends of turns have been learned. Where the same player moves again, with no chance between, q is the "
    "reward plus the highest q of the next position."
)
_DRAW = (
    "draw a move with a probability in proportion to exp((q - highest q) / temperature), or take the highest q if the "
    "temperature is 0."
)
_AT_A_LEVEL = f"At a level, play a move that wins at once if there is one. Otherwise {_DRAW}"
_AT_A_HIDDEN_LEVEL = f"At a level, {_DRAW}"


def describe_positions(agent: Agent) -> dict[str, Any]:
    choosing = (
        "Look the position up and play `best`, which is only a guess unless it is `known`. If it is missing, play any "
        "legal move. Where a text lists the moves, go on from a move's `after` or `listed_as`. q is `lookahead_q`. "
    )
    return _common(agent, "qarena positions") | {"choosing_a_move": choosing + _AT_A_LEVEL}


def describe_views(agent: Agent) -> dict[str, Any]:
    choosing = (
        "`views` has an entry for each seat, from 0. Look the mover's view up in its seat's, as `show_view` writes it, "
        "and draw a move by its `probability`. Do not play the highest q, which opponents could exploit. If the view "
        "is missing, draw any legal move. At a level with the temperature T, do so with the probability T / (1 + T)."
    )
    return _common(agent, "qarena views") | {"choosing_a_move": choosing}


def describe_network(agent: Agent, network: PlainNetwork | PlainLayer) -> dict[str, Any]:
    rules, layered = agent.rules, isinstance(network, PlainLayer)
    meaning = (
        "The rewards still to come for the player who moved into the position, as the table estimates "
        f"them{_horizon(agent)}. The position is the one right after that move, before any chance event."
    )
    choosing = _move_values(rules) + _WHOLE_TURNS * getattr(agent.task.spec.recipe, "whole_turns", False)
    details = rules.definition.cell_details()
    if isinstance(network, PlainLayer) and (outputs := network.actions.shape[1]):
        meaning = "For each action, its reward and those still to come for the player to move, as the table estimates."
        choosing = f"Get the values of the position. The q of a legal action a is value number a modulo {outputs}."
        details = details | _named_outputs(rules, outputs)
    at_a_level = _AT_A_HIDDEN_LEVEL if rules.has_views else _AT_A_LEVEL
    return _common(agent, "qarena hidden layer" if layered else "qarena network") | {
        "cell_sizes": network.sizes,
        "cell_meaning": _cell_meaning(rules),
        **details,
        "value_meaning": meaning,
        "choosing_a_move": f"{choosing} Play the highest q. {at_a_level}",
        "examples": _examples(rules, network),
    }


def _common(agent: Agent, form: str) -> dict[str, Any]:
    spec, facts = agent.task.spec, agent.rules.facts
    description = {
        "format": form,
        "version": VERSION,
        "game": spec.name,
        "rules_version": spec.rules_version,
        "options": spec.options,
        "players": facts.players,
        "discount": agent.task.algorithm.discount,
        "unit": agent.unit.name,
    }
    if agent.calibration:
        description["levels"] = levels = agent.calibration.to_json()
        for level in levels["levels"].values():  # Values are exported on the scale that the table learned them on.
            level["temperature"] *= agent.value_table.shown(1.0) - agent.value_table.shown(0.0)
    return description


def _named_outputs(rules: Rules, outputs: int) -> dict[str, Any]:
    """A plain game's move may be text, whose action is a hash that other programs cannot work out."""
    states = (move.state for game in sample_games(rules.game) for move in game)
    actions = {name: action for state in states for name, action in rules.moves(state).items()}
    hashed = any(not 0 <= action < outputs for action in actions.values())
    return {"outputs_of_moves": {name: actions[name] % outputs for name in sorted(actions)}} if hashed else {}


def _horizon(agent: Agent) -> str:
    settings = agent.task.spec.recipe.model_dump()
    if not (moves := settings.get("horizon")):
        return ""
    return f" for about {moves:,} moves, with {settings['horizon_value']:,g} for a game that is still going then"


def _cell_meaning(rules: Rules) -> str:
    facts = rules.facts
    sentences = [_documented(rules.game.cell) or "Cell n is the game's `cell(state, n)`."]
    if rules.has_views:
        sentences = ["Cell n is the game's `view_cell(state, mover, n)`, so it holds only what the mover sees."]
        sentences += filter(None, [_documented(rules.game.view_cell)])
    if facts.shape:
        sentences.append(f"The first cells are a grid of {facts.shape[0]} rows and {facts.shape[1]} columns, by rows.")
    if rules.names_mover:
        sentences.append(
            f"Cell {len(facts.cells)} is the position's current player, and cell {len(facts.cells) + 1} is the player "
            "whose value is wanted, which is the mover's when choosing a move. Both count from 0."
        )
    return " ".join(sentences)


def _move_values(rules: Rules) -> str:
    text = (
        "Make each legal move, and get the value of the position after it. The move's q is its reward plus that value. "
        f"For a move that ends the game, q is its reward {'plus the payoff' if rules.names_mover else 'alone'}."
    )
    if rules.facts.players == 2 and not rules.facts.chance:
        text += " If the other player can then win at once, q is what that loses."
    if defines(type(rules.game), "known_value") and (rules.turns.zero_sum or rules.facts.players == 1):
        text += (
            " The table has not learned the positions that the game's `known_value` settles, so use the known value "
            f"there, times the discount. It is that of the player who moves next. {_documented(rules.game.known_value)}"
        )
    return text.strip()


def _documented(method: object) -> str:
    return " ".join((method.__doc__ or "").split())


def _examples(rules: Rules, network: PlainNetwork | PlainLayer) -> list[dict[str, Any]]:
    """Positions from one random game, against which a port can check its cells."""
    random, shown, movers = seeded(0), list[State](), []
    state = rules.start(random)
    while len(shown) < _EXAMPLES and (actions := rules.legal(state)):
        after = rules.play(state, actions[random.below(len(actions))])[0]
        movers.append(rules.mover(state))
        shown.append(state if rules.has_views else after)
        state = rules.sample_outcome(after, random)
    cells = cells_of_states(rules, shown, movers)
    return [
        {"position": rules.game.show(one), "grid": rules.grid(one), "cells": row, "value": value}
        for one, row, value in zip(shown, cells.tolist(), network.values(cells).tolist(), strict=True)
    ]
