"""Finds games that deal hidden cards and have no `view`. Their bots try each move on the true state, and so cheat."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import suppress
from itertools import islice

from qarena.core.random import seeded
from qarena.core.watchdog import Watch
from qarena.games.checker import invariants
from qarena.games.checker.positions import VIEW_ADVICE, CheckContext, InvariantError, Position, actions_of
from qarena.games.contract import Game, State
from qarena.games.views import has_views

_DEALS, _MOST_CELL_READS, _PAIRS, _LONGEST_GAME = 1000, 50_000, 100, 200
_WARNING_DEALS, _MOST_ROLLS = 100, 36
"""A game of chance with no more starts than two dice have is taken to begin with a roll, and not with a deal."""


def is_dealt_openly(game: Game) -> bool:
    """Whether a game for several has a random start, and no `view`."""
    with suppress(Exception), Watch(game.facts().name):  # The other invariants explain a `start` that fails.
        game.start(random := seeded(0))
        return game.facts().players > 1 and not has_views(game) and random.bits() != seeded(0).bits()
    return False


def deal_warnings(game: Game) -> list[str]:
    """Rules alone cannot tell cards that lie face up from cards that do not."""
    with suppress(Exception), Watch(game.facts().name):
        deals = {game.key(game.start(seeded(seed))) for seed in range(_WARNING_DEALS * is_dealt_openly(game))}
        if len(deals) > (_MOST_ROLLS if game.facts().chance else 1):
            return [f"it starts with a random deal and has no view, so its bot will see every card. {VIEW_ADVICE}"]
    return []


def open_deal(at: Position) -> None:
    """Looks for two deals that the key or the cells do not tell apart. Once is enough."""
    context, game = at.context, at.context.game
    if context.deals_checked:
        return
    context.deals_checked = True
    for pair in _alike_deals(game, game.key, _DEALS):
        for state in pair:
            invariants.keys(Position(context, state))
    if count := len(context.facts.cells):
        pairs = _alike_deals(game, lambda state: _cells(context, state), min(_DEALS, _MOST_CELL_READS // count))
        for seed, (one, other) in enumerate(pairs):
            if _withheld(context, one, other, seed):
                raise InvariantError(
                    f"the deals {game.show(one)} and {game.show(other)} do not play alike, and the cells show the "
                    f"difference to one player only. A bot would see it all the same, by trying moves. {VIEW_ADVICE}"
                )


def _alike_deals(game: Game, seen: Callable[[State], Hashable], deals: int) -> Iterator[tuple[State, State]]:
    def pairs() -> Iterator[tuple[State, State]]:
        first: dict[Hashable, State] = {}
        for seed in range(deals):
            state = game.start(seeded(seed))
            if (other := first.setdefault(seen(state), state)) is not state and game.show(other) != game.show(state):
                yield state, other

    return islice(pairs(), _PAIRS)


def _cells(context: CheckContext, state: State) -> tuple[int, ...]:
    return tuple(context.game.cell(state, number) for number in range(len(context.facts.cells)))


def _withheld(context: CheckContext, one: State, other: State, seed: int) -> bool:
    """Plays two deals by the same moves and luck. Cells that are merely coarse are so for everybody.

    Cells hide something if they differ at another player's turn, are equal at all of the first mover's, a later one
    among them, and the two games then go differently.
    """
    game, random, turns = context.game, seeded(seed), context.turns
    first, shown, withheld = turns.mover(game, one, 0), False, False
    for ply in range(_LONGEST_GAME):
        if game.over(one) or game.over(other):
            ends = [game.over(end) and turns.payoff(game, end, first) for end in (one, other)]
            return withheld and (game.over(one) != game.over(other) or ends[0] != ends[1])
        mover, equal = turns.mover(game, one, ply), _cells(context, one) == _cells(context, other)
        shared = sorted({*actions_of(context, one)} & {*actions_of(context, other)})
        if mover != turns.mover(game, other, ply) or not shared:
            return withheld
        if (mover == first and not equal) or game.key(one) == game.key(other):
            return False
        shown, withheld = shown or not equal, withheld or (shown and mover == first)
        action, luck = shared[random.below(len(shared))], random.bits()
        (one, reward), (other, its_reward) = game.play(one, action), game.play(other, action)
        if withheld and reward != its_reward:
            return True
        one, other = (after if game.over(after) else game.sample_outcome(after, seeded(luck)) for after in (one, other))
    return False
