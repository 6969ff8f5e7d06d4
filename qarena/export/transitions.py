"""Replays saved games into transitions, a row for each move, for offline learning and analysis."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from qarena.core.errors import InputError
from qarena.export.table_columns import Columns
from qarena.games.contract import defines
from qarena.games.rules import Rules
from qarena.play.episode import Episode, saved_rules
from qarena.play.saved_games import SavedGame, read_games
from qarena.tables.position_arrays import cells_of_states


def read_transitions(path: str | Path, game: str) -> tuple[str, Columns]:
    """Returns the game's name too."""
    header, games = read_games(path)
    rules = saved_rules(header, game)
    episodes = [_episode(rules, saved, number, path) for number, saved in enumerate(games, 1) if saved.moves]
    if not episodes:
        raise InputError(f"there is no move in {path}: `qarena tournament --save FILE` writes games")
    width = max(episode["legal"].shape[1] for episode in episodes)
    for episode in episodes:
        for name in ("legal", "next_legal"):
            episode[name] = np.pad(episode[name], ((0, 0), (0, width - episode[name].shape[1])), constant_values=-1)
    names = list(episodes[0])
    return rules.facts.name, {name: np.concatenate([episode.pop(name) for episode in episodes]) for name in names}


def _episode(rules: Rules, saved: SavedGame, number: int, path: str | Path) -> Columns:
    episode = Episode(rules)
    try:
        episode.replay(saved)
    except InputError as error:
        raise InputError(f"game {number} of {path} is damaged: {error}") from None
    states, choices, seats, _, _, actions, afterstates, rewards = zip(*episode.turns, strict=True)
    steps, movers, paid = np.arange(episode.moves), list(seats), np.array(rewards[1:])
    legal, texts = _padded(choices), np.array(list(map(rules.game.show, states)))
    over, last, afterstates = not choices[-1], steps == steps[-1], afterstates[1:]
    columns = {
        "episode": np.full(len(steps), number),
        "step": steps,
        "player": np.array(movers[:-1]),
        "player_name": np.array(saved.players)[movers[:-1]],
        "opening": steps < saved.opening,
        "position": texts[:-1],
        "legal": legal[:-1],
        "action": np.array(saved.moves),
        "action_number": np.array(actions[1:]),
        "reward": paid[steps, movers[:-1]],
        "rewards": paid,
        "after": np.array(list(map(rules.game.show, afterstates))) if rules.facts.chance else texts[1:],
        "next_position": texts[1:],
        "next_player": np.where(last & over, -1, movers[1:]),
        "next_legal": legal[1:],
        "terminated": last & over,
        "truncated": last & (not over),
    }
    if rules.has_views:  # A position is the whole truth, and a learner must take these in its place.
        views = [rules.game.show_view(state, mover) for state, mover in zip(states[:-1], movers, strict=False)]
        columns["view"] = np.array(views)
    if rules.facts.cells and (not rules.has_views or defines(type(rules.game), "view_cell")):
        for name, some in {"cells": states[:-1], "after_cells": afterstates, "next_cells": states[1:]}.items():
            cells = cells_of_states(rules, some, movers[:-1])
            columns[name] = cells.astype(np.min_scalar_type(max(rules.facts.cells) - 1))
    return columns


def _padded(lists: Sequence[list[int]]) -> np.ndarray:
    width = max(map(len, lists))
    return np.array([items + [-1] * (width - len(items)) for items in lists], np.int64)
