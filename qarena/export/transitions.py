"""Replays saved games into transitions, a row for each move, for offline learning and analysis."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from qarena.core.errors import InputError
from qarena.core.random import seeded
from qarena.export.table_columns import Columns
from qarena.games import registry
from qarena.games.contract import State
from qarena.games.notation import quoted
from qarena.games.rules import Rules
from qarena.play.saved_games import Header, SavedGame, read_games
from qarena.tables.position_arrays import cells_of_states


def read_transitions(path: str | Path, game: str) -> tuple[str, Columns]:
    """Returns the game's name too."""
    header, games = read_games(path)
    rules = _rules_of(header, registry.resolve(game), path)
    episodes = [_episode(rules, saved, number, path) for number, saved in enumerate(games, 1) if saved.moves]
    if not episodes:
        raise InputError(f"there is no move in {path}: `qarena tournament --save FILE` writes games")
    width = max(episode["legal"].shape[1] for episode in episodes)
    for episode in episodes:
        for name in ("legal", "next_legal"):
            episode[name] = np.pad(episode[name], ((0, 0), (0, width - episode[name].shape[1])), constant_values=-1)
    names = list(episodes[0])
    return rules.facts.name, {name: np.concatenate([episode.pop(name) for episode in episodes]) for name in names}


def _rules_of(header: Header, reference: str, path: str | Path) -> Rules:
    if not header.options.keys() <= registry.definition(reference).option_defaults().keys():
        raise InputError(f"the games in {path} are of {quoted(header.game)}, with options that this game does not have")
    rules = Rules(registry.make(reference, header.options))
    if (header.game, header.rules_version) != (rules.facts.name, rules.facts.version):
        raise InputError(
            f"the games in {path} are of {quoted(header.game)}, version {header.rules_version} of the rules, "
            f"and not of {rules.facts.name}, version {rules.facts.version}"
        )
    return rules


def _episode(rules: Rules, saved: SavedGame, number: int, path: str | Path) -> Columns:
    try:
        if len(saved.players) != rules.facts.players:
            raise InputError(f"it has {len(saved.players)} players")
        start = rules.parse(saved.start)
        actions, afterstates, rewards, following = zip(*_replay(rules, start, saved), strict=True)
    except InputError as error:
        raise InputError(f"game {number} of {path} is damaged: {error}") from None
    states, steps = [start, *following], np.arange(len(actions))
    legal, texts = _padded(list(map(rules.legal, states))), np.array(list(map(rules.game.show, states)))
    over, last = not rules.legal(states[-1]), steps == steps[-1]
    movers = [rules.mover(state, ply) for ply, state in enumerate(states)]
    paid = np.array([rules.rewards(mover, reward) for mover, reward in zip(movers, rewards, strict=False)])
    if over:
        paid[-1] += rules.payoffs(states[-1])
    columns = {
        "episode": np.full(len(steps), number),
        "step": steps,
        "player": np.array(movers[:-1]),
        "player_name": np.array(saved.players)[movers[:-1]],
        "opening": steps < saved.opening,
        "position": texts[:-1],
        "legal": legal[:-1],
        "action": np.array(saved.moves),
        "action_number": np.array(actions),
        "reward": paid[steps, movers[:-1]],
        "rewards": paid,
        "after": np.array(list(map(rules.game.show, afterstates))) if rules.facts.chance else texts[1:],
        "next_position": texts[1:],
        "next_player": np.where(last & over, -1, movers[1:]),
        "next_legal": legal[1:],
        "terminated": last & over,
        "truncated": last & (not over),
    }
    if rules.facts.cells:
        for name, some in {"cells": states[:-1], "after_cells": afterstates, "next_cells": following}.items():
            cells = cells_of_states(rules, some, movers[:-1])
            columns[name] = cells.astype(np.min_scalar_type(max(rules.facts.cells) - 1))
    return columns


def _replay(rules: Rules, state: State, saved: SavedGame) -> Iterator[tuple[int, State, float, State]]:
    """Yields each action, its afterstate, the mover's reward, and the position after chance."""
    chance = seeded(saved.seed)
    for number, name in enumerate(saved.moves, 1):
        if (action := rules.moves(state).get(name)) is None:
            raise InputError(f"move {number}, {quoted(name)}, is not legal")
        after, reward = rules.play(state, action)
        state = rules.sample_outcome(after, chance)
        yield action, after, reward, state


def _padded(lists: list[list[int]]) -> np.ndarray:
    width = max(map(len, lists))
    return np.array([items + [-1] * (width - len(items)) for items in lists], np.int64)
