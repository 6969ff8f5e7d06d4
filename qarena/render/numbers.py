"""Formats numbers for pages, charts and the terminal."""


def short(number: float) -> str:
    """Three digits at most: 0.25, 950, 12.5k, 3M."""
    for size, unit in ((1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k")):
        if abs(number) >= size * 0.9995:
            return f"{number / size:.3g}{unit}"
    return f"{number:.3g}"


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.1f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def counted(number: float, one: str, many: str) -> str:
    return f"{number:,.0f} {one if number == 1 else many}"
