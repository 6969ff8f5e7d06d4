import gc

import numpy as np
import pytest
from click.testing import CliRunner

import qarena
from benchmarks.plain import max_n_share
from qarena.cli.main import qarena as command_line
from qarena.core.errors import InputError, RulesFault
from qarena.core.random import seeded
from qarena.games.checker.random_games import check
from qarena.games.contract import defines
from qarena.games.plain.definition import PlainDefinition
from qarena.games.plain.states import PlainState
from qarena.games.registry import definition, make, resolve
from qarena.games.rules import Rules
from tests.games.helpers import edited, random_positions
from tests.games.plain.games import COINS, PLAIN_DICE, PLAIN_TRIO
from tests.games.turn_games import DICE, TRIO
from tests.learning.helpers import make_task, play, trained_agent

pytestmark = pytest.mark.slow

PLAY = "        scores = list(table.scores)\n"


def rare_fault(tmp_path, statement):
    """It strikes once the check at the start, which sees 50 positions, is over."""
    counting = f"        self.calls += 1\n        if self.calls > 1000:\n            {statement}\n{PLAY}"
    return edited(
        COINS, tmp_path, (PLAY, counting), ("self.players = players", "self.players, self.calls = players, 0")
    )


@pytest.mark.parametrize(("compiled", "plain"), [(TRIO, PLAIN_TRIO), (DICE, PLAIN_DICE)], ids=["trio", "dice"])
def test_the_same_rules_and_seed_give_the_same_table_compiled_or_not(compiled, plain):
    one, other = (
        trained_agent(make_task(game, "exact", planning_steps=0), 300).value_table.rows() for game in (compiled, plain)
    )
    assert len(one) > 20
    assert np.array_equal(one.keys, other.keys)
    assert np.array_equal(one.columns["value"], other.columns["value"])


def test_coins_is_learned_exactly_and_exported(tmp_path):
    settings = {"evaluation_games": 0, "tournament_share": 0}
    qarena.train(COINS, name="run", episodes="12k", seed=1, set=settings, in_process=True, runs=tmp_path)
    exporting = ["export", str(tmp_path / "run"), "coins", "-o", str(tmp_path / "coins.qarena")]
    assert CliRunner().invoke(command_line, exporting).exit_code == 0
    agent = qarena.load_agent(tmp_path / "coins.qarena", COINS)
    assert max_n_share(agent) == 1
    answer = agent.query("start")
    assert (answer.value, [move.action for move in answer.actions]) == (144, ["left", "right"])


def test_the_arguments_of_the_class_are_options():
    assert make_task(COINS, **{"game.players": "4"}).rules.facts.players == 4
    assert make(COINS, {"players": 3}) == make(COINS) != make(COINS, {"players": 4})


def test_the_adapter_has_only_the_optional_methods_of_the_class(tmp_path):
    namesake = ("    def show(", "    def result(self, table, move):\n        raise KeyError\n\n    def show(")
    rules = Rules(make(edited(COINS, tmp_path, namesake)))
    assert [defines(type(rules.game), name) for name in ("payoff", "outcome", "result")] == [True, False, False]
    assert rules.game.result(rules.parse("/1,5,2")) == "second"


def test_the_states_that_are_kept_stay_within_the_cache():
    game = PlainDefinition(definition(COINS).cls, cache_bytes=300_000).make({})
    rules, keys = Rules(game), set()
    start = rules.parse("start")
    for seed in range(400):
        keys.update(map(game.key, random_positions(rules, seed)))
    kept = [one for one in gc.get_objects() if isinstance(one, PlainState) and one.rules is game.rules]
    assert len(kept) < 300 < len(keys) / 2
    assert game.show(rules.play(start, rules.moves(start)["left"])[0]).endswith("/80,0,0")


@pytest.mark.parametrize("reference", [COINS, PLAIN_DICE])
def test_sound_games_keep_every_invariant(reference):
    report = check(make(reference), 100)
    assert report.passed
    assert "plain states" in [verdict.invariant for verdict in report.verdicts]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("tuple(scores)), 0.0", "[*scores, object()]), 0.0", "add the method key"),
        ("tuple(scores)), 0.0", "tuple(scores))", "play must return the next state and a reward"),
        ("tuple(scores)), 0.0", "tuple(scores)), None", "play must return the next state and a reward"),
        ("tuple(scores)), 0.0", "(*scores, __import__('random').random())), 0.0", "another state when asked again"),
        ("actions=2", "actions=1", "legal gives 2 moves, but Facts.actions is 1"),
        ('["left", "right"][', "[object(), object()][", "legal must return a list of moves"),
        ("% self.players", "% 3 - 1", "current_player must return an integer from 0 to 2, not -1"),
        ("def legal(self, table: Table)", "def legal(self)", r"write Coins.legal as legal\(self, state\)"),
        ("def show(", "def shown(", "lacks the methods show"),
        ("players: int = 3", "players: int", "give each argument of Coins a default"),
        ("Table(ROW, (0,) * self.players)", "Table(ROW, (object(),) * 3)", "add the method key"),
        ("    def show(", "    def key(self, table):\n        return hash(table)\n\n    def show(", r"calls hash\(\)"),
        ("coin * len(table.row)", "coin // 0", r"game.py, line \d+: ZeroDivisionError.*\n.*coin // 0"),
        ("@game(compiled=False)", "@game", r"or stand under @game\(compiled=False\)"),
    ],
)
def test_a_mistake_is_refused_at_once(tmp_path, old, new, message):
    with pytest.raises((InputError, RulesFault), match=message):
        play(make_task(edited(COINS, tmp_path, (old, new))).algorithm.learner([0], 1), 1)


MUTABLE = """
from qarena.games.kit import Facts, game

class Pile:
    def __init__(self, size):
        self.size, self.moves = size, 0
    def __eq__(self, other):
        return self.size == other.size
    def __hash__(self):
        return self.size

@game(compiled=False)
class Piles:
    def facts(self): return Facts("piles", 2, 2)
    def start(self, random): return Pile(9)
    def legal(self, pile): return {1, 2} & set(range(pile.size + 1))
    def parse(self, text): return Pile(int(text))
    def show(self, pile): return str(pile.size)
    def play(self, pile, taken):
"""


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("pile.size -= taken; return pile, 0", "play changes the state that it is given"),
        ("after = Pile(pile.size - taken); after.moves = pile.moves + 1; return after, 0", "equal but have different"),
    ],
)
def test_states_that_would_get_wrong_keys_are_refused(tmp_path, body, message):
    (tmp_path / "piles.py").write_text(f"{MUTABLE}        {body}\n")
    with pytest.raises(InputError, match=message):
        make_task(f"{tmp_path}/piles.py:Piles")


UNHASHABLE = """
from dataclasses import dataclass

import numpy as np

from qarena.games.kit import Facts, game

@dataclass
class Pile:
    size: int

@game(compiled=False)
class Piles:
    def facts(self): return Facts("piles", 2, 2)
    def start(self, random): return self.parse("7")
    def legal(self, pile): return [[taken] for taken in (1, 2) if taken <= self.size(pile)]
    def play(self, pile, move): return self.parse(self.size(pile) - move[0]), self.size(pile) == move[0]
    def show(self, pile): return str(self.size(pile))
"""


@pytest.mark.parametrize(
    ("state", "size", "more"),
    [
        ("Pile(int(text))", "pile.size", ""),
        ("np.array([int(text), 0]), 'me'", "int(pile[0][0])", ""),
        ("[int(text), object()]", "pile[0]", "def key(self, pile): return pile[0]"),
    ],
)
def test_states_and_moves_need_no_hash(tmp_path, state, size, more):
    methods = f"    def parse(self, text): return {state}\n    def size(self, pile): return {size}\n    {more}\n"
    (tmp_path / "piles.py").write_text(UNHASHABLE + methods)
    answer = trained_agent(make_task(f"{tmp_path}/piles.py:Piles"), 300).query("7")
    assert {move.action: move.q for move in answer.actions} == {"[1]": 1, "[2]": -1}


def test_an_exception_in_training_gives_the_position_and_the_authors_line(tmp_path):
    learner = make_task(rare_fault(tmp_path, "{}['missing']")).algorithm.learner([0], 1)
    with pytest.raises(RulesFault, match=r"in the position [\d,]+/[\d,]+: .*game.py, line \d+: KeyError.*\n.*missing"):
        play(learner, 5000)


def test_ctrl_c_stops_a_kernel(tmp_path, monkeypatch):
    interrupt = "'TRAINING' in __import__('os').environ and __import__('signal').raise_signal(2)"
    learner = make_task(rare_fault(tmp_path, interrupt)).algorithm.learner([0], 1)
    monkeypatch.setenv("TRAINING", "1")  # Planning a task plays random games too.
    with pytest.raises(KeyboardInterrupt):
        play(learner, 5000)


def test_a_game_may_import_the_module_beside_it(tmp_path):
    (tmp_path / "row_beside_coins.py").write_text("ROW = (3, 1, 2)")
    game = make(edited(COINS, tmp_path, ("\n\nclass Table", "from row_beside_coins import ROW\n\nclass Table")))
    assert game.show(game.start(seeded(0))) == "3,1,2/0,0,0"


def test_bad_text_is_no_position():
    rules = Rules(make(COINS))
    for text in ("nonsense", "1,2/0,0,0"):
        with pytest.raises(InputError, match="write"):
            rules.parse(text)


def test_a_file_without_the_class_names_its_plain_game():
    with pytest.raises(InputError, match=r"coins\.py:Coins"):
        resolve(COINS.removesuffix(":Coins"))
