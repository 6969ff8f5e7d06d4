"""Lists the whole tree of a small game with hidden information. It runs the rules in Python, so it compiles nothing."""

import threading
from array import array
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from qarena.core.activity import doing
from qarena.core.errors import InputError
from qarena.core.watchdog import Watch
from qarena.games.contract import State, defines
from qarena.games.draws import listed_draws
from qarena.games.plain.adapter import PlainGame
from qarena.games.plain.states import LibraryGame
from qarena.games.rules import Rules
from qarena.games.views import view_key
from qarena.search.sequence_form import SequenceForm
from qarena.search.tree_size import LONGEST_GAME, MOST_HISTORIES
from qarena.tables.strategy_table import move_keys

_MOST_HISTORIES = 5 * MOST_HISTORIES
"""A game is admitted by an estimate of its size, which may be too low."""
_building = threading.Lock()


class NoTreeError(InputError):
    """The game has no tree that could be listed."""


class TreeView(NamedTuple):
    state: State
    """One of the states in which the mover has this view."""
    player: int
    actions: list[int]
    """In rising order, as its sequences are."""
    parent: int
    first_move: int
    """This and `parent` number the sequences as they were met, and not as the `SequenceForm` does."""


@dataclass(frozen=True, eq=False)
class GameTree:
    form: SequenceForm
    views: list[TreeView]
    keys: np.ndarray
    """The row of each sequence but the empty ones."""
    histories: int


def game_tree(rules: Rules) -> GameTree:
    """Ask `tree_fits` first. The latest trees are kept."""
    with _building:
        tree = _built(rules)
    if isinstance(tree, str):
        raise NoTreeError(tree)
    return tree


@lru_cache(2)
def _built(rules: Rules) -> GameTree | str:
    try:
        is_library = isinstance(rules.game, PlainGame) and isinstance(rules.game.rules.game, LibraryGame)
        return (_LibraryWalk if is_library else _TreeWalk)(rules).tree()
    except NoTreeError as error:
        return str(error)


class _TreeWalk:
    def __init__(self, rules: Rules) -> None:
        self._rules, self._players = rules, range(rules.facts.players)
        self._game: Any = rules.game
        self._lists_outcomes = defines(type(rules.game), "outcomes")
        self._views: dict[tuple[int, Hashable], TreeView] = {}
        self._sequences, self._histories = rules.facts.players, array("q", [0])
        self._leaves, self._chances, self._returns = array("I"), array("d"), array("d")
        self._actions = rules.action_buffer()

    def tree(self) -> GameTree:
        with Watch(self._rules.facts.name, self._histories), doing("listing the tree", "histories") as self._listing:
            for state, chance in self._draws("start"):
                self._visit(state, 0, chance, list(self._players), [0.0 for _ in self._players])
            return self._flattened()

    def _visit(self, state: State, ply: int, chance: float, sequences: list[int], paid: list[float]) -> None:
        """`sequences` are those that led here, and `paid` holds the rewards on the way."""
        game, turns = self._game, self._rules.turns
        self._listing.done = self._histories[0] = self._histories[0] + 1
        if game.over(state):
            self._leaves.extend(sequences)
            self._chances.append(chance)
            self._returns.extend([paid[player] + turns.payoff(game, state, player) for player in self._players])
            return
        if ply == LONGEST_GAME or self._histories[0] > _MOST_HISTORIES:
            raise NoTreeError(f"the tree of {self._rules.facts.name} is too large to list")
        mover = int(turns.mover(game, state, ply))
        view = self._view(state, mover, sequences[mover])
        for sequences[mover], action in enumerate(view.actions, view.first_move):
            after, reward = game.play(state, action)
            now = [paid[one] + turns.reward_to(one, mover, reward) for one in self._players] if reward else paid
            for following, probability in self._outcomes(after):
                if probability > 0:
                    self._visit(following, ply + 1, chance * probability, sequences, now)
        sequences[mover] = view.parent

    def _view(self, state: State, mover: int, parent: int) -> TreeView:
        game, name = self._game, self._rules.facts.name
        actions = sorted(self._legal(state))
        if (view := self._views.get(identity := (mover, game.view(state, mover)))) is None:
            view = self._views[identity] = TreeView(state, mover, actions, parent, self._sequences)
            self._sequences += len(actions)
        elif (view.parent, view.actions) != (parent, actions):
            fault = "has forgotten what it saw or did before" if view.parent != parent else "has other legal moves"
            raise NoTreeError(
                f"in {name}, player {mover} has one view of {game.show(view.state)} and {game.show(state)}, but {fault}"
            )
        return view

    def _legal(self, state: State) -> list[int]:
        return self._actions[: self._game.legal(state, self._actions)].tolist()

    def _outcomes(self, after: State) -> Sequence[tuple[State, float]]:
        game = self._game
        if not self._rules.facts.chance or game.over(after):
            return ((after, 1.0),)
        if self._lists_outcomes:
            return [game.outcome(after, number) for number in range(game.outcomes(after))]
        return self._draws("sample_outcome", after) if defines(type(game), "sample_outcome") else ((after, 1.0),)

    def _draws(self, method: str, *states: State) -> Sequence[tuple[State, float]]:
        if (listed := listed_draws(self._rules.game, method, *states, most=MOST_HISTORIES)) is None:
            raise NoTreeError(f"the draws of {method} in {self._rules.facts.name} cannot be listed")
        return listed

    def _flattened(self) -> GameTree:
        """Puts each player's views together, and numbers the sequences in that order."""
        players, views = len(self._players), sorted(self._views.values(), key=lambda view: view.player)
        met_as = [*self._players, *(view.first_move + at for view in views for at in range(len(view.actions)))]
        number = np.argsort(met_as).astype(np.uint32)
        chances = np.array(self._chances)
        form = SequenceForm(
            np.searchsorted([view.player for view in views], np.arange(players + 1)),
            np.cumsum([players, *(len(view.actions) for view in views)]),
            number[[view.parent for view in views]],
            np.ascontiguousarray(number[np.reshape(self._leaves, (-1, players)).T]),
            chances,
            np.ascontiguousarray(np.reshape(self._returns, (-1, players)).T * chances),
        )
        keys = [
            key
            for view in views
            for key in move_keys(view_key(self._rules.game, view.state, view.player), view.actions)
        ]
        return GameTree(form, views, np.array(keys, np.uint64), self._histories[0])


class _LibraryWalk(_TreeWalk):
    """A library's answers need no checks, and none is asked for twice. So this goes round the plain game's wrappers."""

    def __init__(self, rules: Rules) -> None:
        super().__init__(rules)
        self._plain, self._game = self._game.rules, self._game.rules.game

    def _legal(self, state: State) -> list[int]:
        return self._game.legal(state)

    def _draws(self, method: str, *states: State) -> Sequence[tuple[State, float]]:
        return [(state.value, odds) for state, odds in super()._draws(method, *map(self._plain.state, states))]

    def _flattened(self) -> GameTree:
        self._views = {name: view._replace(state=self._plain.state(view.state)) for name, view in self._views.items()}
        return super()._flattened()
