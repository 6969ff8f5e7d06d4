import numpy as np
import pytest

from qarena.core.errors import InputError
from qarena.games.rules import Rules
from qarena.learning.algorithm import Progress
from qarena.learning.settings import plan_task
from qarena.learning.task import Task
from qarena.play.agent import Agent
from qarena.puzzles.sokoban.catalog import STARTER, default_levels, make_game
from qarena.puzzles.sokoban.generator import generate
from qarena.puzzles.sokoban.replay import solves
from qarena.puzzles.sokoban.steps import REWARDS
from tests.puzzles.sokoban.reference import Board, level, random_level

PUSHES, STEPS = (Rules(make_game([STARTER], steps)) for steps in (False, True))


def play(rules, position, *moves):
    state = rules.parse(position)
    for move in moves:
        state = rules.play(state, rules.moves(state)[move])[0]
    return state


def classic(levels=None, **settings):
    """A learner, and an agent with an empty table."""
    task = Task(plan_task("sokoban", preset="classic", settings=settings, starts=levels))
    return task.algorithm.learner([1], 1), Agent(task)


def greedy_moves(learner, agent, episodes):
    while episodes:
        episodes -= learner.train(episodes, np.inf, Progress()).episodes
    agent.table.apply(learner.table.cut().rows())
    position, moves = "start", ""
    while not (answer := agent.query(position)).terminal and len(moves) < 50:
        moves, position = moves + answer.best, next(one.after for one in answer.actions if one.action == answer.best)
    return moves


def test_pushes_agree_with_a_second_implementation():
    compared = 0
    for seed in range(40):
        board = Board(random_level(seed).rows)
        for position in list(board.pushes_left())[:15]:
            state = PUSHES.parse(board.show(position))
            shown = [PUSHES.game.show(PUSHES.play(state, action)[0]) for action in PUSHES.legal(state)]
            assert [Board(after.split("|")).start for after in shown] == board.successors(position)
            compared += len(shown)
    assert compared > 500


def test_a_player_may_start_on_a_goal():
    position = "#####|#+$ #|#   #|#####"
    assert PUSHES.game.result(play(PUSHES, position, "drruL")) == "solved"
    assert STEPS.game.result(play(STEPS, position, *"drruL")) == "solved"


def test_a_cornered_box_on_a_goal_is_no_failure():
    position = "######|#@ $.#|#* ###|####"
    assert (
        STEPS.game.result(play(STEPS, position, *"rR")) == PUSHES.game.result(play(PUSHES, position, "rR")) == "solved"
    )


def test_a_level_may_be_solved_by_no_moves():
    for rules in (PUSHES, STEPS):
        state = rules.parse("#####|#@* #|#####")
        assert rules.legal(state) == [] and rules.game.result(state) == "solved"


def test_a_key_ignores_walks_but_not_walls():
    def key(position):
        return PUSHES.game.key(PUSHES.parse(position))

    assert key("######|#@ $.#|######") == key("######|# @$.#|######") != key("######|#  $+#|######")
    assert key("######|#@ $.#|######") != key("######|#@ $.#|#### #|######")


@pytest.mark.parametrize("position", ["#####|#@$ #|#####", "#####|#@$.|#####", "42"])
def test_a_bad_position_is_refused(position):
    with pytest.raises(InputError):
        PUSHES.parse(position)


def test_the_replay_takes_only_a_true_solution():
    room = level("#######|#@ $ .#|#######")
    assert solves(room, "rRR")
    assert not any(solves(room, wrong) for wrong in ("", "rR", "rrr", "RRR", "rRRR", "urRR", "rRRx"))


def test_generated_levels_are_seeded_and_can_be_solved():
    assert generate(3, 7, 2) == generate(3, 7, 2) != generate(4, 7, 2)
    for generated in default_levels()[1:9]:
        board = Board(generated.rows)
        assert board.pushes_left()[board.start] > 0


@pytest.mark.parametrize(
    ("position", "move", "reward", "ends"),
    [
        ("######|#@$ .#|######", "u", -10, False),
        ("########|#      #|#@$$ ..#|#      #|########", "r", -10, False),
        ("######|#@ $.#|######", "r", -1, False),
        ("######|#@$ .#|######", "R", -2, False),
        ("#########|#@$. $ .#|#########", "R", 10, False),
        ("#####|#@$.#|#####", "R", 1000, True),
        ("#####|#+$ #|#####", "R", -1000, True),
    ],
)
def test_the_classic_rewards(position, move, reward, ends):
    state, rewards = STEPS.parse(position), np.array(list(REWARDS.values()))
    action = "lurd".index(move.lower())
    assert STEPS.game.shaped_reward(state, action, -1.0, STEPS.play(state, action)[0], rewards) == (reward, ends)


@pytest.mark.slow
def test_classic_learns_the_starters_optimum():
    moves = greedy_moves(*classic(), episodes=2000)
    assert solves(STARTER, moves) and (len(moves), sum(map(str.isupper, moves))) == (10, 6)


@pytest.mark.parametrize(("limit", "value"), [(1, 0), (2, -2 + 0.99 * 1000)])
def test_classic_truncates_without_a_bonus(limit, value):
    learner, agent = classic([level("######|#@$ .#|######")], max_moves=limit, learning_rate=1, epsilon=0.5)
    greedy_moves(learner, agent, 500)
    assert {action.action: action.q for action in agent.query("start").actions}["R"] == pytest.approx(value)


def test_classic_does_not_shuttle_a_box_for_reward():
    room = level("########|#      #|#@$..  #|# $    #|#      #|########")
    moves = greedy_moves(*classic([room], epsilon=0.3, learning_rate=1), episodes=1000)
    assert solves(room, moves) and len(moves) == 8
