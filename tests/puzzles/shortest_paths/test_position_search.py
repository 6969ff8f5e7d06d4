"""What an answer rests on, and the search from a position that is off the stored solutions."""

import pytest

from qarena.play.agent import Agent
from qarena.puzzles.sokoban.catalog import STARTER
from qarena.puzzles.sokoban.files import read_levels
from qarena.puzzles.sokoban.generator import generate
from tests.puzzles.shortest_paths.test_algorithm import HOPELESS, UNSOLVABLE, task_of, trained
from tests.puzzles.sokoban.reference import Board


def after(answer, move):
    return next(action.after for action in answer.actions if action.action == move)


@pytest.mark.parametrize(("number", "first"), [("7", "rU"), ("33", "ulL")])
@pytest.mark.parametrize("solved", [False, True])
def test_hints_lead_to_the_goal_where_estimates_go_in_a_circle_or_get_stuck(shared, number, first, solved):
    levels = read_levels(shared / "data/sokoban/microban.xsb", choose=number).levels
    agent = trained(*levels)[0] if solved else Agent(task_of(*levels))
    position = after(agent.query("start"), first)
    assert solved or agent.query(position).basis == "estimate"
    for left in range(int(-agent.query(position, depth=2).value), 0, -1):
        answer = agent.fork().query(position, depth=2)  # A fork remembers nothing, like a new command.
        assert (answer.value, len(answer.variation)) == (-left, left) and answer.basis != "estimate"
        position = after(answer, answer.best)
    assert agent.query(position).result == "solved"


@pytest.mark.parametrize("limit", [{"depth": 2}, {"time": "1m"}])
def test_a_search_proves_the_fewest_pushes_or_that_there_is_no_solution(limit):
    agent, hidden = Agent(task_of(STARTER)), 0
    for board in (Board(generate(seed, 7, 3)) for seed in range(3)):
        for position, pushes in list(board.pushes_left().items())[:60]:
            answer = agent.query(board.show(position), **limit)
            if not answer.terminal:
                assert (answer.basis, answer.proved, answer.dead) == ("proved", True, pushes is None)
                assert answer.dead or answer.value == -pushes
                hidden += answer.dead and not Agent(agent.task).query(answer.position).dead
    assert hidden > 3


def test_stored_answers_say_what_they_rest_on():
    agent = trained(STARTER, UNSOLVABLE)[0]
    answers = agent.query(STARTER.position), agent.query(UNSOLVABLE.position)
    assert [(one.basis, one.dead) for one in answers] == [("proved", False), ("proved", True)]
    agent, state = Agent(agent.task), agent.rules.parse("1")
    agent.table.merge_column("proven", {agent.rules.key(agent.rules.play(state, agent.rules.legal(state)[0])[0]): 9})
    assert {"basis": "solution", "dead": False, "value": -10}.items() <= agent.query("1").to_json().items()


@pytest.mark.parametrize("limit", [{"depth": 2}, {"time": "20ms"}])
def test_a_search_that_decides_nothing_leaves_an_estimate(limit):
    answer = Agent(task_of(HOPELESS)).query("start", **limit)
    assert (answer.basis, answer.proved, answer.dead) == ("estimate", False, False) and answer.nodes
