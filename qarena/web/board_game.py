"""The game on a page's board. Each request brings the `Moment` that it starts from, or else a ticket for it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from pydantic import BaseModel, Field, FiniteFloat

from qarena.core.errors import InputError
from qarena.core.random import seeded
from qarena.games.contract import MAX_PLAYERS, State, defines
from qarena.games.definition import FixedStart
from qarena.games.notation import START_WORDS, quoted
from qarena.games.rules import Rules
from qarena.games.stepping import SteppedGame
from qarena.play.episode import Episode
from qarena.play.presentation import presentation_of
from qarena.render.boards import Cell, Grid, changed_cells


class Moment(BaseModel):
    """A position, and what the position does not say about its game. These are the fields of the page's address."""

    position: str = ""
    turn: int = Field(default=0, ge=0, lt=MAX_PLAYERS)
    """Who moves, in a game whose players alternate and whose board does not show that."""
    score: list[FiniteFloat] = Field(default=[], max_length=MAX_PLAYERS)
    """Each player's rewards so far. It is empty while all are 0."""
    start: int | None = None
    """Which of the game's numbered starts is being played."""
    episode: str = Field(default="", pattern="^([0-9]{1,18}(,-?[0-9]{1,18})*)?$")
    """For a game that can only be stepped: the seed of its start and the actions since, with commas between."""


@dataclass(frozen=True)
class BoardStep:
    """A moment, and the move that led to it."""

    moment: Moment
    mover: int | None
    """Who moves next. None once the game is over."""
    label: str = ""
    cells: list[Cell] = field(default_factory=list)
    """The cells to mark as the last move."""
    walked: bool = False
    """Whether the player only walked, or has made only a part of a move."""
    picked: Sequence[str] = ()
    """The places that have been clicked for a move that is made in parts: from, to, from and so on."""


class BoardGame:
    def __init__(self, rules: Rules, starts: Sequence[FixedStart], seed: int, viewer: int | None = None) -> None:
        """`seed` is for chance, so each request needs another. With hidden cards, all is drawn for the `viewer`."""
        self.viewer = viewer
        self.rules, self.drawing, self._starts = rules, rules.definition.drawing, starts
        self.presentation = presentation_of(rules)
        self._seed, self._stepped = seed, isinstance(rules.game, SteppedGame)

    def begin(self, moment: Moment) -> list[BoardStep]:
        """The steps up to a position as it was typed or linked. A list of moves gives one for each move."""
        typed = moment.position
        if typed.strip().lower() in START_WORDS:
            moment = self._new_game()
        state = self.episode(moment).state
        position = self.rules.game.show(state) if "\n" in typed.strip() else moment.position
        start = self._start_at(state, typed) if moment.start is None else moment.start
        hidden = not self._stepped and self.presentation.shown_mover(state) is None
        turn = self.presentation.mover(state, moment.turn) if hidden else 0
        moment = moment.model_copy(update={"position": position, "start": start, "turn": turn})
        return self._replay(typed, state) or [self.stay(moment)]

    def episode(self, moment: Moment) -> Episode:
        """An environment cannot be set to an observation, so its episode is played again from the seed."""
        rules, episode = self.rules, Episode(self.rules)
        if not (self._stepped and moment.episode):
            state = rules.parse(moment.position)
            shown = self.presentation.shown_mover(state)
            episode.begin(state, seeded(self._seed), moment.turn if shown is None else shown, moment.score)
            return episode
        seed, *actions = map(int, moment.episode.split(","))
        episode.begin(rules.start(chance := seeded(seed)), chance)
        for action in actions:
            if action not in episode.now.legal:
                raise InputError(f"action {action} of this episode is not legal: begin a new game")
            episode.play(action)
        return episode

    def may_see_moves(self, mover: int | None) -> bool:
        """Another player's legal moves would give its cards away."""
        return self.viewer is None or mover == self.viewer

    def stay(self, moment: Moment, picked: Sequence[str] = ()) -> BoardStep:
        now = self.episode(moment).now
        return BoardStep(moment, now.mover if now.legal else None, walked=True, picked=picked)

    def move(self, moment: Moment, move: str) -> BoardStep:
        """Makes the move and chance's reply."""
        rules, episode = self.rules, self._open(moment)
        state = episode.state
        if (action := rules.moves(state).get(move)) is None:
            raise InputError(f"{quoted(move)} is not a legal move here")
        now = episode.play(action)
        chance, scores = (
            rules.facts.chance or rules.has_views,
            [now.state.episode_return()] if self._stepped else now.scores,
        )
        following = Moment(
            position=rules.game.show(now.state) if chance else rules.append_move(moment.position, state, action),
            turn=now.mover if now.legal and self.presentation.shown_mover(now.state) is None else 0,
            score=[round(score, 9) for score in scores] if any(scores) else [],
            start=moment.start,
            episode=f"{moment.episode},{action}" * self._stepped,
        )
        if self.viewer is not None:  # The viewer's board shows whatever may be known of another's move.
            label = self.drawing.move_label(move, None) if episode.turns[0].mover == self.viewer else "?"
            return BoardStep(following, now.mover if now.legal else None, label)
        before, between, grid = map(rules.game.grid, (state, now.after, now.state))
        cell = rules.move_cells(state).get(move)
        moved, drawn = changed_cells(before, between), changed_cells(between, grid)
        cells = [cell] if cell else drawn if drawn and rules.facts.players == 1 else moved or drawn
        return BoardStep(following, now.mover if now.legal else None, self.drawing.move_label(move, cell), cells)

    def click(self, moment: Moment, cell: Cell, picked: Sequence[str] = ()) -> BoardStep:
        state = self._open(moment).state
        grid, picks = self.picking(state, picked)
        if move := next((move for move, filled in self.rules.move_cells(state).items() if filled == cell), None):
            return self.move(moment, move)
        if cell not in picks:
            raise InputError("no move goes to that cell" if len(picked) % 2 or not picks else "nothing there can move")
        place, done = str(self.drawing.place(grid, cell)), picked[: len(picked) // 2 * 2]
        picked = {"from": [*done, place], "picked": done, "to": [*picked, place]}[picks[cell]]
        move = self.presentation.follow(state, _parts(picked))[1]
        return self.move(moment, move) if move else self.stay(moment, picked)

    def picking(self, state: State, picked: Sequence[str]) -> tuple[Grid, dict[Cell, str]]:
        """The board after the parts of a move that have been made, and what can be clicked next, as `Look.picks`."""
        if self.viewer is not None:
            return self.rules.grid(state, self.viewer), {}
        position = self.presentation.follow(state, _parts(picked))[0]
        grid = self.rules.game.grid(self.rules.parse(position) if len(picked) > 1 else state)
        roles = {part.partition("/")[0]: "from" for part in self.drawing.parts(position)}
        if len(picked) % 2:
            roles |= dict.fromkeys(self.drawing.routes(position, picked[-1]), "to") | {picked[-1]: "picked"}
        places = {(y, x): self.drawing.place(grid, (y, x)) for y, row in enumerate(grid) for x in range(len(row))}
        return grid, {cell: roles[place] for cell, place in places.items() if place in roles}

    def arrow(self, moment: Moment, direction: str) -> BoardStep:
        state = self._open(moment).state
        if move := self.drawing.arrow_move(direction, self.rules.moves(state)):
            return self.move(moment, move)
        if (walked := self.drawing.walk(state, direction)) is None:
            raise InputError("that way is blocked")
        return self.stay(moment.model_copy(update={"position": self.rules.game.show(walked)}))

    def _new_game(self) -> Moment:
        rules, seed = self.rules, self._seed % 10**9 if self._stepped else self._seed
        position = rules.game.show(rules.start(seeded(seed))) if rules.facts.chance or rules.has_views else "start"
        return Moment(position=position, episode=str(seed) * self._stepped)

    def _open(self, moment: Moment) -> Episode:
        if not (episode := self.episode(moment)).now.legal:
            raise InputError("the game is over")
        return episode

    def _start_at(self, state: State, typed: str) -> int | None:
        """Of several equal starts, it is the one whose number was typed."""
        position = self.rules.game.show(state)
        numbers = [start.number for start in self._starts if start.position == position]
        return max(numbers, key=lambda number: str(number) == typed.strip(), default=None)

    def _replay(self, typed: str, state: State) -> list[BoardStep]:
        """The steps from the start, if the position is written as its moves, with whatever spaces between them."""
        rules, words = self.rules, re.split(r"[\s,;]+", typed.strip())
        if rules.facts.chance or rules.has_views or not defines(type(rules.game), "append_move"):
            return []
        for position in dict.fromkeys([typed.strip(), "".join(words), ",".join(words), " ".join(words)]):
            if (steps := self._steps_to(position)) and rules.key(rules.parse(position)) == rules.key(state):
                return steps
        return []

    def _steps_to(self, position: str) -> list[BoardStep]:
        """In a notation that lists the moves, the text of each step begins with that of the one before."""
        rules = self.rules
        steps, reached = [self.stay(Moment(position="start"))], ""
        while reached != position:
            moment = steps[-1].moment
            state = rules.parse(moment.position)
            texts = {
                rules.append_move(moment.position, state, action): name for name, action in rules.moves(state).items()
            }
            longest = max(filter(position.startswith, texts), key=len, default="")
            if len(longest) <= len(reached):
                return []
            steps.append(self.move(moment, texts[reached := longest]))
        return steps if reached else []


def _parts(picked: Sequence[str]) -> list[str]:
    return [f"{source}/{target}" for source, target in zip(picked[::2], picked[1::2], strict=False)]
