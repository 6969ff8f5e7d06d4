"""A worker's own memory: each kind against plain Python, and what a sync and a resume do to it."""

from collections import Counter, defaultdict, deque
from statistics import mean

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import qarena
from qarena.core.random import mix, seeded
from qarena.learning.kit import Model, PriorityQueue, ReplayBuffer, Transition
from tests.learning.kit.helpers import written

quick = settings(max_examples=40, deadline=None, derandomize=True)
MOVES = st.lists(st.tuples(*[st.integers(0, 3)] * 4), max_size=60)


def empty(memory):
    return memory.allocated(int, 3, seeded(0))


def move(position, action, following, reward):
    choices = mix(following) + np.arange(following)
    return Transition(mix(position) + action, mix(position) - 1, reward, 0.5, 7, choices, mix(following) - 1, 1.0)


def plain(transition):
    return tuple(field.tolist() if isinstance(field, np.ndarray) else field for field in transition)


@quick
@given(st.lists(st.none() | st.tuples(st.integers(0, 40), st.integers(0, 9)), min_size=60, max_size=200))
def test_a_queue_holds_each_row_once_and_gives_the_highest_first(calls):
    queue, waiting = empty(PriorityQueue(6)), {}
    for call in calls:
        if call and (mix(call[0]) in waiting or len(waiting) < 6):
            queue.push(mix(call[0]), call[1])
            waiting[mix(call[0])] = max(call[1], waiting.get(mix(call[0]), 0))
        elif waiting:
            assert max(waiting.values()) == waiting.pop(queue.pop())
        assert queue.size() == len(waiting)


def test_a_full_queue_keeps_its_highest_and_drops_a_low_one():
    queue = empty(PriorityQueue(3))
    for row, priority in enumerate([5, 4, 3, 1, 9, *range(10, 30)]):
        queue.push(row, priority)
    assert (queue.size(), queue.pop(), queue.pop()) == (3, 24, 23)


@quick
@given(MOVES)
def test_a_replay_buffer_holds_the_latest_moves_exactly(moves):
    buffer, latest = empty(ReplayBuffer(5)), deque(maxlen=5)
    for one in moves:
        buffer.add(move(*one))
        latest.append(plain(move(*one)))
        assert [plain(buffer.at(number)) for number in range(buffer.size())] == list(latest)
        assert plain(buffer.sample()) in latest


@quick
@given(MOVES)
def test_a_model_knows_each_rows_outcomes_and_predecessors_and_starts_anew_when_full(moves):
    model, rewards = empty(Model(12)), defaultdict(list)
    for one in moves:
        if one[:3] not in rewards and len(rewards) == 12:
            rewards.clear()
        model.add(move(*one))
        rewards[one[:3]].append(one[3])
    assert model.size() == len({key[:2] for key in rewards})
    for position, action, following in rewards:
        row, state_row = move(position, action, 0, 0)[:2]
        tries = sum(len(paid) for key, paid in rewards.items() if key[:2] == (position, action))
        paid = rewards[position, action, following]
        [found] = [one for one in model.outcomes(row) if one.next_state_row == mix(following) - 1]
        assert (found.reward, found.probability) == pytest.approx((mean(paid), len(paid) / tries))
        assert found.next_rows.tolist() == move(position, action, following, 0).next_rows.tolist()
        arrivals = sorted(move(*key, 0).row for key in rewards if key[2] == position)
        assert sorted(model.predecessors(row)) == sorted(model.predecessors(state_row)) == arrivals


def test_a_model_draws_rows_evenly_and_their_outcomes_as_often_as_they_came():
    model = empty(Model(10))
    for one in [(0, 0, 1, 0)] * 3 + [(0, 0, 2, 1), (0, 1, 3, 2)]:
        model.add(move(*one))
    drawn = Counter(model.sample().reward for _ in range(2000))
    assert [drawn[reward] / 2000 for reward in range(3)] == pytest.approx([3 / 8, 1 / 8, 1 / 2], abs=0.03)


COUNTER = """
from qarena.learning.kit import Array, Max, ReplayBuffer, Sum, TabularAlgorithm


class Counter(TabularAlgorithm):
    most = Max()
    lost = Sum()
    size: int = 4
    episodes = Array(1, int)
    last_rows = Array(("size", 2), int)
    replay = ReplayBuffer("size")

    def update(self, step):
        self.replay.add(step)
        self.last_rows[3, 1] = step.row
        self.lost.add(step.row, self.replay.at(self.replay.size() - 1).row != self.last_rows[3, 1])
        self.lost.add(step.row, self.replay.sample().probability != 1)
        if step.t == 0:
            self.episodes[0] += 1
            self.most.offer(step.row, self.episodes[0])
"""


@pytest.mark.slow
def test_memory_is_each_workers_own_and_lasts_through_syncs_but_not_through_a_resume(tmp_path):
    def most_episodes(run):
        rows = run.agent().value_table.rows().columns
        assert not rows["lost"].any()
        return rows["most"].max()

    place = {"in_process": True, "runs": tmp_path / "runs"}
    quiet = {"algorithm": written(tmp_path, COUNTER), "evaluation_games": 0, "tournament_share": 0}
    first = most_episodes(qarena.train("tictactoe", episodes=30_000, workers=2, seed=1, name="a", set=quiet, **place))
    assert 10_000 < first <= 20_000  # A sync comes after 5,000 episodes.
    assert most_episodes(qarena.resume("a", episodes=15_000, **place)) == first
