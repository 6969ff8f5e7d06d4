"""Oh Hell: a card game for 3 or 4. Bid how many tricks you will take, then take just that many.

    qarena train examples/oh_hell.py:OhHell --time 2m --name hell
    qarena eval hell oh-hell --against ismcts:200
    qarena serve

Each player gets seven of the 32 cards from 7 to ace, and the rest stay face down. All bid in turn, and the first player
leads. One must follow suit, and spades are trumps. A trick scores 1, and a bid that is met exactly scores 10.

A position is each player's deal, the bids and the cards played, with slashes between: `7cTc.../.../2031/Ah7h`.
"""

from typing import NamedTuple

import numpy as np

from qarena.games.kit import Drawing, Facts, InputError, Random, count_ones, game, inline, lowest_one, mix

RANKS, SUITS, SYMBOLS = "789TJQKA", "cdhs", "♣♦♥♠"
DECK, HAND, TRUMPS, BONUS = 32, 7, 3, 10
"""Card n has the suit n // 8, and a set of cards is a mask of bits. Action n plays card n, and DECK + n bids n."""

# A state is an array. The first five parts have a place for each seat, and LOG lists the actions so far.
HANDS, DEALT, BIDS, TRICKS, BARRED = 0, 4, 8, 12, 16
MOVER, MOVES, GONE, TABLE, LED, WINNING, WINNER, LOG = range(20, 28)
"""BARRED holds the suits that a player has failed to follow. LED is -1 between tricks."""


@inline
def suit_of(card: int) -> int:
    return 0xFF << card // 8 * 8


@inline
def draw(cards: int, count: int, random: Random) -> int:
    """So many of these cards, or all if they are fewer."""
    taken = 0
    for left in range(count_ones(cards), 0, -1):
        card = cards & -cards
        cards ^= card
        if random.below(left) < count:
            taken, count = taken | card, count - 1
    return taken


def listed(cards: int) -> list[int]:
    return [card for card in range(DECK) if cards >> card & 1]


def written(cards: list[int]) -> str:
    return "".join(RANKS[card % 8] + SUITS[card // 8] for card in cards)


def drawn(card: int) -> str:
    return RANKS[card % 8] + SYMBOLS[card // 8]


def read(text: str) -> list[int]:
    return [8 * SUITS.index(suit) + RANKS.index(rank) for rank, suit in zip(text[::2], text[1::2], strict=True)]


class Cards(Drawing):
    help = "Bid, then click a card in your hand. Spades are trumps."
    style = """
    .qa-board[data-game="oh-hell"] { --largest: 480px; --frame: #1d6b45; --type: .3; }
    .qa-board[data-game="oh-hell"] td { --face: transparent; --ink: #fff; }
    .qa-board[data-game="oh-hell"] td:is([data-piece$="♣"], [data-piece$="♠"]) { --face: #fff; --ink: #1d2433; }
    .qa-board[data-game="oh-hell"] td:is([data-piece$="♦"], [data-piece$="♥"]) { --face: #fff; --ink: #c2302a; }
    .qa-board[data-game="oh-hell"] td:has(.qa-mark) > span { visibility: hidden; }
    .qa-board[data-game="oh-hell"] .qa-mark { background: #fff3c4; color: var(--ink); }
    .qa-board[data-game="oh-hell"] .qa-mark.qa-best { background: #ffd54a; }
    """

    def move_label(self, move: str, cell: tuple[int, int] | None) -> str:
        return f"bid {move}" if move.isdecimal() else drawn(*read(move))


@game
class OhHell(NamedTuple):
    players: int = 4

    drawing = Cards()

    def facts(self) -> Facts:
        if self.players not in (3, 4):
            raise InputError("Oh Hell is for 3 or 4 players")
        cells = (4,) * DECK + (2,) * DECK + (5, 4, HAND + 1) + (HAND + 3, 2, 2, 2, 2, 2) * self.players
        return Facts("oh-hell", self.players, actions=DECK + HAND + 1, cells=cells, returns=(0, HAND + BONUS))

    def start(self, random: Random) -> np.ndarray:
        state, stock = np.zeros(LOG + 4 * (1 + HAND), np.int64), 2**DECK - 1
        state[LED] = -1
        for seat in range(self.players):
            state[HANDS + seat] = state[DEALT + seat] = draw(stock, HAND, random)
            stock ^= state[HANDS + seat]
        return state

    def current_player(self, state: np.ndarray) -> int:
        return state[MOVER]

    def over(self, state: np.ndarray) -> bool:
        return state[MOVES] == self.players * (1 + HAND)

    def legal(self, state: np.ndarray, actions: np.ndarray) -> int:
        choices = state[HANDS + state[MOVER]]
        if state[MOVES] < self.players:
            choices = 2 ** (HAND + 1) - 1 << DECK
        elif state[LED] >= 0 and choices & suit_of(state[LED]):
            choices &= suit_of(state[LED])
        count = count_ones(choices)
        for i in range(count):
            actions[i] = lowest_one(choices)
            choices &= choices - 1
        return count

    def play(self, state: np.ndarray, action: int) -> tuple[np.ndarray, float]:
        after, mover = state.copy(), state[MOVER]
        after[LOG + state[MOVES]], after[MOVES], after[MOVER] = action, state[MOVES] + 1, (mover + 1) % self.players
        if action >= DECK:
            after[BIDS + mover] = action - DECK
            return after, 0.0
        after[HANDS + mover] ^= 1 << action
        after[TABLE] |= 1 << action
        if state[LED] < 0:
            after[LED] = action
        elif action // 8 != state[LED] // 8:
            after[BARRED + mover] |= suit_of(state[LED])
        if state[LED] < 0 or (action > state[WINNING] and action // 8 in (state[WINNING] // 8, TRUMPS)):
            after[WINNING], after[WINNER] = action, mover
        if after[MOVES] % self.players == 0:
            after[TRICKS + after[WINNER]] += 1
            after[GONE], after[TABLE], after[LED], after[MOVER] = after[GONE] | after[TABLE], 0, -1, after[WINNER]
        return after, 0.0

    def payoff(self, state: np.ndarray, player: int) -> float:
        return state[TRICKS + player] + BONUS * (state[TRICKS + player] == state[BIDS + player]) + 0.0

    def key(self, state: np.ndarray) -> int:
        key = 0
        for number in state:
            key = mix(key ^ number)
        return key

    def view(self, state: np.ndarray, player: int) -> int:
        """A player's own deal, and all that has been bid and played."""
        view = mix(state[DEALT + player])
        for move in range(state[MOVES]):
            view = mix(view ^ state[LOG + move])
        return view

    def view_cell(self, state: np.ndarray, player: int, number: int) -> int:
        """In order: where each card is (unseen, in hand, on the table, gone), which one is winning, the suit led, the
        cards in this trick, and the player's tricks. Then for each seat from the player on: the tricks that it still
        wants, whether it is winning this one, and the suits that it is out of.
        """
        if number < DECK:
            held, shown, gone = state[HANDS + player] >> number, state[TABLE] >> number, state[GONE] >> number
            return (held & 1) + 2 * (shown & 1) + 3 * (gone & 1)
        begun, part = state[LED] >= 0, number - 2 * DECK
        if part < 0:
            return int(begun and state[WINNING] == number - DECK)
        if part < 3:
            return (state[LED] // 8 + 1, state[MOVES] % self.players, state[TRICKS + player])[part]
        seat, part = (player + (part - 3) // 6) % self.players, (part - 3) % 6
        if part == 0:
            return max(state[BIDS + seat] - state[TRICKS + seat], -1) + 2 if seat < state[MOVES] else 0
        return int(begun and state[WINNER] == seat) if part == 1 else state[BARRED + seat] >> 8 * (part - 2) & 1

    def resample(self, state: np.ndarray, player: int, random: Random) -> np.ndarray:
        """Deals the unseen cards again, until nobody holds a suit that it has failed to follow."""
        other, fits = state.copy(), False
        while not fits:
            unseen, fits = 2**DECK - 1 ^ state[HANDS + player] ^ state[GONE] ^ state[TABLE], True
            for seat in range(self.players):
                if seat != player:
                    count = count_ones(state[HANDS + seat])
                    other[HANDS + seat] = hand = draw(unseen & ~state[BARRED + seat], count, random)
                    other[DEALT + seat] = state[DEALT + seat] ^ state[HANDS + seat] ^ hand
                    unseen, fits = unseen ^ hand, fits and count_ones(hand) == count
        return other

    def name_action(self, state: np.ndarray, action: int) -> str:
        return str(action - DECK) if action >= DECK else written([action])

    def parse(self, text: str) -> np.ndarray:
        *hands, bids, cards = text.split("/")
        state, actions = np.zeros(LOG + 4 * (1 + HAND), np.int64), np.zeros(DECK, np.int64)
        deals = [set(read(hand)) for hand in hands]
        if list(map(len, deals)) != [HAND] * self.players or len(set().union(*deals)) != HAND * self.players:
            raise InputError(f"a deal is {self.players} hands of {HAND} cards, with no card twice")
        state[LED] = -1
        for seat, deal in enumerate(deals):
            state[HANDS + seat] = state[DEALT + seat] = sum(1 << card for card in deal)
        for action in [DECK + int(bid) for bid in bids] + read(cards):
            if action not in actions[: self.legal(state, actions)]:
                raise InputError(f"{self.name_action(state, action)} is not legal after {self.show(state)}")
            state = self.play(state, action)[0]
        return state

    def show(self, state: np.ndarray) -> str:
        hands = [written(listed(state[DEALT + seat])) for seat in range(self.players)]
        return "/".join([*hands, self._history(state)])

    def show_view(self, state: np.ndarray, player: int) -> str:
        return f"{written(listed(state[DEALT + player]))}/{self._history(state)}"

    def grid(self, state: np.ndarray) -> list[list[str]]:
        return self._table(state) + [self._hand(state, seat) for seat in range(self.players)]

    def view_grid(self, state: np.ndarray, player: int) -> list[list[str]]:
        return [*self._table(state), self._hand(state, player)]

    def _history(self, state: np.ndarray) -> str:
        log = state[LOG : LOG + state[MOVES]].tolist()
        return "".join(str(bid - DECK) for bid in log[: self.players]) + "/" + written(log[self.players :])

    def _hand(self, state: np.ndarray, seat: int) -> list[str]:
        return ([drawn(card) for card in listed(state[HANDS + seat])] + [""] * HAND)[:HAND]

    def _table(self, state: np.ndarray) -> list[list[str]]:
        """A row for each player: its bid, its tricks, and its cards in the last trick and in this one."""
        rows, cards = (
            [["", "bid", "won", "", "last", "now", ""]],
            state[LOG + self.players : LOG + state[MOVES]].tolist(),
        )
        tricks = len(cards) // self.players
        for seat in range(self.players):
            own = [drawn(card) for card in cards if state[DEALT + seat] >> card & 1]
            last, now = ["", *own, ""][tricks : tricks + 2]
            bid = str(state[BIDS + seat]) if seat < state[MOVES] else ""
            rows.append([f"P{seat + 1}", bid, str(state[TRICKS + seat]), "", last, now, ""])
        return rows
