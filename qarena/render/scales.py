"""How the figures of a measure are written, and where an axis has its ticks."""

import math

from qarena.render.numbers import short

STRENGTH = "log2 of the mcts playouts that it is level with"
"""The measure of a game for several, as evaluations store it."""
SOUNDNESS = "minus log10 of the exploitability"
"""The measure of a small game with hidden cards. As with every measure, more is better."""

_MOST_TICKS = 6


class Scale:
    ceiling = math.inf
    """An interval is drawn no further up than this, or than its own point."""

    def name(self, measure: str) -> str:
        return measure

    def text(self, value: float) -> str:
        return short(value)

    def ticks(self, low: float, high: float) -> list[float]:
        """Multiples of 1, 2 or 5 times a power of ten, because Pygal's own go up in eights."""
        power = 10 ** math.floor(math.log10((high - low) / _MOST_TICKS))
        step = next(power * factor for factor in (1, 2, 5, 10) if (high - low) / (power * factor) <= _MOST_TICKS)
        return [step * count for count in range(math.ceil(low / step), math.floor(high / step + 1e-9) + 1)]


class _PlayoutScale(Scale):
    """A strength is averaged and plotted as a logarithm, and read as the opponent that it stands for."""

    ceiling = math.log2(10**7)  # No stronger mcts can be played.

    def name(self, measure: str) -> str:
        return "opponent of equal strength"

    def text(self, value: float) -> str:
        return f"mcts:{max(float(f'{2**value:.2g}'), 1):.0f}"

    def ticks(self, low: float, high: float) -> list[float]:
        for factors in (range(1, 10), (1, 2, 5), (1, 3), (1,)):
            rounds = (math.log2(factor * 10**power) for power in range(10) for factor in factors)
            if len(ticks := [tick for tick in rounds if low <= tick <= high]) <= _MOST_TICKS:
                break
        return ticks or [low, high]


class _ExploitabilityScale(Scale):
    def name(self, measure: str) -> str:
        return "exploitability"

    def text(self, value: float) -> str:
        return f"{10**-value:.2g}"


LINEAR = Scale()
_SCALES = {STRENGTH: _PlayoutScale(), SOUNDNESS: _ExploitabilityScale()}


def scale_of(measure: str) -> Scale:
    return _SCALES.get(measure, LINEAR)
