"""The game on a page's board. The server keeps nothing of it: each request brings the `Moment` that it starts from."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from pydantic import BaseModel, Field, FiniteFloat

from qarena.core.errors import InputError
from qarena.core.random import seeded
from qarena.games.contract import MAX_PLAYERS, State, defines
from qarena.games.definition import GameLevel
from qarena.games.drawing import ARROWS
from qarena.games.notation import START_WORDS, quoted
from qarena.games.rules import Rules
from qarena.games.stepping import SteppedGame
from qarena.render.boards import Cell, Grid


class Moment(BaseModel):
    """A position, and what the position does not say about its game. These are the fields of the page's address."""

    position: str = ""
    turn: int = Field(default=0, ge=0, lt=MAX_PLAYERS)
    """Who moves, in a game whose players alternate and whose board does not show that."""
    score: list[FiniteFloat] = Field(default=[], max_length=MAX_PLAYERS)
    """Each player's rewards so far. It is empty while all are 0."""
    start: int | None = None
    """The number of the level that is being played."""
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
    """Whether the player only walked, which is no move."""


class BoardGame:
    def __init__(self, rules: Rules, levels: Sequence[GameLevel], seed: int) -> None:
        """`seed` is for chance, so each request needs another."""
        self.rules, self.drawing, self._levels = rules, rules.definition.drawing, levels
        self._seed = seed

    def begin(self, moment: Moment) -> list[BoardStep]:
        """The steps up to a position as it was typed or linked. A list of moves gives one for each move."""
        typed = moment.position
        if typed.strip().lower() in START_WORDS:
            moment = self._new_game()
        state = self.state(moment)
        position = self.rules.game.show(state) if "\n" in typed.strip() else moment.position
        start = self._level_at(state, typed) if moment.start is None else moment.start
        return self._replay(typed) or [self.stay(moment.model_copy(update={"position": position, "start": start}))]

    def state(self, moment: Moment) -> State:
        return self.rules.parse(moment.position)

    def stay(self, moment: Moment) -> BoardStep:
        return BoardStep(moment, self._mover(self.state(moment), moment))

    def move(self, moment: Moment, move: str) -> BoardStep:
        """Makes the move and chance's reply."""
        rules, (state, mover) = self.rules, self._open(moment)
        if (action := rules.moves(state).get(move)) is None:
            raise InputError(f"{quoted(move)} is not a legal move here")
        after, reward = rules.play(state, action)
        reached = rules.sample_outcome(after, seeded(self._seed))
        position = rules.game.show(reached) if rules.facts.chance else rules.append_move(moment.position, state, action)
        gains = [self.scores(moment), rules.rewards(mover, reward)]
        gains += [] if rules.legal(reached) else [rules.payoffs(reached)]
        scores = [round(sum(some), 9) for some in zip(*gains, strict=True)]
        before, between, grid = map(rules.game.grid, (state, after, reached))
        turn = 0 if rules.any_order or self.drawing.mover(grid) is not None else rules.mover(reached, mover + 1)
        following = Moment(position=position, turn=turn, score=scores if any(scores) else [], start=moment.start)
        following = self._completed(following, moment, action, reached)
        cell = rules.move_cells(state).get(move)
        cells = [cell] if cell else _changed(between, grid) or _changed(before, between)
        return BoardStep(following, self._mover(reached, following), self.drawing.move_label(move, cell), cells)

    def click(self, moment: Moment, cell: Cell) -> BoardStep:
        moves = [move for move, filled in self.rules.move_cells(self._open(moment)[0]).items() if filled == cell]
        if not moves:
            raise InputError("no move goes to that cell")
        return self.move(moment, moves[0])

    def arrow(self, moment: Moment, direction: str) -> BoardStep:
        state, mover = self._open(moment)
        if move := self.drawing.arrow_move(direction, self.rules.moves(state)):
            return self.move(moment, move)
        if (walked := self.drawing.walk(state, direction)) is None:
            raise InputError("that way is blocked")
        return BoardStep(moment.model_copy(update={"position": self.rules.game.show(walked)}), mover, walked=True)

    def takes_arrows(self, state: State) -> bool:
        return self.drawing.arrows or any(move in ARROWS for move in self.rules.moves(state))

    def scores(self, moment: Moment) -> list[float]:
        players = self.rules.facts.players
        return [*moment.score, *[0.0] * players][:players]

    def _new_game(self) -> Moment:
        rules = self.rules
        return Moment(position=rules.game.show(rules.start(seeded(self._seed))) if rules.facts.chance else "start")

    def _completed(self, following: Moment, moment: Moment, action: int, reached: State) -> Moment:
        """The moment after a move, with whatever else it takes to find its state again."""
        return following

    def _open(self, moment: Moment) -> tuple[State, int]:
        """The state and its mover, in a game that goes on."""
        state = self.state(moment)
        if (mover := self._mover(state, moment)) is None:
            raise InputError("the game is over")
        return state, mover

    def _mover(self, state: State, moment: Moment) -> int | None:
        if not self.rules.legal(state):
            return None
        shown = self.drawing.mover(self.rules.game.grid(state))
        return self.rules.mover(state, moment.turn) if shown is None else shown

    def _level_at(self, state: State, typed: str) -> int | None:
        """Of several equal levels, it is the one whose number was typed."""
        rows = self.drawing.level_rows(self.rules.game, state)
        numbers = [level.number for level in self._levels if level.rows == rows]
        return max(numbers, key=lambda number: str(number) == typed.strip(), default=None)

    def _replay(self, position: str) -> list[BoardStep]:
        """The steps from the start, if the position is written as its moves: each is then a prefix of the next."""
        rules = self.rules
        if rules.facts.chance or not defines(type(rules.game), "append_move"):
            return []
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


class SteppedBoardGame(BoardGame):
    """An environment cannot be set to an observation, so its episode is played again from the seed."""

    def state(self, moment: Moment) -> State:
        if not moment.episode:
            return super().state(moment)
        seed, *actions = map(int, moment.episode.split(","))
        state = self.rules.start(chance := seeded(seed))
        for action in actions:
            if action not in self.rules.legal(state):
                raise InputError(f"action {action} of this episode is not legal: begin a new game")
            state = self.rules.sample_outcome(self.rules.play(state, action)[0], chance)
        return state

    def _new_game(self) -> Moment:
        moment = Moment(episode=str(self._seed % 10**9))
        return Moment(position=self.rules.game.show(self.state(moment)), episode=moment.episode)

    def _completed(self, following: Moment, moment: Moment, action: int, reached: State) -> Moment:
        score = [reached.episode_return()]
        return Moment(position=following.position, score=score, episode=f"{moment.episode},{action}")


def board_game(rules: Rules, levels: Sequence[GameLevel], seed: int) -> BoardGame:
    return (SteppedBoardGame if isinstance(rules.game, SteppedGame) else BoardGame)(rules, levels, seed)


def _changed(before: Grid, after: Grid) -> list[Cell]:
    """A board of a single cell gets no mark."""
    rows = enumerate(zip(before, after, strict=False))
    cells = [(y, x) for y, pair in rows for x, (old, new) in enumerate(zip(*pair, strict=False)) if old != new]
    return cells if sum(map(len, after)) > 1 else []
