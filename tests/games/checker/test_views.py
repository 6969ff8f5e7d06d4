import pytest

from qarena.core.errors import InputError
from qarena.games import registry
from qarena.games.checker.random_games import check
from qarena.games.checker.turn_warnings import turn_warnings
from qarena.games.kit import Facts, game
from qarena.learning.settings import plan_task
from tests.games.card_games import BETS, CARDS, ENDS, Kuhn, OpenKuhn


@game(compiled=False)
class FaceUp(OpenKuhn):
    def cell(self, state, number):
        return BETS.index(state[2]) if number else state[0]


@game(compiled=False)
class MaskedKey(OpenKuhn):
    def key(self, state):
        return state if state[2] in ENDS else (state[len(state[2]) % 2], state[2])


@game(compiled=False)
class MaskedCells(OpenKuhn):
    def cell(self, state, number):
        return BETS.index(state[2]) if number else state[len(state[2]) % 2]


@game(compiled=False)
class Race:
    """Its cells leave out the die, which a table of afterstates does not need."""

    def facts(self):
        return Facts("race", players=2, actions=2, chance=True, cells=(16, 16))

    def start(self, random):
        return 0, 0, 1 + random.below(6)

    def legal(self, state):
        return [] if state[1] >= 10 else ["run", "wait"]

    def play(self, state, move):
        return (state[1], place := state[0] + (state[2] if move == "run" else 1), 0), place >= 10

    def outcomes(self, after):
        return 6

    def outcome(self, after, number):
        return (*after[:2], number + 1), 1 / 6

    def cell(self, state, number):
        return state[number]

    def parse(self, text):
        own, other, die = map(int, text.split(","))
        return own, other, die

    def show(self, state):
        return ",".join(map(str, state))


class Forgetful(Kuhn):
    resample = view_cell = show_view = None

    def view(self, state, player):
        return state[player], state[2][-1:] == "b" and player


class TellingMoves(Kuhn):
    def legal(self, state):
        return ["p"] if state == (0, 2, "") else super().legal(state)


class TellingText(Kuhn):
    def show_view(self, state, player):
        return self.show(state)


class VagueText(Kuhn):
    def show_view(self, state, player):
        return CARDS[state[player]]


class TellingCells(Kuhn):
    def view_cell(self, state, player, number):
        return state[1 - player]


class TellingHeuristic(Kuhn):
    def move_heuristic(self, state, move):
        return (move == "b") == (state[0] > state[1])


class NoShuffle(Kuhn):
    def resample(self, state, player, random):
        return state


class WildShuffle(Kuhn):
    def resample(self, state, player, random):
        return *self.start(random)[:2], state[2]


def faults(name):
    verdicts = check(registry.make(name if ":" in name else f"{__name__}:{name}"), 150).verdicts
    return {one.invariant: one.violation.message for one in verdicts if one.violation}


@pytest.mark.parametrize(
    "name", ["tests.games.card_games:Kuhn", "tests.games.card_games:CompiledKuhn", "FaceUp", "Race"]
)
def test_sound_games_pass(name):
    assert faults(name) == {}


@pytest.mark.parametrize(
    ("name", "invariant", "words"),
    [
        ("Forgetful", "recall", "player 0 forgets"),
        ("TellingMoves", "views", "legal differs"),
        ("TellingText", "views", "show_view differs"),
        ("VagueText", "views", "show_view is the same"),
        ("TellingCells", "views", "view_cell differs"),
        ("TellingHeuristic", "views", "move_heuristic differs"),
        ("NoShuffle", "views", "gives back the true state"),
        ("WildShuffle", "views", "can tell from this one"),
    ],
)
def test_a_faulty_view_is_found(name, invariant, words):
    assert words in faults(name)[invariant]


@pytest.mark.parametrize("name", ["MaskedKey", "MaskedCells"])
def test_training_refuses_a_game_that_hides_cards_without_a_view(name):
    with pytest.raises(InputError, match=r"view\(self, state, player\)"):
        plan_task(f"{__name__}:{name}")


def test_a_deal_without_a_view_gets_a_warning_and_an_opening_roll_does_not():
    [warning] = turn_warnings(registry.make(f"{__name__}:FaceUp"))
    assert "will see every card" in warning
    assert turn_warnings(registry.make(f"{__name__}:Race")) == []
    assert turn_warnings(registry.make("tests.games.card_games:Kuhn")) == []
