"""One game at the terminal: who sits where, the moves of bots and replays, hints and the verdict."""

import re
import secrets
from collections.abc import Sequence
from contextlib import suppress
from typing import Self

import numpy as np
from rich.console import RenderableType

from qarena.cli.boards import draw_answer, draw_board
from qarena.core.errors import InputError
from qarena.core.random import seeded
from qarena.games.contract import SEATS, State
from qarena.games.drawing import ARROWS
from qarena.games.registry import make
from qarena.games.rules import Rules
from qarena.games.views import can_resample
from qarena.play.answers import ActionValue, Answer
from qarena.play.choice import PlayOptions
from qarena.play.episode import Episode, saved_rules
from qarena.play.players import Player, baseline, by_ismcts, by_search
from qarena.play.playouts import MAX_MOVES, choose, hopeless
from qarena.play.presentation import presentation_of
from qarena.play.saved_games import Header, SavedGame
from qarena.play.value_units import unit_of
from qarena.render.answers import winners_text
from qarena.runs.player_loader import LoadedPlayers

_HINTED_MOVES = 16
"""A longer list would push the board off the screen."""
_HINT_PLAYOUTS = 200


class InteractiveGame(Episode):
    def __init__(self, rules: Rules, seats: Sequence[Player], adviser: Player, adviser_rules: Rules) -> None:
        """People may play by other options of the game than the adviser's table does: the positions are the same."""
        super().__init__(rules)
        self.seats, self.adviser, self._adviser_rules = seats, adviser, adviser_rules
        self.presentation = presentation_of(rules)
        self.watched = all(seat.chooser for seat in seats)
        """Whether no human plays."""
        self.hints = False
        self._starts = rules.definition.starts(rules.game)
        self.start_number = 0
        """Which of the game's fixed starts is being played, from 1, if any."""
        self.script: list[int] | None = None
        """The moves of a saved game that is being replayed."""
        self._ties = seeded(0)
        self._cycle_state = np.zeros(2, np.int64)
        self._given_up = False

    @classmethod
    def new(cls, loaded: LoadedPlayers, named: int, position: str | None, seed: int | None) -> Self:
        """The first `named` players take seats, and one more gives hints."""
        rules, seats = loaded.rules, _fill_seats(loaded, loaded.players[:named])
        if (options := rules.definition.options_for_people) and seats[0].chooser is None:
            rules = Rules(make(loaded.game, options, loaded.starts))
        interactive = cls(rules, seats, _adviser(loaded, named), loaded.rules)
        interactive.hints = len(loaded.players) > named
        interactive.start(None if position is None else rules.parse(position), seed)
        return interactive

    @classmethod
    def replaying(cls, loaded: LoadedPlayers, saved: tuple[Header, SavedGame]) -> Self:
        header, game = saved
        seats = [Player(name if name.isprintable() else ascii(name), None) for name in game.players]
        interactive = cls(saved_rules(header, loaded.game, loaded.starts), seats, _adviser(loaded, 0), loaded.rules)
        try:
            interactive.replay(game)
        except InputError as error:
            raise InputError(f"this saved game is damaged: {error}") from None
        interactive.script = [turn.action for turn in interactive.turns[1:]]
        interactive.watched, interactive.hints = True, bool(loaded.players)
        interactive.start(interactive.turns[0].state, game.seed)
        return interactive

    def start(self, state: State | None = None, seed: int | None = None) -> None:
        """Without a `state` it starts a new game, or at the next of the game's fixed starts."""
        seed, starts = secrets.randbits(63) if seed is None else seed, self._starts
        if state is None:
            state = starts[self.start_number % len(starts)] if starts else self.rules.start(seeded(seed, 0))
        self.begin(state, seeded(seed), self.presentation.mover(state))
        self._ties = seeded(seed, 1)
        self.start_number = next((at for at, one in enumerate(starts, 1) if np.array_equal(one, state)), 0)
        self.rewind(0)

    @property
    def over(self) -> bool:
        return self._given_up or not self.now.legal or (self.script is not None and self.moves == len(self.script))

    def move(self, action: int) -> None:
        """A person's step into a wall does not count."""
        before, after = self.state, self.play(action).state
        if self._starts and not self.watched and np.array_equal(before, after):
            self.rewind(self.moves - 1)

    def move_automatically(self) -> None:
        """Makes the next move of a replay, or of a player that is not a human."""
        if self.script is not None:
            self.play(self.script[self.moves])
            return
        chooser = self.seats[self.now.mover].chooser
        assert chooser
        if self.play(choose(self.rules, chooser, self.state, self._ties)).legal and self.watched:
            limit = self.rules.definition.give_up_after
            in_a_cycle = bool(limit) and hopeless(self.rules.game, self.state, self.moves, self._cycle_state)
            self._given_up = in_a_cycle or self.moves >= (limit or MAX_MOVES)

    def undo(self) -> bool:
        """Goes back to a human's last turn, or by one move if none plays. Returns whether that was possible."""
        for moves in reversed(range(self.moves)):
            if self.watched or self.seats[self.turns[moves].mover].chooser is None:
                self.rewind(moves)
                return True
        return False

    def rewind(self, moves: int) -> None:
        super().rewind(moves)
        self._cycle_state[:], self._given_up = 0, False

    def drawing(self, hints: bool = False) -> RenderableType:
        if (hints or self.hints) and self.adviser.rate and (answer := self._advice()).actions:
            return draw_answer(self._adviser_rules, answer, _HINTED_MOVES)
        if self.watched or not self.rules.has_views:
            return draw_board(self.rules.game.grid(self.state))
        people = [seat for seat, player in enumerate(self.seats) if player.chooser is None]
        return draw_board(self.rules.grid(self.state, self.now.mover if self.now.mover in people else people[0]))

    def score_line(self) -> str:
        """Describes the progress of a solo game."""
        return self.presentation.drawing.progress(self.move_names(), self.now.scores[0])

    def verdict(self) -> str:
        open_still = bool(self.now.legal)
        if len(self.seats) == 1:
            result = "Given up" if open_still else self.rules.game.result(self.state).capitalize()
            return f"{'Game over' if result == 'Over' else result}: {self.score_line()}."
        if open_still:
            return f"The game was broken off after {self.moves:,} moves."
        verdict = winners_text([self.title(seat) for seat in range(len(self.seats))], self.winners())
        scores = self.presentation.scores(self.now) or [f"{score:z,.10g}" for score in self.now.scores]
        just_a_result = self.rules.turns.zero_sum and not self.presentation.scores(self.now)
        return verdict if just_a_result else f"{verdict} {self.standings(scores)}"

    def standings(self, scores: Sequence[str]) -> str:
        return f"Scores: {', '.join(f'{self.title(seat)} {score}' for seat, score in enumerate(scores))}."

    def title(self, seat: int) -> str:
        name = self.seats[seat].name
        return f"{name} ({SEATS[seat]})" if len(self.seats) > 1 else name

    def move_names(self) -> list[str]:
        return [self.move_name(number + 1) for number in range(self.moves)]

    def _advice(self) -> Answer:
        rules, state, adviser = self._adviser_rules, self.state, self.adviser
        position, name = rules.game.show(state), rules.game.name_action
        if adviser.agent:
            return adviser.agent.query(position, adviser.options.depth, adviser.options.time)
        assert adviser.rate
        moves = [
            ActionValue(name(state, action), q, None, None if rules.has_views else rules.play(state, action)[1], None)
            for action, q in zip(*adviser.rate(state), strict=True)
        ]
        seen = rules.game.show_view(state, rules.mover(state)) if rules.has_views and moves else None
        return Answer(position, not moves, rules.grid(state), moves, unit=unit_of(rules, {}).name, seen=seen)


def read_move(rules: Rules, state: State, typed: str) -> int | None:
    """The legal action of that name, in any case, or the only word that begins so. A step may be a word.

    The parts of a move that is made piece by piece may come in any order in which they can be played.
    """
    moves = rules.moves(state)
    if typed in moves:
        return moves[typed]
    if "/" in typed:
        with suppress(InputError):
            if name := presentation_of(rules).follow(state, re.split(r"[\s,*]+", typed.lower().strip("*")))[1]:
                return moves[name]
    word = typed.lower()
    if word in ARROWS and (name := rules.definition.drawing.arrow_move(word, moves)):
        return moves[name]
    alike = [name for name in moves if name.lower() == word]
    alike = alike or [name for name in moves if word and name.isalpha() and name.lower().startswith(word)]
    return moves[alike[0]] if len(alike) == 1 else None


def _fill_seats(loaded: LoadedPlayers, seats: list[Player]) -> list[Player]:
    """With seats to spare, a human sits first unless one is named. The last bot, or `heuristic`, takes the rest."""
    facts = loaded.rules.facts
    if len(seats) > facts.players:
        advice = "name one, and another for its values with --hints" if facts.players == 1 else "name no more"
        raise InputError(f"{facts.name} is for {facts.players} player{'s' * (facts.players > 1)}: {advice}")
    if len(seats) == facts.players:
        return seats
    bots = [seat for seat in seats if seat.chooser]
    filler = bots[-1] if bots else baseline(loaded.rules, "heuristic")
    human = [Player("human", None)] if len(bots) == len(seats) else []
    return [*human, *seats, *[filler] * facts.players][: facts.players]


def _adviser(loaded: LoadedPlayers, seated: int) -> Player:
    """The player named for hints, else the first at the table that has values, else a short search that is fair."""
    for player in loaded.players[seated:]:
        if player.rate is None:
            raise InputError(
                f"{player.name} has no values to show: give --hints a run, a file, perfect, search:D or mcts:N"
            )
        return player
    rules = loaded.rules
    if seat := next((seat for seat in loaded.players if seat.rate), None):
        return seat
    if can_resample(rules.game):
        return by_ismcts(f"ismcts:{_HINT_PLAYOUTS}", rules, _HINT_PLAYOUTS)
    depth = 4 if rules.facts.players == 2 and not rules.facts.chance else 2
    return Player("nobody", None) if rules.has_views else by_search(f"search:{depth}", rules, PlayOptions(depth))
