"""What a person must know of a game, and its rules do not say: whose marks are whose, the score, the cells' names.

A game's `Drawing` may tell. For any other game it is worked out from a few random games.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import NamedTuple

from qarena.core.errors import InputError, QarenaError
from qarena.core.random import seeded
from qarena.games.contract import SEATS, State, defines
from qarena.games.drawing import ARROWS
from qarena.games.notation import quoted
from qarena.games.rules import Rules
from qarena.play.episode import Episode, Turn
from qarena.render.boards import Cell, Grid, Look, changed_cells

_SAMPLE_MOVES, _PLAYOUT_MOVES = 600, 5000
_MOST_MARKS = 6
_CELL_NAME = re.compile(r"([a-zA-Z])(\d+)")


class _DrawnMove(NamedTuple):
    seat: int
    name: str
    before: Grid
    after: Grid


class Presentation:
    def __init__(self, rules: Rules) -> None:
        self.rules, self.drawing = rules, rules.definition.drawing

    @cached_property
    def seats(self) -> Sequence[str]:
        """What the players are called."""
        numbered = [f"Player {seat + 1}" for seat in range(self.rules.facts.players)]
        return self.drawing.seats or ["/".join(sorted(marks)) for marks in self.marks] or numbered

    @cached_property
    def marks(self) -> list[set[str]]:
        """For each seat, the labels that most of its moves put on the board and nobody else's do. Or else nothing."""
        placed: list[list[set[str]]] = [[] for _ in range(self.rules.facts.players)]
        for move in self._moves:
            placed[move.seat].append(_new_labels(move.before, move.after))
        seen = [set[str]().union(*moves) for moves in placed]
        seats_of = Counter(label for labels in seen for label in labels)
        marks = [{label for label in labels if seats_of[label] == 1} for labels in seen]
        for own, moves in zip(marks, placed, strict=True):
            if len(own) > _MOST_MARKS or 2 * sum(bool(own & labels) for labels in moves) <= len(moves):
                return []
        return marks

    @cached_property
    def arrows(self) -> bool:
        """Whether arrow keys make moves, as they do in a game for one whose moves are named after directions."""
        rules = self.rules
        if self.drawing.arrows or rules.facts.players > 1:
            return self.drawing.arrows
        return any(move in ARROWS for move in rules.moves(rules.start(seeded(0))))

    def shown_mover(self, state: State) -> int | None:
        """Whose turn the position says it is, or the marks that a move would put on the board. Or else None."""
        rules = self.rules
        if not (legal := rules.legal(state)):
            return None
        if rules.names_mover or rules.facts.players == 1:
            return rules.mover(state)
        placed = _new_labels(rules.game.grid(state), rules.game.grid(rules.play(state, legal[0])[0]))
        return next((seat for seat, marks in enumerate(self.marks) if marks & placed), None)

    def mover(self, state: State, unless_known: int = 0) -> int:
        """Whose turn it is in a position that was given without its moves.

        If the board does not show that, a random game from there may: its `result` names the seat that won.
        """
        if (shown := self.shown_mover(state)) is not None:
            return shown
        if self.rules.legal(state) and defines(type(self.rules.game), "result"):
            for episode in self._random_games(_PLAYOUT_MOVES, state):
                first, second = episode.now.scores
                result = None if episode.now.legal else self.rules.game.result(episode.state)
                if result in SEATS[:2] and first != second:
                    return SEATS.index(result) ^ (second > first)
        return unless_known

    def must_pass(self, state: State) -> bool:
        rules, moves = self.rules, self.rules.moves(state)
        if len(moves) != 1:
            return False
        [(name, action)] = moves.items()
        unchanged = rules.game.grid(state) == rules.game.grid(rules.play(state, action)[0])
        return name.lower() == "pass" or (unchanged and bool(self.marks))

    def follow(self, state: State, parts: Sequence[str]) -> tuple[str, str | None]:
        """The position after some parts of a move, and the move's name if they complete one."""
        rules, position = self.rules, self.rules.game.show(state)
        for part in parts:
            source, _, target = part.partition("/")
            if target not in (routes := self.drawing.routes(position, source)):
                raise InputError(f"{quoted(part)} cannot be played here")
            position = routes[target]
        moves = rules.moves(state).items() if parts else ()
        return position, next(
            (name for name, one in moves if rules.game.show(rules.play(state, one)[0]) == position), None
        )

    def scores(self, now: Turn) -> Sequence[str]:
        """How each seat of a game for several stands, in a few words. It is empty if there is nothing to count."""
        game = self.rules.game
        if self.rules.has_views:  # Until the end, only a player's view says what it knows of the scores.
            return [] if now.legal else [f"{score:z,.6g}" for score in now.scores]
        if told := self.drawing.scores(game.show(now.state)):
            return told
        scores = now.scores
        if now.legal and self._payoffs_count_up:
            scores = [paid + owed for paid, owed in zip(scores, self.rules.payoffs(now.state), strict=True)]
        elif not any(scores) or (not now.legal and set(scores) <= {-1, 0, 1} and not self._payoffs_count_up):
            return list(map(str, self._pieces(game.grid(now.state)))) if self._captures else []
        return [f"{score:z,.6g}" for score in scores]

    def look(self, grid: Grid) -> Look:
        look = self.drawing.look(grid)
        if look.row_names or look.column_names or look.moves or not self._cell_names:
            return look
        rows = {row: number for (row, _), (_, number) in self._cell_names.items()}
        columns = {column: letter for (_, column), (letter, _) in self._cell_names.items()}
        if any(name != (columns[column], rows[row]) for (row, column), name in self._cell_names.items()):
            return look
        return look._replace(
            row_names=[rows.get(row, "") for row in range(len(grid))],
            column_names=[columns.get(column, "") for column in range(max(map(len, grid)))],
        )

    @cached_property
    def _games(self) -> list[Episode]:
        drawn_whole = self.rules.facts.players > 1 and not self.rules.has_views
        return list(self._random_games(_SAMPLE_MOVES)) if drawn_whole else []

    @cached_property
    def _moves(self) -> list[_DrawnMove]:
        game = self.rules.game
        return [
            _DrawnMove(
                last.mover, game.name_action(last.state, turn.action), game.grid(last.state), game.grid(turn.after)
            )
            for episode in self._games
            for last, turn in pairwise(episode.turns)
        ]

    @cached_property
    def _cell_names(self) -> dict[Cell, tuple[str, ...]]:
        """The letter and number of each cell that a move like `c4` has filled."""
        names = {}
        for move in self._moves:
            filled = [(y, x) for y, x in changed_cells(move.before, move.after) if not move.before[y][x]]
            if len(filled) == 1 and (name := _CELL_NAME.fullmatch(move.name)):
                names[filled[0]] = name.groups()
        return names

    @cached_property
    def _captures(self) -> bool:
        """Whether a move can take pieces, so that their numbers say how the game stands."""
        counts = (zip(self._pieces(move.before), self._pieces(move.after), strict=True) for move in self._moves)
        return any(after < before for seats in counts for before, after in seats)

    @cached_property
    def _payoffs_count_up(self) -> bool:
        """Whether `payoff` is a score that is kept all through the game: it starts at 0, and changes on the way."""
        with suppress(QarenaError):  # A game need not answer before it is over.
            kept = [[self.rules.payoffs(turn.state) for turn in episode.turns[:-1]] for episode in self._games]
            values = {payoff for turns in kept for payoffs in turns for payoff in payoffs}
            return len(values) > 3 and not any(any(turns[0]) for turns in kept if turns)
        return False

    def _pieces(self, grid: Grid) -> list[int]:
        return [sum(label in marks for row in grid for label in row) for marks in self.marks]

    def _random_games(self, moves: int, state: State = None) -> Iterator[Episode]:
        """Games from `state`, or from the start, of so many moves in all."""
        chance = seeded(0)
        while moves > 0:
            episode = Episode(self.rules)
            episode.begin(self.rules.start(chance) if state is None else state, chance)
            while (legal := episode.now.legal) and episode.moves < moves:
                episode.play(legal[chance.below(len(legal))])
            moves -= episode.moves or 1
            yield episode


presentation_of = lru_cache(32)(Presentation)


def _new_labels(before: Grid, after: Grid) -> set[str]:
    return {after[y][x] for y, x in changed_cells(before, after)} - {""}
