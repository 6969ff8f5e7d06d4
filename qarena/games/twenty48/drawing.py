"""How pages draw 2048."""

from qarena.games.drawing import Drawing
from qarena.render.boards import board_style


class Twenty48Drawing(Drawing):
    style = board_style(__package__)
    help = "Slide with the arrow keys, or swipe."
    arrows = True
