"""Kuhn poker with views, compiled and plain. A position is the two cards and the bets so far, such as `KJpb`."""

from typing import NamedTuple

from qarena.games.kit import Facts, game

CARDS, ENDS = "JQK", ("pp", "bp", "bb", "pbp", "pbb")
BETS = ("", "p", "b", "pb", *ENDS)
_NEXT = ((1, 2), (4, 3), (5, 6), (7, 8))


class OpenKuhn:
    """It has no `view`, so both cards lie open."""

    def facts(self):
        return Facts("kuhn", players=2, actions=2, cells=(3, 9))

    def start(self, random):
        first = random.below(3)
        return first, (first + 1 + random.below(2)) % 3, ""

    def current_player(self, state):
        return len(state[2]) % 2

    def legal(self, state):
        return [] if state[2] in ENDS else ["p", "b"]

    def play(self, state, move):
        return (state[0], state[1], state[2] + move), 0

    def payoff(self, state, player):
        first, second, bets = state
        won = 1 if bets == "bp" else -1 if bets == "pbp" else (2 if "b" in bets else 1) * (1 if first > second else -1)
        return -won if player else won

    def parse(self, text):
        if len(text) < 2 or text[0] == text[1] or text[2:] not in BETS:
            raise ValueError
        return CARDS.index(text[0]), CARDS.index(text[1]), text[2:]

    def show(self, state):
        return CARDS[state[0]] + CARDS[state[1]] + state[2]


@game(compiled=False)
class Kuhn(OpenKuhn):
    def view(self, state, player):
        return state[player], state[2]

    def show_view(self, state, player):
        return CARDS[state[player]] + state[2]

    def view_cell(self, state, player, number):
        return BETS.index(state[2]) if number else state[player]

    def resample(self, state, player, random):
        own = state[player]
        other = (own + 1 + random.below(2)) % 3
        return (other, own, state[2]) if player else (own, other, state[2])


@game
class CompiledKuhn(NamedTuple):
    """A state is the two cards and the place of the bets in `BETS`."""

    def facts(self):
        return Facts("compiled-kuhn", players=2, actions=2, cells=(3, 9))

    def start(self, random):
        first = random.below(3)
        return first, (first + 1 + random.below(2)) % 3, 0

    def current_player(self, state):
        return 1 if state[2] == 1 or state[2] == 2 else 0

    def over(self, state):
        return state[2] > 3

    def legal(self, state, actions):
        actions[0], actions[1] = 0, 1
        return 0 if self.over(state) else 2

    def play(self, state, action):
        return (state[0], state[1], _NEXT[state[2]][action]), 0.0

    def payoff(self, state, player):
        first, second, bets = state
        won = 1 if bets == 5 else -1 if bets == 7 else (1 if bets == 4 else 2) * (1 if first > second else -1)
        return float(-won if player else won)

    def key(self, state):
        return state[0] + 3 * state[1] + 9 * state[2]

    def view(self, state, player):
        return state[player] + 3 * state[2]

    def view_cell(self, state, player, number):
        return state[2] if number else state[player]

    def resample(self, state, player, random):
        own = state[player]
        other = (own + 1 + random.below(2)) % 3
        return (other, own, state[2]) if player else (own, other, state[2])

    def name_action(self, state, action):
        return "pb"[action]

    def parse(self, text):
        first, second, bets = OpenKuhn().parse(text)
        return first, second, BETS.index(bets)

    def show(self, state):
        return CARDS[state[0]] + CARDS[state[1]] + BETS[state[2]]

    def show_view(self, state, player):
        return CARDS[state[player]] + BETS[state[2]]
