"""Each textbook algorithm against its equations, written again on a dictionary, and against the book's results."""

import math
from collections import Counter, defaultdict
from statistics import mean

import numpy as np
import pytest

from qarena.core.random import mix
from qarena.learning.kit import algorithm, kernel
from qarena.learning.kit.loading import TEXTBOOK
from tests.games.helpers import NIM
from tests.games.turn_games import DICE, max_n
from tests.learning.helpers import make_task, play
from tests.learning.kit.helpers import BIAS, CLIFF, MAZE, q_values

pytestmark = pytest.mark.slow

ALPHA, EPSILON, GAMMA, INITIAL = 0.3, 0.4, 0.9, 0.25
SETTINGS = {"learning_rate": ALPHA, "epsilon": EPSILON, "discount": GAMMA, "initial": INITIAL}


class Spy:
    """A game that notes the moves which are made in it."""

    def __init__(self, game):
        self.game, self.moves = game, []

    def __getattr__(self, name):
        return getattr(self.game, name)

    def play(self, state, action):
        self.moves.append((state, int(action), *self.game.play(state, int(action))))
        return self.moves[-1][2:]


class Reference:
    """`pairs` are an episode's positions and actions. The last has the action None if the game is over."""

    def __init__(self, game):
        self.game, self.q, self.returns = game, defaultdict(lambda: INITIAL), defaultdict(list)
        self.gamma = GAMMA if game.facts().players == 1 else -GAMMA
        self.visits = Counter()

    def values(self, state):
        actions = [0] * 17
        return [self.q[state, action] for action in actions[: self.game.legal(state, actions)]] or [0.0]

    def value(self, pair):
        return 0.0 if pair[1] is None else self.q[pair]

    def move_towards(self, pair, target, alpha=ALPHA):
        self.q[pair] += alpha * (target - self.q[pair])

    def discounted(self, rewards, rest):
        return sum(self.gamma**k * reward for k, reward in enumerate([*rewards, rest]))

    def q_learning(self, pairs, rewards, halving_visits=0):
        for t, reward in enumerate(rewards):
            self.visits[pairs[t]] += 1
            alpha = ALPHA / (1 + self.visits[pairs[t]] / halving_visits) if halving_visits else ALPHA
            self.move_towards(pairs[t], reward + self.gamma * max(self.values(pairs[t + 1][0])), alpha)

    def sarsa(self, pairs, rewards):
        self.n_step_sarsa(pairs, rewards, 1)

    def expected_sarsa(self, pairs, rewards):
        for t, reward in enumerate(rewards):
            values = self.values(pairs[t + 1][0])
            chances = np.full(len(values), EPSILON / len(values))
            chances[np.argmax(values)] += 1 - EPSILON
            self.move_towards(pairs[t], reward + self.gamma * chances @ values)

    def n_step_sarsa(self, pairs, rewards, n):
        """The moves that are left when the episode ends are learned from the last backwards."""
        times, rest = range(len(rewards)), self.value
        for t in times[:-n]:
            self.move_towards(pairs[t], self.discounted(rewards[t : t + n], rest(pairs[t + n])))
        final = rest(pairs[-1])
        for t in reversed(times[-n:]):
            self.move_towards(pairs[t], self.discounted(rewards[t:], final))

    def q_lambda(self, pairs, rewards, td_lambda):
        """The lambda-return as the weighted mean of n-step returns, up to the first exploring move."""
        greedy, best = [self.value(pair) == max(self.values(pair[0])) for pair in pairs], {}
        for t in reversed(range(len(rewards))):
            best[t + 1] = max(self.values(pairs[t + 1][0]))
            end = next((k for k in range(t + 1, len(rewards)) if not greedy[k]), len(rewards))
            returns = [self.discounted(rewards[t:k], best[k]) for k in range(t + 1, end + 1)]
            weights = [(1 - td_lambda) * td_lambda**k for k in range(len(returns) - 1)]
            self.move_towards(pairs[t], np.dot([*weights, 1 - sum(weights)], returns))

    def monte_carlo(self, pairs, rewards):
        final = self.value(pairs[-1])
        for t in range(len(rewards)):
            self.returns[pairs[t]].append(self.discounted(rewards[t:], final))
            self.q[pairs[t]] = mean(self.returns[pairs[t]])


@pytest.mark.parametrize(("game", "max_moves"), [(NIM, 7), (CLIFF, 12)], ids=["two players", "solo"])
@pytest.mark.parametrize(
    ("name", "own"),
    [
        ("q_learning", {}),
        ("q_learning", {"halving_visits": 3}),
        ("sarsa", {}),
        ("expected_sarsa", {}),
        ("n_step_sarsa", {"n": 3}),
        ("q_lambda", {"td_lambda": 0.6}),
        ("monte_carlo", {}),
    ],
)
def test_an_algorithm_follows_its_equations(uncompiled, game, max_moves, name, own):
    task = make_task(game, algorithm=name, max_moves=max_moves, **SETTINGS, **own)
    learner, rules = task.algorithm.learner([1], 1), task.rules.game
    reference, spy = Reference(rules), Spy(rules)
    task.rules.game = spy
    for _ in range(25):
        spy.moves.clear()
        score = play(learner, 1).counts["score"]
        assert score == (sum(move[3] for move in spy.moves) if game == CLIFF else 0)
        end = spy.moves[-1][2]
        unplayed = None if rules.over(end) else int(learner._record.moves[0, len(spy.moves)]["row"]) - mix(end)
        getattr(reference, name)([*(move[:2] for move in spy.moves), (end, unplayed)], [m[3] for m in spy.moves], **own)
    assert len(reference.q) > 20
    for (state, action), value in reference.q.items():
        assert q_values(learner, rules, state)[action] == pytest.approx(value)


def choices(name, state_values, visits, count, **settings):
    """How often the algorithm picks each place."""
    learner = make_task(CLIFF, algorithm=name, **settings).algorithm.learner([1], 1)
    values, rows = learner._values, 2**40 + np.arange(len(visits))
    storage = values.storage()
    for row, number in zip(rows, visits, strict=True):
        storage.slots.records[storage.open(row)]["visits"] = number
    chooser = learner._declaration.instance(values.recipe, values.bound_columns(storage), learner._random)
    return np.bincount([chooser.choose(rows, np.array(state_values)) for _ in range(count)], minlength=len(rows))


def test_ucb_tries_an_untried_move_first_and_then_the_highest_bound(uncompiled):
    assert choices("ucb", [9.0, 0.0, 0.0], [5, 0, 5], 5).tolist() == [0, 5, 0]
    gap = 2 * (math.sqrt(math.log(104) / 4) - math.sqrt(math.log(104) / 100))
    assert choices("ucb", [gap - 0.01, 0.0], [100, 4], 5, exploration=2).tolist() == [0, 5]
    assert choices("ucb", [gap + 0.01, 0.0], [100, 4], 5, exploration=2).tolist() == [5, 0]


def test_softmax_picks_in_proportion_to_the_exponentials(uncompiled):
    picked = choices("softmax", [1000.0, 1000 + 0.5 * math.log(3), 900.0], [1, 1, 1], 2000, temperature=0.5)
    assert picked / 2000 == pytest.approx([0.25, 0.75, 0], abs=0.03)


def greedy_path(learner, game):
    states = [game.start(None)]
    while not game.over(states[-1]) and len(states) < 50:
        values = q_values(learner, game, states[-1])
        states.append(game.play(states[-1], max(values, key=values.get))[0])
    assert game.over(states[-1])
    return [divmod(state, 12) for state in states]


def cliff_paths(name):
    task = make_task(CLIFF, algorithm=name)
    for seed in range(10):
        play(learner := task.algorithm.learner([seed], 1), 3000)
        yield greedy_path(learner, task.rules.game)


def test_on_the_cliff_q_learning_takes_the_edge():
    edge = [(3, 0), *((2, column) for column in range(12)), (3, 11)]
    assert list(cliff_paths("q_learning")) == [edge] * 10


def test_on_the_cliff_sarsa_keeps_away_from_the_edge():
    for path in cliff_paths("sarsa"):
        assert all(row < 2 for row, column in path if 2 <= column <= 9)


def share_of_left(name):
    """Over the first 100 episodes, and over 200 much later. Going left takes two moves, and going right one."""
    task, shares = make_task(BIAS, algorithm=name), []
    for seed in range(40):
        learner = task.algorithm.learner([seed], 1)
        shares.append([play(learner, episodes).moves / episodes - 1 for episodes in (100, 400, 200)])
    return np.mean(shares, axis=0)[[0, 2]]


def test_q_learning_has_a_maximisation_bias_and_double_q_learning_has_not():
    (single, _), (double, double_later) = share_of_left("q_learning"), share_of_left("double_q")
    assert single > 0.6
    assert double < 0.35
    assert 0.04 < double_later < 0.12  # Exploring alone goes left in 5%.


def maze_lengths(**settings):
    """The mean length of each of the first 30 episodes, over ten seeds."""
    task = make_task(MAZE, discount=0.95, **settings)
    learners = (task.algorithm.learner([seed], 1) for seed in range(10))
    return np.mean([[play(learner, 1).moves for _ in range(30)] for learner in learners], axis=0)


def test_in_the_maze_dyna_q_gets_to_a_short_path_the_sooner_the_more_it_plans():
    none, some, many = (maze_lengths(algorithm="dyna_q", planning_steps=steps) for steps in (0, 5, 50))
    assert none[0] == some[0] == many[0]
    assert none[1:].sum() > 3 * some[1:].sum() > 3 * many[1:].sum()
    assert many[2] < 25 < some[2] and some[7] < 25 < none[7]
    assert 14 <= none[-5:].mean() < 60


def test_prioritized_sweeping_solves_the_cliff_in_fewer_moves_than_q_learning():
    def start_value(name):
        task = make_task(CLIFF, algorithm=name, learning_rate=1, max_moves=50)
        play(learner := task.algorithm.learner([0], 1), 12)
        return max(q_values(learner, task.rules.game, 36).values())

    assert start_value("prioritized_sweeping") == -13 < start_value("q_learning")


def test_prioritized_sweeping_weighs_the_outcomes_of_chance(uncompiled):
    task = make_task(DICE, algorithm="prioritized_sweeping", epsilon=1, **{"game.goal": 2})
    play(learner := task.algorithm.learner([0], 1), 400)
    game, start = task.rules.game, (0, 0, 0, 0)
    true = {action: values[0] for action, values in max_n(game)[start].items()}
    assert q_values(learner, game, start) == pytest.approx(true, abs=0.1)


@pytest.mark.parametrize(
    "name",
    [name if name in ("sarsa", "q_learning") else pytest.param(name, marks=pytest.mark.slow) for name in TEXTBOOK],
)
def test_compiled_code_learns_what_python_does(name, monkeypatch):
    task, tables = make_task(CLIFF, algorithm=name, max_moves=40), []
    for train in (kernel.train, kernel.play):
        monkeypatch.setattr(algorithm, "train", train)
        stats = play(learner := task.algorithm.learner([3], 1), 8)
        tables.append(learner.table.rows())
        assert stats.means["td_error"] > 0
        assert stats.counts["new_rows"] == len(learner.table)
    assert np.array_equal(tables[0].keys, tables[1].keys)
    for column, values in tables[0].columns.items():
        assert values == pytest.approx(tables[1].columns[column])
