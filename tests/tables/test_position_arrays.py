import numpy as np
import pytest

from qarena.core.errors import InputError
from qarena.play.agent import Agent
from tests.export.networks import SETTINGS, random_agent, random_positions
from tests.games.turn_games import TRIO, max_n
from tests.learning.helpers import make_task, random_states, trained_agent

BOARD = "2,0,0,0/0,4,0,0/0,0,0,0/0,0,0,16384"


@pytest.mark.parametrize("game", SETTINGS)
def test_a_networks_values_are_those_that_it_plays_by(game):
    agent, compared = random_agent(game), 0
    rules = agent.rules
    for state in random_states(rules, 50, 8):
        player = rules.mover(state) if rules.names_mover else None
        for action, q in zip(*agent.rate(state), strict=True):
            after, reward = rules.play(state, action)
            if not rules.game.known_value(after)[0]:
                assert reward + agent.values([rules.game.show(after)], player)[0] == pytest.approx(q, abs=1e-4)
                compared += 1
    assert compared > 50


def test_texts_and_cells_in_any_container_give_the_same_values():
    agent = random_agent("2048")
    texts = random_positions(agent)
    cells, values = agent.cells(texts), agent.values(texts)
    assert agent.cells([BOARD]).tolist() == [[1, 0, 0, 0, 0, 2, 0, 0, 0, 0, 0, 0, 0, 0, 0, 14, 1]]
    assert len(set(values)) > 150
    arrays = [cells, cells.astype(np.uint8), cells.astype(">i4"), np.asfortranarray(cells), cells.tolist()]
    for positions in (*arrays, iter(texts), np.array(texts), np.array(texts, object)):
        assert np.array_equal(agent.values(positions), values)
    assert np.array_equal(agent.values(cells[::-3]), values[::-3])
    assert agent.values([]).shape == agent.values(agent.cells([])).shape == (0,)


@pytest.mark.parametrize(
    ("positions", "complaint"),
    [
        (np.zeros((2, 16), int), r"17 whole numbers.*\(2, 16\)"),
        (np.zeros(17, int), r"\(17,\)"),
        (np.zeros((1, 1, 17), int), r"\(1, 1, 17\)"),
        (np.zeros((2, 17)), "float64"),
        ([[0] * 17, [0] * 16], "differ in length"),
        ([[0] * 17, [0, -1] + [0] * 15], "cell 1 of position 1 is -1"),
        ([[0] * 16 + [2]], "cell 16 of position 0 is 2, but in 2048 it goes from 0 to 1"),
        (np.full((1, 17), 2**63 + 1, np.uint64), "cell 0"),
        ([[65536] + [0] * 16], "cell 0"),
        (BOARD, "a list of positions"),
        (None, "a list of positions"),
        ([BOARD, 4], "a position is text"),
    ],
)
def test_bad_positions_are_refused_before_a_kernel_sees_them(positions, complaint, monkeypatch):
    monkeypatch.delattr("qarena.tables.plain_network._totals")
    with pytest.raises(InputError, match=complaint):
        Agent(make_task("2048", **SETTINGS["2048"][1])).values(positions)


def test_an_exact_table_gives_each_players_value():
    agent = trained_agent(make_task(TRIO, "exact"), 3000)
    for player, q in enumerate(max_n(agent.rules.game)[7, 0][1]):
        assert agent.values(["6,1"], player)[0] == pytest.approx(q)
    assert agent.values(["6,1"]) == agent.values(["6,1"], player=0)
    with pytest.raises(InputError, match="a seat from 0 to 2"):
        agent.values(["6,1"], player=3)


def test_what_a_table_cannot_give_is_refused_with_the_reason():
    with pytest.raises(InputError, match="values for moves"):
        Agent(make_task("connect4", "classic")).values(["44"])
    exact = Agent(make_task("tictactoe"))
    with pytest.raises(InputError, match="lists no cells"):
        exact.cells(["X........"])
    with pytest.raises(InputError, match="list of texts"):
        exact.values(np.zeros((1, 9), int))
    with pytest.raises(InputError, match="leave out `player`"):
        exact.values(["X........"], player=0)
