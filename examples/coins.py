"""Coins, for three, in plain Python: in turn, take the coin from either end of a row.

    qarena check-game examples/coins.py:Coins
    qarena train examples/coins.py:Coins --name coins --time 20s
    qarena query coins coins start

A coin scores its value times the length of the row, and each player wants as high a score as can be had. A position is
the row and then the scores, like `18,2,6,5,10,17,7/80,135,32`.
"""

from typing import NamedTuple

from qarena.games.kit import Facts, InputError, Random, game

ROW = (8, 15, 18, 2, 6, 5, 10, 17, 7, 4)


class Table(NamedTuple):
    row: tuple[int, ...]
    scores: tuple[int, ...]


@game(compiled=False)
class Coins:
    def __init__(self, players: int = 3) -> None:
        self.players = players

    def facts(self) -> Facts:
        return Facts("coins", players=self.players, actions=2)

    def start(self, random: Random) -> Table:
        return Table(ROW, (0,) * self.players)

    def current_player(self, table: Table) -> int:
        return (len(ROW) - len(table.row)) % self.players

    def legal(self, table: Table) -> list[str]:
        return ["left", "right"][: len(table.row)]

    def play(self, table: Table, move: str) -> tuple[Table, float]:
        coin, row = (table.row[0], table.row[1:]) if move == "left" else (table.row[-1], table.row[:-1])
        scores = list(table.scores)
        scores[self.current_player(table)] += coin * len(table.row)
        return Table(row, tuple(scores)), 0.0

    def payoff(self, table: Table, player: int) -> float:
        return table.scores[player]

    def grid(self, table: Table) -> list[list[str]]:
        return [list(map(str, table.row)) or [""]]

    def show(self, table: Table) -> str:
        return "/".join(",".join(map(str, numbers)) for numbers in table)

    def parse(self, text: str) -> Table:
        row, scores = (tuple(map(int, part.replace(",", " ").split())) for part in text.split("/"))
        if len(scores) != self.players or all(row != ROW[at : at + len(row)] for at in range(len(ROW))):
            raise InputError(f"write a stretch of the row {ROW}, a slash, and {self.players} scores")
        return Table(row, scores)
