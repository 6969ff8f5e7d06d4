"""Searches of random games, with any turn order, against plain max^n recursion."""

from functools import cache
from typing import NamedTuple

import pytest

from qarena.core.random import mix
from qarena.games.kit import Facts, game
from qarena.games.rules import Rules
from qarena.search.limits import Limits
from qarena.search.policy import heuristic_q
from qarena.search.searcher import Searcher

WIN_OR_LOSE, WIN_OR_NOTHING, MARGIN, ANYTHING, HIDDEN_PRIZE = range(5)
PRIZE_PLY = -3
LONG = 600.0


@game
class Maze(NamedTuple):
    """A random graph with a few nodes at each ply, so that lines transpose. A state is (ply, node, chance to act).

    A hash of the node decides who moves, whether the game is over, what it pays and how it is estimated. With
    `HIDDEN_PRIZE`, play from ply `PRIZE_PLY`, where no game starts, ends in payoffs that no other game has.
    """

    seed: int
    players: int = 2
    pays: int = WIN_OR_LOSE
    chance: bool = False
    plies: int = 9

    def facts(self):
        return Facts("maze", players=self.players, actions=3, chance=self.chance)

    def hashed(self, state, purpose, sides):
        return (mix(mix(self.seed) ^ (state[0] + 8 << 24 | state[1] << 8 | purpose)) >> 8) % sides

    def start(self, random):
        return 0, random.below(40), 0

    def current_player(self, state):
        return self.hashed(state, 0, self.players)

    def over(self, state):
        return not state[2] and (state[0] in (-1, self.plies) or (state[0] > 1 and self.hashed(state, 1, 7) == 0))

    def legal(self, state, actions):
        for i in range(3):
            actions[i] = i
        return 0 if self.over(state) else min(3, 1 + self.hashed(state, 2, 6))

    def play(self, state, action):
        reward = self.hashed(state, 10 + action, 1000) / 5000 if self.pays == ANYTHING else 0.0
        return (state[0] + 1, self.hashed(state, 20 + action, 40), int(self.chance)), reward

    def outcomes(self, after):
        return 1 + after[2]

    def outcome(self, after, number):
        probability = 1.0 if not after[2] else 0.1 if number else 0.9
        return (after[0], (after[1] + 7 * number) % 40, 0), probability

    def payoff(self, state, player):
        if self.pays == ANYTHING or (self.pays == HIDDEN_PRIZE and state[0] < 0):
            return self.hashed(state, 30 + player, 10**6) / 2e5
        first = (self.hashed(state, 3, 21) if self.pays == MARGIN else self.hashed(state, 3, 3)) - 1.0
        own = -first if player else first
        return (1 + own) / 2 if self.pays == WIN_OR_NOTHING else own

    def heuristic_value(self, after):
        return 0.0 if self.pays == WIN_OR_NOTHING else self.hashed(after, 4, 10**6) / 5e5 - 1

    def key(self, state):
        return state[0] << 8 | state[1] << 1 | state[2]

    def show(self, state):
        return ",".join(map(str, state))

    def parse(self, text):
        return tuple(map(int, text.split(",")))


def moves_of(maze, state):
    return range(maze.legal(state, [0] * 4))


@cache
def plain_q(maze, state, action, depth, discount=1.0):
    """What a move is worth to each player."""
    (after, reward), players = maze.play(state, action), range(maze.players)
    if depth == 1:
        return [heuristic_q(rules_of(maze)).q_for(maze, state, action, after, reward, player) for player in players]
    values = [reward * (player == maze.current_player(state)) for player in players]
    for number in range(maze.outcomes(after)):
        following, probability = maze.outcome(after, number)
        if maze.over(following):
            best = [maze.payoff(following, player) for player in players]
        else:
            replies = [plain_q(maze, following, reply, depth - 1, discount) for reply in moves_of(maze, following)]
            best = [discount * value for value in max(replies, key=lambda one: one[maze.current_player(following)])]
        values = [value + probability * more for value, more in zip(values, best, strict=True)]
    return values


def plain_values(maze, state, depth=64, discount=1.0):
    return [plain_q(maze, state, move, depth, discount)[maze.current_player(state)] for move in moves_of(maze, state)]


@cache
def rules_of(maze):
    return Rules(maze)


def analyses(maze, limits, only_best=False, discount=1.0, ply=0):
    """One searcher serves all positions, so that each search meets what the earlier ones have left."""
    searcher, values = Searcher(rules_of(maze), discount), heuristic_q(rules_of(maze))
    for state in ((ply, node, 0) for node in range(12)):
        yield state, searcher.analyse(values, state, limits, only_best)


KINDS = {
    "win or lose": {},
    "margins": {"pays": MARGIN},
    "general sum": {"pays": ANYTHING},
    "chance": {"chance": True},
    "three players": {"players": 3, "pays": ANYTHING},
    "five players and chance": {"players": 5, "pays": ANYTHING, "chance": True},
    "solo": {"players": 1, "pays": ANYTHING, "chance": True},
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("depth", "discount"), [(2, 1.0), (3, 0.9), (7, 1.0)])
def test_a_search_to_a_depth_gives_the_max_n_value_of_every_move(kind, depth, discount):
    maze = Maze(depth, **KINDS[kind])
    for state, analysis in analyses(maze, Limits(depth, None), discount=discount):
        assert analysis.scores == pytest.approx(plain_values(maze, state, depth, discount), abs=1e-6)


@pytest.mark.parametrize("options", [*KINDS.values(), {"pays": WIN_OR_NOTHING}], ids=[*KINDS, "win or nothing"])
@pytest.mark.parametrize("seed", range(3))
def test_given_time_every_value_is_proved_and_the_best_move_is_played(options, seed):
    maze = Maze(seed, **options)
    for state, analysis in analyses(maze, Limits(None, LONG)):
        assert analysis.proved
        assert analysis.scores == pytest.approx(plain_values(maze, state), abs=1e-6)
    for limits in (Limits(None, LONG), Limits(64, None)):
        for state, analysis in analyses(maze, limits, only_best=True):
            values = plain_values(maze, state)
            assert values[analysis.best()] == pytest.approx(max(values), abs=1e-6)


@pytest.mark.parametrize("kind", KINDS)
def test_a_value_that_is_called_proved_is_true_however_shallow_the_search(kind):
    maze, verdicts = Maze(5, plies=5, **KINDS[kind]), set()
    for depth in (2, 3, 4, 6, 9, 30):
        for state, analysis in analyses(maze, Limits(depth, LONG)):
            verdicts.add(analysis.proved)
            if analysis.proved:
                assert max(analysis.scores) == pytest.approx(max(plain_values(maze, state)), abs=1e-6)
    assert verdicts == {False, True}


@pytest.mark.parametrize("seed", range(10))
def test_a_win_is_the_quickest_and_a_loss_the_slowest(seed):
    maze = Maze(seed, plies=12)
    for only_best in (True, False):
        for state, analysis in analyses(maze, Limits(None, LONG), only_best):
            values = plain_values(maze, state, discount=0.9)
            assert values[analysis.best()] == pytest.approx(max(values))


@pytest.mark.parametrize("kind", ["margins", "three players"])
def test_the_principal_variation_is_a_line_of_best_moves(kind):
    maze, lengths = Maze(1, **KINDS[kind]), []
    for state, analysis in analyses(maze, Limits(None, LONG)):
        lengths.append(len(analysis.variation))
        for action in analysis.variation:
            values = plain_values(maze, state)
            assert values[action] == pytest.approx(max(values), abs=1e-6)
            state = maze.play(state, action)[0]
    assert max(lengths) > 4


@pytest.mark.parametrize("limits", [Limits(5, None), Limits(None, LONG)])
def test_payoffs_that_random_play_never_showed_are_still_valued_rightly(limits):
    maze = Maze(0, pays=HIDDEN_PRIZE)
    for state, analysis in analyses(maze, limits, ply=PRIZE_PLY):
        assert analysis.scores == pytest.approx(plain_values(maze, state), abs=1e-6)


def test_a_timed_search_cuts_unlikely_outcomes_short():
    maze = Maze(0, chance=True, plies=30)
    (_, full), (_, timed) = (next(analyses(maze, Limits(4, seconds))) for seconds in (None, LONG))
    assert timed.depth == 4
    assert timed.nodes < full.nodes
    assert timed.scores == pytest.approx(full.scores, abs=0.2)
