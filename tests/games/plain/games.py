"""Compiled test games, run as plain ones."""

from qarena.games.kit import game
from tests.games.helpers import EXAMPLES
from tests.games.turn_games import Dice, Trio

COINS = f"{EXAMPLES}/coins.py:Coins"
PLAIN_TRIO, PLAIN_DICE = f"{__name__}:PlainTrio", f"{__name__}:PlainDice"


@game(compiled=False)
class PlainTrio(Trio):
    pass


@game(compiled=False)
class PlainDice(Dice):
    pass
