"""One game in progress: whose turn it is, what each seat has been paid, and how to take moves back."""

from collections.abc import Sequence
from operator import add
from typing import NamedTuple

from qarena.core.errors import InputError
from qarena.core.random import Random, seeded
from qarena.games import registry
from qarena.games.contract import SEATS, State, defines
from qarena.games.definition import FixedStart
from qarena.games.notation import quoted
from qarena.games.rules import Rules
from qarena.games.stepping import SteppedGame
from qarena.play.referee import compare, start_of
from qarena.play.saved_games import Header, SavedGame


class Turn(NamedTuple):
    """A position, and the move that led to it."""

    state: State
    legal: list[int]
    mover: int
    """Who moves next, if there is a legal move."""
    scores: list[float]
    """Each seat's rewards so far and, once the game is over, its payoff."""
    chance: int
    """The state of the random numbers, so that a move that is taken back and made again has the same luck."""
    action: int = -1
    after: State = None
    """The position between the move and chance's reply."""
    rewards: Sequence[float] = ()
    """What the move and chance's reply paid each seat."""


class Episode:
    def __init__(self, rules: Rules) -> None:
        self.rules, self.chance = rules, seeded(0)
        self.turns: list[Turn] = []

    def begin(self, state: State, chance: Random, first: int = 0, scores: Sequence[float] = ()) -> None:
        """`first` moves, unless the position says who does. `scores` are those of a game that is taken up again."""
        rules, legal = self.rules, self.rules.legal(state)
        unpaid = [0.0] * rules.facts.players
        scores = [*scores, *unpaid][: len(unpaid)] if scores or legal else rules.payoffs(state)
        self.chance, mover = chance, rules.mover(state, first) if legal else first
        self.turns = [Turn(state, legal, mover, scores, int(chance.counter[0]))]

    def replay(self, saved: SavedGame) -> None:
        rules = self.rules
        if len(saved.players) != rules.facts.players:
            raise InputError(f"it has {len(saved.players)} players")
        stepped = isinstance(rules.game, SteppedGame)  # An environment cannot be set to an observation.
        self.begin(start_of(rules, saved.seed) if stepped else rules.parse(saved.start), seeded(saved.seed))
        for number, name in enumerate(saved.moves, 1):
            if (action := rules.moves(self.state).get(name)) is None:
                raise InputError(f"move {number}, {quoted(name)}, is not legal")
            self.play(action)

    @property
    def now(self) -> Turn:
        return self.turns[-1]

    @property
    def state(self) -> State:
        return self.turns[-1].state

    @property
    def moves(self) -> int:
        return len(self.turns) - 1

    def play(self, action: int) -> Turn:
        """Makes a legal move, and chance's reply."""
        rules, last = self.rules, self.now
        after, reward = rules.play(last.state, action)
        state = rules.sample_outcome(after, self.chance)
        legal, rewards, mover = rules.legal(state), rules.rewards(last.mover, reward), last.mover
        if legal or not rules.names_mover:
            mover = rules.mover(state, mover + 1)
        if not legal:
            rewards = list(map(add, rewards, rules.payoffs(state)))
        scores = list(map(add, last.scores, rewards))
        self.turns.append(Turn(state, legal, mover, scores, int(self.chance.counter[0]), action, after, rewards))
        return self.now

    def rewind(self, moves: int) -> None:
        del self.turns[moves + 1 :]
        self.chance.counter[0] = self.now.chance

    def winners(self) -> list[int]:
        """The seats that have won a game that is over: all of them, if it is drawn.

        A game's own `result` comes first, since the scores lack whatever was paid before the first position.
        """
        game, scores = self.rules.game, self.now.scores
        result = game.result(self.state) if defines(type(game), "result") else None
        if result in SEATS[: len(scores)]:
            return [SEATS.index(result)]
        drawn = result == "draw" and len(scores) == 2
        return [seat for seat, score in enumerate(scores) if drawn or compare(score, max(scores)) == "d"]

    def move_name(self, number: int = -1) -> str:
        """The name of a move, counted from 1. By default it is the last."""
        return self.rules.game.name_action(self.turns[number - 1].state, self.turns[number].action)


def saved_rules(header: Header, game: str, starts: Sequence[FixedStart] | None = None) -> Rules:
    """The rules by which a file's games were played, which must be those of `game`."""
    definition = registry.definition(registry.resolve(game))
    known = {*definition.option_defaults(), *definition.options_for_people}
    options = {name: value for name, value in header.options.items() if name in known}
    rules = Rules(registry.make(game, options, starts))
    if (header.game, header.rules_version) != (rules.facts.name, rules.facts.version):
        raise InputError(
            f"these games are of {quoted(header.game)}, version {header.rules_version} of the rules, "
            f"and not of {rules.facts.name}, version {rules.facts.version}"
        )
    if options != header.options:
        raise InputError(f"this file of games is damaged: its options are not those of {rules.facts.name}")
    return rules
