"""2048, put together from its parts."""

from qarena.games.contract import Facts, game
from qarena.games.twenty48.features import CELL_IMAGES, CELLS, TUPLES
from qarena.games.twenty48.heuristics import REWARDS, Twenty48Heuristics
from qarena.games.twenty48.notation import Twenty48Notation


@game
class Twenty48(Twenty48Heuristics, Twenty48Notation):
    def facts(self) -> Facts:
        return Facts(
            "2048",
            players=1,
            actions=4,
            chance=True,
            symmetries=8,
            cells=CELLS,
            tuples=TUPLES,
            cell_images=CELL_IMAGES,
            rewards=REWARDS,
        )
