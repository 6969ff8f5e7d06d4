"""The invariants that learners and search rely on. Each looks at one position, and runs the game as Python.

Python notices what compiled code does not, such as an index beyond the end of an array.
"""

import math
from collections import Counter
from collections.abc import Hashable, Iterator

import numpy as np

from qarena.core.jit.objects import PythonObject
from qarena.core.random import seeded
from qarena.games.checker.positions import (
    VIEW_ADVICE,
    CheckContext,
    InvariantError,
    Position,
    frozen,
    is_integer,
    is_number,
    moves_of,
    require,
)
from qarena.games.checker.user_tracebacks import PLAIN_ADVICE
from qarena.games.contract import SEATS, Game, State, defines
from qarena.games.notation import REFUSALS, START_WORDS
from qarena.games.views import has_views

_SOLO_RESULTS = ("over", "solved", "stuck")
_NONSENSE = ("no such position!", "9" * 99)
_SAMPLES = 2000
_TOLERANCE = 1e-6


def legal_moves(at: Position) -> None:
    before = frozen(at.state)
    actions = [move.action for move in at.moves]
    require(frozen(at.state) == before, "legal or play changes the state that it is given: work on a copy")
    require(len(set(actions)) == len(actions), f"legal lists an action twice: {actions}")
    for source, state in [("the position", at.state), *(("play's afterstate", move.after) for move in at.moves)]:
        kind, first = _kind(state), _kind(at.context.start)
        require(kind == first, f"{source} is {kind}, but start gives {first}")


def chance(at: Position) -> None:
    context, game = at.context, at.context.game
    for move in at.some_moves(1):
        if game.over(move.after):
            continue
        odds, name = _odds(game, move.after), at.name(move)
        if not context.facts.chance:
            require(list(odds) == [frozen(move.after)], f"chance acts after {name}, so set Facts.chance to True")
        total = sum(odds.values())
        require(abs(total - 1) < _TOLERANCE, f"the probabilities after {name} add up to {total:g}, not to 1")
        count = _SAMPLES if len(odds) > 1 and not context.frequencies_checked else 1
        context.frequencies_checked |= count > 1
        random = seeded(at.ply)
        sampled = Counter(frozen(game.sample_outcome(move.after, random)) for _ in range(count))
        require(sampled.keys() <= odds.keys(), f"after {name}, sample_outcome gives what outcome does not list")
        for state, odd in odds.items():
            far = abs(sampled[state] - count * odd) > 6 * math.sqrt(count * odd) + 6
            require(not far, f"after {name}, an outcome of probability {odd:g} is {sampled[state]} of {count} samples")


def repeatability(at: Position) -> None:
    game, advice = at.context.game, "draw random numbers only from the `random` that start and sample_outcome are given"
    again = [(move.action, frozen(move.after), move.reward) for move in moves_of(at.context, at.state)]
    first = [(move.action, frozen(move.after), move.reward) for move in at.moves]
    require(again == first, f"legal or play gives another answer when asked again: {advice}")
    starts = {frozen(game.start(seeded(at.ply))) for _ in range(2)}
    require(len(starts) == 1, f"one seed gives two starts: {advice}")
    for move in at.some_moves(1):
        if not game.over(move.after):
            samples = {frozen(game.sample_outcome(move.after, seeded(at.ply))) for _ in range(2)}
            require(len(samples) == 1, f"one seed gives two outcomes after {at.name(move)}: {advice}")


def turns(at: Position) -> None:
    game, players = at.context.game, at.context.facts.players
    if not at.context.turns.names_mover:
        return
    if at.moves:
        mover = game.current_player(at.state)
        require(is_integer(mover) and 0 <= mover < players, f"current_player is {mover!r}, not from 0 to {players - 1}")
    for move in at.moves:
        if game.over(move.after):
            _seats(at.context, move.after)
        else:  # N-tuple tables ask before chance has acted, and take any number for an answer.
            mover = game.current_player(move.after)
            require(is_integer(mover), f"after {at.name(move)} current_player is {mover!r}, not an integer")
    _seats(at.context, at.state)


def endings(at: Position) -> None:
    game, facts = at.context.game, at.context.facts
    if not game.over(at.state):
        require(at.moves, "there is no legal move, but over is False; a player who must wait needs a move to pass")
        return
    require(not at.moves, f"over is True, but legal gives {len(at.moves)} actions")
    result, words = (
        game.result(at.state),
        (*SEATS[: facts.players], "draw", "over") if facts.players > 1 else _SOLO_RESULTS,
    )
    require(result in words, f"result is {result!r}, which is not one of {', '.join(words)}")
    if facts.players > 1 and at.context.turns.names_mover:
        returns = np.add(at.rewards, _seats(at.context, at.state))
        best = {SEATS[seat] for seat in np.flatnonzero(returns > returns.max() - _TOLERANCE)}
        require(
            result in (*best, "over") or (result == "draw" and len(best) > 1) or not defines(type(game), "result"),
            f"result is {result!r}, but rewards and payoffs give the players {returns.tolist()}",
        )
    elif facts.players == 2:
        score = at.rewards[0]
        by_rewards = "first" if score > 0 else "second" if score < 0 else "draw"
        require(
            result in (by_rewards, "over"),
            f"result is {result!r}, but the rewards say {by_rewards!r}: play must pay the player who moved",
        )
        require(
            abs(score) <= 1 or not facts.tuples,
            f"this game paid {abs(score):g}, but n-tuples for two players learn values from -1 to 1",
        )


def keys(at: Position) -> None:
    """Positions may share a key if nothing that a player can do tells them apart."""
    game = at.context.game
    future = frozenset((move.action, move.reward, _key(game, move.after)) for move in at.moves)
    _same_future(at.context, "position", at.state, (future, _seats(at.context, at.state)))
    for move in at.some_moves(1) if at.context.facts.chance else ():
        outcomes = () if game.over(move.after) else _outcomes(game, move.after)
        _same_future(at.context, "afterstate", move.after, frozenset((_key(game, one), odd) for one, odd in outcomes))


def notation(at: Position) -> None:
    game = at.context.game
    text, grid, names = game.show(at.state), game.grid(at.state), [at.name(move) for move in at.moves]
    require(isinstance(text, str) and "\n" not in text, f"show must give one line of text, not {text!r}")
    _reads_back(at.context, text, at.state, "show")
    require(all(isinstance(name, str) and name.strip() for name in names), f"name_action must give text: {names}")
    require(len(set(names)) == len(names), f"two moves have the same name: {names}")
    drawn = grid and all(isinstance(row, list) and all(isinstance(label, str) for label in row) for row in grid)
    require(drawn, f"grid must give a list of rows, each a list of text, not {grid!r}")
    for move in at.some_moves(1):
        if following := game.append_move(text, at.state, move.action):
            _reads_back(at.context, following, move.after, "append_move")
    for nonsense in _NONSENSE if at.ply == 0 else ():
        try:
            game.parse(nonsense)
        except REFUSALS:
            continue
        raise InvariantError(f"parse accepts {nonsense!r}: raise InputError, since compiled code trusts every position")


def symmetries(at: Position) -> None:
    """Turning the board and then moving must give what moving and then turning does."""
    game, count = at.context.game, at.context.facts.symmetries
    require(frozen(game.apply_symmetry(at.state, 0)) == frozen(at.state), "symmetry 0 must leave the position as it is")
    if count == 1:
        return
    symmetry = 1 + (at.ply + _key(game, at.state)) % (count - 1)
    image = game.apply_symmetry(at.state, symmetry)
    offered = Counter((move.reward, _key(game, move.after)) for move in moves_of(at.context, image))
    fault = f"symmetry {symmetry} gives {game.show(image)}"
    same_seats = _seats(at.context, image) == _seats(at.context, at.state)
    require(same_seats, f"{fault}, with another player to move or other payoffs: a symmetry must not swap seats")
    require(offered.total() == len(at.moves), f"{fault}, which has {offered.total()} moves and not {len(at.moves)}")
    for move in at.moves:
        twin = move.reward, _key(game, game.apply_symmetry(move.after, symmetry))
        require(offered[twin] > 0, f"{fault}, which has no move to match {at.name(move)}")
        offered[twin] -= 1
    for move in at.some_moves(1) if at.context.facts.chance else ():
        if not game.over(move.after):
            outcomes, turned_after = _outcomes(game, move.after), game.apply_symmetry(move.after, symmetry)
            turned = {(frozen(game.apply_symmetry(one, symmetry)), round(odd, 9)) for one, odd in outcomes}
            its_own = {(frozen(one), round(odd, 9)) for one, odd in _outcomes(game, turned_after)}
            require(turned == its_own, f"{fault}, where chance acts differently after {at.name(move)}")


def cells(at: Position) -> None:
    game, facts, hidden = at.context.game, at.context.facts, has_views(at.context.game)
    if hidden and not (at.moves and defines(type(game), "view_cell")):
        return
    seat = at.context.turns.mover(game, at.state, at.ply) if hidden else 0
    for state in [at.state, *(move.after for move in at.some_moves(0 if hidden else 1))]:
        for number, values in enumerate(facts.cells):
            value = game.view_cell(state, seat, number) if hidden else game.cell(state, number)
            if not (is_integer(value) and 0 <= value < values):
                allowed = f"Facts.cells allows 0 to {values - 1}"
                raise InvariantError(f"cell {number} of {game.show(state)} is {value!r}: {allowed}")
    if facts.symmetries > 1 and facts.cell_images:
        number = at.ply % len(facts.cell_images)
        moved = {to: game.cell(at.state, cell) for cell, to in enumerate(facts.cell_images[number])}
        images = (game.apply_symmetry(at.state, symmetry) for symmetry in range(facts.symmetries))
        matched = any(all(game.cell(image, cell) == value for cell, value in moved.items()) for image in images)
        require(matched, f"cell_images[{number}] moves the cells as no symmetry of apply_symmetry does")


def estimates(at: Position) -> None:
    game, facts = at.context.game, at.context.facts
    for move in at.some_moves():
        name, preference = at.name(move), game.move_heuristic(at.state, move.action)
        require(is_number(preference), f"move_heuristic for {name} is {preference!r}, not a finite number")
        estimate = game.heuristic_value(move.after)
        require(is_number(estimate), f"heuristic_value after {name} is {estimate!r}, not a finite number")
        in_range = facts.players == 1 or abs(estimate) < 1
        require(in_range, f"heuristic_value after {name} is {estimate:g}: keep it within (-1, 1)")
        advice = game.advice(move.after) if facts.players == 1 else 0
        require(is_number(advice) and abs(advice) <= 1, f"advice after {name} is {advice!r}, not from -1 to 1")
        if game.over(move.after) and not at.context.turns.names_mover:
            is_known, value = game.known_value(move.after)
            ended = is_known and (facts.players == 1 or value == 0)
            require(ended, f"{name} ends the game, so known_value must give (True, 0.0): play has paid the reward")
    order = at.context.turns
    if order.zero_sum and not facts.chance and at.moves and (seen := game.known_value(at.state))[0]:
        mover = order.mover(game, at.state, 0)
        values = [(move, *order.known_value(game, move.after, mover, mover, 1.0)) for move in at.moves]
        known = [(move.reward + value, at.name(move)) for move, is_known, value in values if is_known]
        best, name = max(known, default=(-math.inf, ""))
        wrong = best > seen[1] + _TOLERANCE or (len(known) == len(values) and best < seen[1] - _TOLERANCE)
        require(not wrong, f"known_value says that this position is worth {seen[1]:g}, but {name} is worth {best:g}")


def _seats(context: CheckContext, state: State) -> tuple[float, ...]:
    """What a position says about the seats: who moves or, once the game is over, each player's payoff."""
    game = context.game
    if not context.turns.names_mover:
        return ()
    if not game.over(state):
        return (context.turns.mover(game, state, 0),)
    payoffs = tuple(game.payoff(state, player) for player in range(context.facts.players))
    require(all(map(is_number, payoffs)), f"payoff must give each player a finite number, not {payoffs}")
    return payoffs


def _kind(state: State) -> str:
    if isinstance(state, PythonObject):
        return "a Python object"
    if isinstance(state, np.ndarray):
        return f"a {state.ndim}-dimensional array of {state.dtype}"
    if isinstance(state, tuple):
        return f"a tuple of ({', '.join(map(_kind, state))})"
    kinds = "an integer, a tuple of them or an array"
    require(is_integer(state), f"a state is {kinds}, not {type(state).__name__}{PLAIN_ADVICE}")
    require(-(2**63) <= int(state) < 2**63, f"{state:#x} does not fit a signed 64-bit integer: wrap it in signed()")
    return "an integer"


def _key(game: Game, state: State) -> int:
    key = game.key(state)
    require(is_integer(key), f"key must be an integer, not {key!r}")
    require(-(2**63) <= int(key) < 2**63, f"the key {key:#x} does not fit a signed 64-bit integer: fold it with mix()")
    return int(key)


def _outcomes(game: Game, after: State) -> Iterator[tuple[State, float]]:
    return (game.outcome(after, number) for number in range(game.outcomes(after)))


def _odds(game: Game, after: State) -> dict[Hashable, float]:
    odds: dict[Hashable, float] = {}
    for state, odd in _outcomes(game, after):
        require(is_number(odd) and odd >= 0, f"outcome gives the probability {odd!r}")
        odds[frozen(state)] = odds.get(frozen(state), 0.0) + odd
    return odds


def _same_future(context: CheckContext, kind: str, state: State, future: Hashable) -> None:
    key = _key(context.game, state)
    expected, earlier = context.keys.setdefault((kind, key), (hash(future), state))
    if hash(future) != expected:
        one, other = context.game.show(state), context.game.show(earlier)
        advice = f". {VIEW_ADVICE}" * (context.facts.players > 1 and not has_views(context.game))
        raise InvariantError(f"{one} and {other} have the same key, {key}, but do not play alike{advice}")


def _reads_back(context: CheckContext, text: str, state: State, writer: str) -> None:
    read = context.start if text.strip().lower() in START_WORDS else context.game.parse(text)
    require(_kind(read) == _kind(state), f"parse gives {_kind(read)}, but start gives {_kind(state)}")
    require(frozen(read) == frozen(state), f"{writer} gives {text!r}, which is read back as another position")
