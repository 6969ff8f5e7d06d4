"""What the network learns, against exact values, and what its settings do."""

import numpy as np
import pytest
import xxhash

from qarena.core.errors import InputError, RulesFault
from qarena.games.kit import Facts
from qarena.games.kit import game as declare
from qarena.learning.network.inputs import NO_CLUE, PARITY
from qarena.learning.settings import plan_task
from tests.games.turn_games import DiceWithCells, Trio
from tests.learning.helpers import make_task, mean_error, play, trained_agent
from tests.learning.network.helpers import DICE, MARKS, PAIRS, TRIO, Marks, network_task


@pytest.mark.parametrize("outputs", [0, 4])
@pytest.mark.parametrize(("game", "reference"), [(TRIO, Trio()), (DICE, DiceWithCells())], ids=["three", "chance"])
def test_every_players_value_of_the_best_moves_approaches_max_n(game, reference, outputs):
    agent = trained_agent(network_task(game, outputs=outputs, epsilon=1, temperature=9, replays=30), 6000)
    assert mean_error(agent, reference) < 0.08


@pytest.mark.slow
def test_it_learns_never_to_lose_at_tic_tac_toe():
    agent, game = trained_agent(network_task(MARKS), 8000), Marks()

    def worst(state, own_turn):
        moves = [int(agent.act(state))] if own_turn and game.legal(state) else game.legal(state)
        results = [game.play(state, move) for move in moves]
        return min(((won if own_turn else -won) or worst(after, not own_turn) for after, won in results), default=0)

    assert worst("." * 9, True) == worst("." * 9, False) == 0


@pytest.mark.slow
def test_the_moves_of_a_turn_are_chosen_together():
    """A turn takes 2 to 4 sticks, so whoever leaves 5, 6, 11 or 12 wins."""
    agent = trained_agent(network_task(PAIRS, whole_turns=True, epsilon=1, temperature=9, replays=100), 2000)
    for sticks in (8, 9, 10, 13, 14, 16):
        first = int(agent.act(f"{sticks},0,0"))
        assert (sticks - first - int(agent.act(f"{sticks - first},0,1"))) in (5, 6, 11, 12)


def test_one_seed_gives_one_table_and_a_given_width_is_kept():
    one, other = (trained_agent(network_task(TRIO, hidden=10), 300).value_table for _ in range(2))
    assert one.rows() == other.rows()
    assert set(np.flatnonzero(one.plain_network().weights.any(axis=(0, 1)))) == set(range(10))


def test_an_old_network_widens_without_changing_its_values_and_reaches_readers(monkeypatch):
    task = network_task(TRIO)
    learner, reader = task.algorithm.learner([0], 1), task.algorithm.value_table()
    play(learner, 300)
    reader.table.apply(learner.table.cut().rows())
    cells, blocks = np.array([[5, 1, 1, 0], [9, 2, 2, 2]]), reader.table.blocks
    before = reader.plain_network().values(cells)
    reader.table.widen(blocks + 1)
    assert reader.plain_network().values(cells) == pytest.approx(before, abs=1e-6)
    monkeypatch.setattr("qarena.learning.network.schedule._WIDENING_AGE", 0.001)
    play(learner, 300)
    reader.table.apply(learner.table.cut().rows())
    assert reader.table.blocks == learner.table.blocks > blocks + 1
    np.testing.assert_allclose(reader.table.values[0], learner.table.values[0], atol=1e-6)


def test_the_first_weights_never_change_since_stored_tables_rest_on_them():
    layouts = [
        network_task(MARKS, input_tuples=[[0, 4]]).algorithm.layout,
        network_task(TRIO, outputs=4, blanks=[[12, 5]]).algorithm.layout,
    ]
    weights = np.concatenate([layout.first_weights(block) for layout in layouts for block in (0, 3)])
    assert xxhash.xxh32_hexdigest(np.rint(weights * 100).astype("<i2").tobytes()) == "e113c6c1"


@declare(compiled=False)
class Large(Marks):
    def facts(self):
        return Facts("large", players=2, actions=9, cells=(3,) * 9 + (9,) * 4, shape=(3, 3))

    def cell(self, state, number):
        return super().cell(state, number) if number < 9 else 0


@declare(compiled=False)
class Lopsided(Marks):
    def play(self, state, move):
        after, won = super().play(state, move)
        return after, won + move % 3 / 8


@pytest.mark.parametrize(
    ("game", "settings", "algorithm"),
    [
        (f"{__file__}:Large", {}, "network"),
        (f"{__file__}:Large", {"epsilon": 0.2}, "network"),
        (f"{__file__}:Large", {"tuples": "012 345"}, "ntuple"),
        (f"{__file__}:Large", {"opponent": "pool"}, "ntuple"),
        (MARKS, {}, "ntuple"),
        ("connect4", {}, "ntuple"),
    ],
)
def test_it_is_the_default_of_a_large_game_unless_a_setting_asks_for_tuples(game, settings, algorithm):
    assert plan_task(game, settings=settings).recipe.algorithm == algorithm


def test_the_recipe_follows_from_random_games():
    marks, trio = network_task(MARKS).spec.recipe, network_task(TRIO).spec.recipe
    assert (marks.turn_clue, marks.bounded, marks.returns) == (PARITY, True, (-1, 1))
    assert (marks.symmetries, network_task(f"{__file__}:Lopsided").spec.recipe.symmetries) == (
        (1, 2, 3, 4, 5, 6, 7),
        (2,),
    )
    assert (0, 1, 3, 4) in marks.input_tuples
    assert (trio.turn_clue, trio.bounded, trio.input_tuples, trio.outputs) == (NO_CLUE, False, (), 0)


@pytest.mark.parametrize(
    ("game", "settings", "complaint"),
    [
        (MARKS, {"hidden": 0}, "hidden"),
        (MARKS, {"input_tuples": "[[0, 9]]"}, "different cells from 0 to 8"),
        (MARKS, {"input_tuples": [list(range(9))] * 4}, "room for 65,536"),
        (MARKS, {"returns": "[0, 1]"}, "as far below 0 as above"),
        (MARKS, {"turn_clue": 3}, "a cell with two values"),
        (MARKS, {"opponent": "pool"}, "unknown marks setting"),
        (TRIO, {"whole_turns": True, "discount": 0.9}, "whole_turns is for"),
        ("tests.games.turn_games:Dice", {}, "lists no cells"),
        ("gym:CartPole-v1", {"outputs": 0}, "can only be stepped"),
        ("gym:CartPole-v1", {"algorithm": "q_learning"}, "continuous observations"),
    ],
)
def test_what_it_cannot_learn_is_refused_with_the_cause(game, settings, complaint):
    with pytest.raises(InputError, match=complaint):
        make_task(game, **{"algorithm": "network", **settings})


def test_a_cell_beyond_its_size_fails_training():
    task = network_task(MARKS)
    learner = task.algorithm.learner([0], 1)
    task.rules.parse("." * 9).play(0)[0].cells()[8] = 3  # Plain rules are checked earlier, as compiled ones are not.
    with pytest.raises(RulesFault, match="beyond the size"):
        play(learner, 200)
    task.rules.parse("." * 9).play(0)[0].cells()[8] = 0


@pytest.mark.slow
def test_it_balances_a_pole_from_continuous_observations():
    task = make_task("gym:CartPole-v1")
    learner = task.algorithm.learner([0], 1)
    early, _, late = (play(learner, episodes) for episodes in (20, 500, 20))
    assert late.counts["score"] == late.moves > 4 * early.moves
