"""Tic-tac-toe, put together from its rules, its notation and one heuristic."""

from qarena.games.contract import Facts, game
from qarena.games.tictactoe.notation import TicTacToeNotation
from qarena.games.tictactoe.rules import LINES, Board, TicTacToeRules


@game
class TicTacToe(TicTacToeRules, TicTacToeNotation):
    def facts(self) -> Facts:
        return Facts("tictactoe", players=2, actions=9, symmetries=8)

    def move_heuristic(self, state: Board, action: int) -> float:
        """The more lines through a cell the better: the centre, then a corner, then a side."""
        lines = 0.0
        for line in LINES:
            lines += line >> action & 1
        return lines
