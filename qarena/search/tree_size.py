"""How large a game with hidden information is, judged from a few random games. One game always gets one answer."""

import math
from collections import Counter, defaultdict
from functools import lru_cache

from qarena.core.random import Random, seeded
from qarena.core.watchdog import Watch
from qarena.games.contract import State, defines
from qarena.games.draws import one_draw
from qarena.games.rules import Rules

MOST_HISTORIES = 3_000_000
"""A tree of more is not built."""
LONGEST_GAME = 500
_MOST_VIEWS, _MOST_VIEWS_IN_PYTHON = 2_000_000, 100_000
"""With more, sampling meets each view too seldom, and a table that generalises is the better default."""
_PROBES = 300
_LINES, _DEALS = 8, 150

_View = tuple[int, int]
"""A player and its view."""
_Move = tuple[_View, int]


def can_list_views(rules: Rules) -> bool:
    """Whether a table with a row for each view suits the game."""
    return tree_fits(rules) or views_fit(rules, _MOST_VIEWS if rules.definition.compiled else _MOST_VIEWS_IN_PYTHON)


@lru_cache(4)
def tree_fits(rules: Rules) -> bool:
    """Whether the whole tree can be listed, by Knuth's estimate: a history counts 1 / the probability of meeting it.

    A game in which a player is seen to forget has no such tree.
    """
    random, histories, parents = seeded(0), 0.0, dict[_View, _Move | None]()
    for _ in range(_PROBES):
        with Watch(rules.facts.name):
            histories += _probe(rules, random, parents) / _PROBES
        if histories > MOST_HISTORIES:
            return False
    return True


def _probe(rules: Rules, random: Random, parents: dict[_View, _Move | None]) -> float:
    """`parents` collects the mover's last move before each view."""
    game, actions, total, last = rules.game, rules.action_buffer(), 0.0, dict[int, _Move]()
    drawn, stands_for = one_draw(game, "start", random=random), 1.0
    for ply in range(LONGEST_GAME):
        if drawn is None or not drawn[1] or total > _PROBES * MOST_HISTORIES:
            break
        state, stands_for = drawn[0], stands_for / drawn[1]
        total += stands_for
        if game.over(state):
            return total
        mover, count = rules.turns.mover(game, state, ply), game.legal(state, actions)
        view, action = (mover, game.view(state, mover)), int(actions[random.below(count)])
        if parents.setdefault(view, last.get(mover)) != last.get(mover):
            break
        last[mover] = view, action
        drawn, stands_for = _after_chance(rules, game.play(state, action)[0], random), stands_for * count
    return math.inf


def _after_chance(rules: Rules, after: State, random: Random) -> tuple[State, float] | None:
    game = rules.game
    if not rules.facts.chance or game.over(after):
        return after, 1.0
    if defines(type(game), "sample_outcome") and (drawn := one_draw(game, "sample_outcome", after, random=random)):
        return drawn
    if not defines(type(game), "outcomes"):
        return None
    count = game.outcomes(after)
    return game.outcome(after, random.below(count))[0], 1 / count


def views_fit(rules: Rules, most: int) -> bool:
    """Whether the players move in about `most` views or fewer.

    A line of random choices is played under many deals. Each of its moves stands for as many as there were lines to
    it, and in each of those the mover has as many views as the deals brought, with Chao's estimate of the unseen ones.
    """
    game, actions, chance, views = rules.game, rules.action_buffer(), seeded(0), 0.0
    for line in range(_LINES):
        seen, lines = defaultdict[int, Counter[int]](Counter), defaultdict[int, float](float)
        for _ in range(_DEALS):
            with Watch(rules.facts.name):
                state, choices, ply, stands_for = game.start(chance), seeded(line), 0, 1.0
                while not game.over(state):
                    seen[ply][game.view(state, rules.turns.mover(game, state, ply))] += 1
                    lines[ply] += stands_for / _DEALS
                    if ply == LONGEST_GAME or lines[ply] > _LINES * most:
                        return False
                    count = game.legal(state, actions)
                    after = game.play(state, int(actions[choices.below(count)]))[0]
                    state = after if game.over(after) or not rules.facts.chance else game.sample_outcome(after, chance)
                    ply, stands_for = ply + 1, stands_for * count
        views += sum(lines[ply] * _with_unseen(met) for ply, met in seen.items()) / _LINES
        if views > most:
            return False
    return True


def _with_unseen(met: Counter[int]) -> float:
    times = Counter(met.values())
    return len(met) + times[1] * (times[1] - 1) / (2 * times[2] + 2)
