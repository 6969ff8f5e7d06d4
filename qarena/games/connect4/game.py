"""Connect Four, put together from its parts."""

from qarena.games.connect4.features import CELLS, MIRROR, line_tuples
from qarena.games.connect4.heuristics import ConnectFourHeuristics
from qarena.games.connect4.notation import ConnectFourNotation
from qarena.games.contract import Facts, game


@game
class ConnectFour(ConnectFourHeuristics, ConnectFourNotation):
    def facts(self) -> Facts:
        tuples = line_tuples(72, 8)
        return Facts(
            "connect4",
            players=2,
            actions=7,
            symmetries=2,
            cells=CELLS,
            tuples=tuples,
            cell_images=(MIRROR,),
            returns=(-1, 1),
            pays_at_end=True,
        )
