import random
import re
import sys

import numpy as np
import pytest

from benchmarks.plain import lost_games
from qarena.core.errors import InputError
from qarena.core.random import seeded
from qarena.games.checker.random_games import check
from qarena.games.libraries.names import LibraryName
from qarena.games.registry import make, resolve
from qarena.games.rules import Rules
from qarena.search.mcts import Mcts
from qarena.search.rollouts import play_randomly, rollout_for
from tests.learning.helpers import make_task, random_states, trained_agent

pyspiel = pytest.importorskip("pyspiel")

PIG = "pig(players=3,winscore=6)"


@pytest.mark.parametrize(
    "name", ["tic_tac_toe", "mancala", PIG, "maedn", "catch", "2048(max_tile=16)", "cliff_walking"]
)
def test_random_games_pay_what_openspiel_says_they_do(name):
    rules, spiel, chooser = Rules(make(f"openspiel:{name}")), pyspiel.load_game(name), random.Random(0)
    game, chance = rules.game, seeded(0)
    assert check(game, 40).passed
    for _ in range(5):
        state, returns = game.start(chance), [0.0] * spiel.num_players()
        while not game.over(state):
            mover = game.current_player(state)
            after, reward = game.play(state, chooser.choice(list(state.moves())))
            returns = [total + paid for total, paid in zip(returns, rules.rewards(mover, reward), strict=True)]
            state = after if game.over(after) else game.sample_outcome(after, chance)
        replayed = spiel.new_initial_state()
        for action in game.show(state).split(","):
            replayed.apply_action(int(action))
        assert replayed.is_terminal()
        assert [total + game.payoff(state, seat) for seat, total in enumerate(returns)] == replayed.returns()


@pytest.mark.parametrize("name", ["tic_tac_toe", PIG, "cliff_walking(horizon=12)"])
def test_quick_rollouts_pay_what_random_play_by_the_rules_does(name):
    rules, games = Rules(make(f"openspiel:{name}")), 600
    state, chance = rules.start(seeded(0)), seeded(1)
    for _ in range(2):
        state = rules.sample_outcome(rules.play(state, rules.legal(state)[1])[0], chance)
    quick, rollout = np.zeros((games, rules.facts.players)), rollout_for(rules, chance)
    for seed in range(games):
        assert state.roll_out(seed, 1000, quick[seed]) > 0
        play_randomly(rules.game, rollout, state, 2)
    assert rollout.returns / games == pytest.approx(quick.mean(axis=0), abs=0.2 * quick.std(axis=0).max())


def test_a_rollout_pays_a_lone_player_only_what_is_still_to_come():
    rules, returns = Rules(make("openspiel:cliff_walking(horizon=2)")), np.zeros(1)
    assert (rules.parse("1").roll_out(0, 1000, returns), *returns) == (1, -1)


def test_mcts_plays_by_those_rollouts():
    rules = Rules(make("openspiel:connect_four"))
    assert Mcts(rules, 1000).choose(rules.parse("3,3,4,4"), seeded(0)) in (2, 5)


def test_orders_of_moves_that_give_one_position_share_a_key_and_keep_their_text():
    game = make("openspiel:tic_tac_toe")
    one, other, third = map(game.parse, ["0,4,8", "[8, 4, 0]", "0,8,4"])
    assert game.key(one) == game.key(other) != game.key(third)
    assert (game.show(other), game.grid(other)) == ("8,4,0", [["x", "", ""], ["", "o", ""], ["", "", "x"]])


def future(state, depth):
    """What can be seen of a position within some moves, without its pictures."""
    if state.is_terminal() or not depth:
        return state.is_terminal() and tuple(state.returns())
    return state.current_player(), tuple(
        (action, future(state.child(action), depth - 1)) for action in state.legal_actions()
    )


@pytest.mark.parametrize(
    ("name", "depth"),
    [
        ("go(board_size=2,komi=0.5,max_game_length=12)", 3),
        ("misere(game=go(board_size=2))", 2),
        ("cliff_walking(height=3,width=3,horizon=6)", 3),
        ("pig(winscore=4,diceoutcomes=2,horizon=6)", 4),
        ("oware(num_houses_per_player=2,num_seeds_per_house=1)", 4),
        ("quoridor(board_size=3,wall_count=1)", 2),
        ("yacht(num_dice=1,dice_sides=2)", 1),
    ],
)
def test_positions_with_one_key_have_one_future(name, depth):
    game, chooser, chance, futures = make(f"openspiel:{name}"), random.Random(0), seeded(0), {}
    for _ in range(100):
        state = game.start(chance)
        while not game.over(state):
            after = game.play(state, chooser.choice(list(state.moves())))[0]
            for one in (state, after):
                seen = future(one.value.state, depth)
                assert futures.setdefault(game.key(one), seen) == seen, game.show(one)
            state = after if game.over(after) else game.sample_outcome(after, chance)


def test_checkers_counts_the_moves_since_a_capture():
    game, chance, keys = make("openspiel:checkers"), random.Random(1), {}
    for _ in range(5):
        state = game.parse("start")
        while not game.over(state):
            keys.setdefault((str(state.value.state), *state.moves()), []).append(game.key(state))
            state = game.play(state, chance.choice(list(state.moves())))[0]
    late = [some for (picture, *_), some in keys.items() if len(some) > 1 and picture.count(".") > 55]
    assert late
    assert all(len(set(some)) == len(some) for some in late)


def test_keys_are_those_that_stored_tables_hold():
    stored = [-2806942571883050466, -2251044887792633345, -175495371663583105]
    first = {name: make(f"openspiel:{name}", version=1) for name in ("tic_tac_toe", "pig", "cliff_walking")}
    assert [game.key(game.parse(at)) for game, at in zip(first.values(), ("0,1", "0,1", "1,0"), strict=True)] == stored
    assert [game == make(f"openspiel:{name}") for name, game in first.items()] == [True, True, False]


def test_oware_ends_at_openspiels_limit_of_length():
    game, chooser = make("openspiel:oware"), random.Random(1)

    def quiet(state, after):
        return not game.over(after) and after.value.memory != 0

    lengths = []
    while 1000 not in lengths and len(lengths) < 20:
        state = game.parse("start")
        while not game.over(state):
            afters = [game.play(state, action)[0] for action in state.moves()]
            state = chooser.choice([after for after in afters if quiet(state, after)] or afters)
        lengths.append(state.value.state.move_number())
    assert (lengths[-1], game.result(state)) == (1000, "draw")


def test_a_parameter_may_be_a_game_or_a_list():
    game = make("openspiel:misere(game=nim(pile_sizes=[1, 2], is_misere=no))")
    assert str(game.parse("start").value.state) == "(0): 1 2"
    game = make("openspiel:misere(game=tic_tac_toe())")
    assert game.result(game.parse("0,3,1,4,2")) == "second"


@pytest.mark.slow
def test_go_knows_that_a_second_pass_ends_the_game():
    agent = trained_agent(make_task("openspiel:go(board_size=2,komi=0.5,max_game_length=6)"), 1500)
    values = {move.action: move.q for move in agent.query("0,4").actions}
    assert (values["1"], values["2"], values["4"]) == (-1, -1, 1)


def test_the_cells_of_a_large_board_are_its_places():
    game = make("openspiel:connect_four")
    facts, start, state = game.facts(), game.parse("start"), game.parse("3,3,6")
    assert (facts.cells, facts.shape) == ((3,) * 42, (6, 7))
    changed = {cell: game.cell(state, cell) for cell in range(42) if game.cell(state, cell) != game.cell(start, cell)}
    assert changed.keys() == {3, 6, 10}
    assert changed[3] == changed[6] != changed[10]


@pytest.mark.parametrize("name", ["oware", "backgammon", "go(board_size=5)", "2048"])
def test_a_large_game_gets_a_network_whose_cells_tell_its_observations_apart(name):
    task, seen = make_task(f"openspiel:{name}"), {}
    assert task.spec.recipe.algorithm == "network"
    for state in random_states(task.rules, 60, 40, seed=7):
        assert (state.cells() < task.rules.facts.cells).all()
        observed = state.value.state.observation_tensor(0)
        assert seen.setdefault(state.cells().tobytes(), observed) == observed


@pytest.mark.parametrize("name", ["tic_tac_toe", "dots_and_boxes", PIG, "catch", "cliff_walking", "nim"])
def test_a_small_game_gets_an_exact_table(name):
    assert make_task(f"openspiel:{name}").spec.recipe.algorithm == "exact"


@pytest.mark.slow
def test_nim_is_learned_exactly():
    agent = trained_agent(make_task("openspiel:nim(is_misere=false,pile_sizes=1;2;4)"), 1500)
    answer = agent.query("start")
    winning = [move.after for move in answer.actions if move.q == 1]
    assert [str(agent.rules.parse(after).value.state) for after in winning] == ["(1): 1 2 3"]
    assert {move.q for move in answer.actions} == {1, -1}


@pytest.mark.slow
def test_tic_tac_toe_is_never_lost():
    assert lost_games(trained_agent(make_task("openspiel:tic_tac_toe"), 40_000)) == 0


@pytest.mark.parametrize(
    ("position", "message"),
    [("0,0,x", "action 3 of .* is not legal"), ("7", "action 1 of"), ("0", "chance moves next")],
)
def test_a_position_must_be_one_in_which_a_player_moves(position, message):
    game = make(f"openspiel:{PIG}")
    with pytest.raises(InputError, match=message):
        game.parse(position).legal()


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("mfg_crowd_modelling", "is a mean-field game"),
        ("stones_and_gems", "keeps its random draws to itself"),
        ("tictactoe", "did you mean 'tic_tac_toe'"),
        ("pig(win_score=5)", "did you mean 'winscore'"),
        ("pig(winscore=many)", "winscore = 'many': it should be a valid integer"),
        ("misere(game=tictactoe)", "did you mean 'tic_tac_toe'"),
        ("pig(players=9)", "1 to 8 players"),
        ("pig(winscore", "names no game"),
        ("", "names no game"),
    ],
)
def test_what_cannot_be_learned_is_refused_with_the_reason(name, message):
    with pytest.raises(InputError, match=message):
        make_task(f"openspiel:{name}")


@pytest.mark.parametrize(
    ("reference", "module", "extra"), [("openspiel:y", "pyspiel", "openspiel"), ("gym:Some-v0", "gymnasium", "gym")]
)
def test_a_missing_library_says_how_to_install_it(monkeypatch, reference, module, extra):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(InputError, match=rf"pip install .*\[{extra}\]"):
        make(reference)


def test_task_names_are_safe_and_tell_games_apart():
    typed = ["gym:FrozenLake-v1", "openspiel:pig(winscore=20)", "gym:a/B-v0(x=-1)", "gym:a/B-v0(x=1)"]
    typed += ["gym:a/B-v0(x=../{1}*)", *(f"gym:{'Long' * 20}-v{version}" for version in (0, 1))]
    names = [LibraryName.parse(one).task_name() for one in typed]
    assert names[:2] == ["gym-frozenlake-v1", "openspiel-pig-winscore-20"]
    assert len(set(names)) == len(names)
    assert all(re.fullmatch("[a-z0-9][a-z0-9_-]{0,39}", name) for name in names)


def test_the_order_and_spacing_of_options_make_no_other_game():
    assert resolve("OpenSpiel:pig( winscore = 6, players=3 )") == f"openspiel:{PIG}"
