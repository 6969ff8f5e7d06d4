"""Plays episodes for a kit algorithm, and presents any game to it as a problem for one player.

Solo games, and zero-sum games in self-play, are one trajectory. Each row holds its mover's value, and the discount is
negative where the turn passes (negamax).

Other games are one trajectory for each player who learns, over everybody's moves. Where another player moves, there is
just one row to go by: that of the mover's best move (max^n), or of the move that a fixed opponent has made.
"""

from typing import Any, NamedTuple

import numpy as np

from qarena.core.jit.decorators import inline, kernel
from qarena.games.contract import Game, State
from qarena.games.stepping import as_transition
from qarena.learning.episodes import EpisodePlan
from qarena.learning.kit.columns import NO_ROW, AlgorithmError
from qarena.learning.kit.episode import EpisodeRecord, Trajectory
from qarena.learning.kit.q_function import KitQ, row_origin
from qarena.search.policy import Policy
from qarena.tables.exact import EMPTY

PLAYED = np.dtype(
    [("episodes", "i8"), ("moves", "i8"), ("unseen", "i8"), ("rival_moves", "i8"), ("score", "f8")], align=True
)
"""Sums over the episodes of one plan. `score` means something only in a solo game."""
_STATE_ROW = 1 << 62
"""Flipping this bit of a position's origin gives a row for the position itself."""


class Chosen(NamedTuple):
    action: int
    best_action: int
    greedy: bool


@kernel
def train(
    game: Game,
    algorithm: Any,
    table: KitQ,
    plan: EpisodePlan,
    opponent: Policy | None,
    record: EpisodeRecord,
    state: State,
    played: np.ndarray,
) -> State:
    """Plays until `played` counts `plan.episodes`, or until there is too little room. The next call goes on from the
    state that this one returns."""
    return play(game, algorithm, table, plan, opponent, record, state, played)


@inline
def play(
    game: Game,
    given: Any,
    table: KitQ,
    plan: EpisodePlan,
    opponent: Policy | None,
    record: EpisodeRecord,
    state: State,
    played: np.ndarray,
) -> State:
    cursor, counts, turns, random = record.cursor[0], played[0], table.turns, given.random
    negamax = opponent is None and turns.zero_sum
    while counts["episodes"] < plan.episodes:
        # The first two fields of an algorithm are epsilon and the learning rate.
        algorithm = type(given)(plan.epsilon(counts["episodes"]), plan.learning_rate(counts["episodes"]), *given[2:])
        if not cursor["open"]:
            state = game.start(random)
            cursor["open"], cursor["t"], cursor["rows"], cursor["limit"] = 1, 0, 0, plan.max_moves
            cursor["opening"], cursor["seat"] = plan.opening(random), random.below(turns.players)
        while True:
            if not has_room(table, record):
                return state
            t, over = cursor["t"], game.over(state)
            mover = cursor["mover"] if over else turns.mover(game, state, t)
            key, first, count = 0, cursor["rows"], 0
            chosen, learns = Chosen(0, 0, True), opponent is None or mover == cursor["seat"]
            if not over:
                key = game.key(state)
                if learns:
                    count = game.legal(state, record.actions)
                    chosen = _choose(algorithm, table, record, row_origin(key, 0), count, counts)
                elif opponent is not None:
                    action = opponent.choose(game, state, random)
                    chosen = Chosen(action, action, True)

            last = over or t == cursor["limit"]
            for line in range(len(record.moves)):
                player = mover if negamax else line if opponent is None else cursor["seat"]
                seats_on = player - mover + (turns.players if player < mover else 0)
                _record(record, line, key, seats_on, first, count, chosen, over)
                if t:
                    sign = -1.0 if negamax and mover != cursor["mover"] else 1.0
                    record.moves[line, t - 1]["discount"] = 0.0 if over else sign * plan.discount
                    algorithm.update(Trajectory(record.moves[line], record.rows, t - 1, last).step(t - 1))
            if last:
                break

            after, reward = game.play(state, chosen.action)
            state = after if game.over(after) else game.sample_outcome(after, random)
            for line in range(len(record.moves)):
                player = mover if negamax else line if opponent is None else cursor["seat"]
                payoff = turns.payoff(game, state, player) if game.over(state) else 0.0
                record.moves[line, t]["reward"] = turns.reward_to(player, mover, reward) + payoff
                slot = table.storage.open(record.moves[line, t]["row"])
                if slot >= 0:
                    table.storage.slots.records[slot]["visits"] += 1
            move = record.moves[0, t]
            state, move["reward"], truncated = as_transition(game, state, move["reward"])
            cursor["t"], cursor["mover"], cursor["limit"] = t + 1, mover, t + 1 if truncated else cursor["limit"]
            counts["moves"] += 1
            counts["score"] += move["reward"]
            counts["rival_moves"] += not learns
        cursor["open"] = 0
        counts["episodes"] += 1
    return state


@inline
def rows_needed(record: EpisodeRecord) -> int:
    """How many rows the episode can have met after one more move. An update may write to any of them."""
    return record.cursor[0]["rows"] + len(record.actions) + len(record.moves)


@inline
def has_room(table: KitQ, record: EpisodeRecord) -> bool:
    """A position has a row of its own too, and the move played may be off the list, so rows count three times."""
    slots, needed = table.storage.slots, rows_needed(record)
    return needed <= len(record.rows) and (
        4 * (slots.sizes[0] + 3 * needed) <= 3 * len(slots.records)
        or 4 * table.storage.max_rows <= 3 * len(slots.records)
    )


@inline
def _choose(algorithm: Any, table: KitQ, record: EpisodeRecord, origin: int, count: int, counts: Any) -> Chosen:
    cursor, values = record.cursor[0], record.values
    rows, best, seen = record.rows[cursor["rows"] : cursor["rows"] + count], 0, False
    for i in range(count):
        rows[i] = origin + record.actions[i]
        slot = table.storage.find(rows[i])
        values[i] = record.values_to_overwrite[i] = table.value(slot)
        best = i if values[i] > values[best] else best
        seen |= table.storage.slots.records[slot]["mark"] != EMPTY
    cursor["rows"] += count
    counts["unseen"] += not seen and cursor["t"] < cursor["limit"]
    if cursor["t"] < cursor["opening"]:
        place = algorithm.random.below(count)
    else:
        place = algorithm.choose(rows, record.values_to_overwrite[:count])
        require_place(place, count)
    greedy = values[place] >= values[best]
    return Chosen(record.actions[place], record.actions[place if greedy else best], greedy)


@inline
def require_place(place: int, count: int) -> None:
    if not 0 <= place < count:
        raise AlgorithmError("choose must return a place in rows, from 0 to len(rows) - 1, and not a row")


@inline
def _record(
    record: EpisodeRecord, line: int, key: int, seats_on: int, first: int, count: int, chosen: Chosen, over: bool
) -> None:
    """Notes a position and the move chosen in it, for the player who sits `seats_on` places after the mover."""
    cursor, origin = record.cursor[0], row_origin(key, seats_on)
    if seats_on and not over:
        first, count = cursor["rows"], 1
        record.rows[first] = origin + chosen.best_action
        cursor["rows"] += 1
    move = record.moves[line, cursor["t"]]
    move["row"], move["state_row"] = (NO_ROW, NO_ROW) if over else (origin + chosen.action, origin ^ _STATE_ROW)
    move["first"], move["end"], move["greedy"] = first, first + count, chosen.greedy
