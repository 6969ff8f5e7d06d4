"""Shows a tournament: its progress, then the ratings, the cross-table and each pair."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, SpinnerColumn, TextColumn, TimeRemainingColumn
from rich.table import Table
from rich.text import Text

from qarena.cli.summary import plain_table
from qarena.cli.waiting import silence
from qarena.core.intervals import Interval
from qarena.play.standings import Pair, Record, Standing, Tournament

_LINE_SECONDS = 10.0


@contextmanager
def progress_display(unit: str, quiet: bool) -> Iterator[Callable[[int, int], None]]:
    """Writes to standard error: a bar in a terminal, and elsewhere an occasional line."""
    console, began = Console(stderr=True), time.monotonic()
    due = began + _LINE_SECONDS

    def write_line(done: int, total: int) -> None:
        nonlocal due
        if not quiet and (now := time.monotonic()) >= due:
            due = now + max(_LINE_SECONDS, (now - began) / 10)
            console.print(f"{done:,} of {total:,} {unit} done in {now - began:.0f} s", highlight=False)

    if quiet or not console.is_interactive:
        yield write_line
        return
    silence()
    columns = SpinnerColumn(), BarColumn(), MofNCompleteColumn(), TextColumn(unit), TimeRemainingColumn()
    with Progress(*columns, console=console, transient=True, redirect_stdout=False, refresh_per_second=4) as bar:
        task = bar.add_task("", total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def show_standings(result: Tournament) -> None:
    console = Console(markup=False, highlight=False)
    opening = f", openings of {result.opening} random move{'s' * (result.opening > 1)}" if result.opening else ""
    first_to = f", first to {result.first_to}" if result.first_to else ""
    console.print(f"{result.game}: {result.games:,} games{first_to}{opening}\n")
    for table in (_ratings(result), _cross_table(result), _pairs(result)):
        whole = console.measure(table, options=console.options.update_width(10_000)).maximum
        Console(width=max(whole, console.width)).print(table, "")  # A long line is better than a truncated figure.
    notes = [f"Ratings are Elo points above {_name(result.anchor)}; ranges are 95% intervals."]
    if result.first_move:
        notes.append(f"Moving first is worth {_ranged(result.first_move, '+')}.")
    console.print("\n".join(notes))


def _ratings(result: Tournament) -> Table:
    rows = [_player_cells(player, result.pairs[0].games) for player in result.players]
    table = plain_table("#>", "player", *(f"{heading}>" for heading in rows[0]))
    for place, (player, cells) in enumerate(zip(result.players, rows, strict=True), 1):
        table.add_row(str(place), _name(player.name), *cells.values())
    return table


def _player_cells(player: Standing, games: int) -> dict[str, str]:
    cells = {"rating": f"{player.rating:z.0f}", "interval": f"{player.low:z.0f} to {player.high:z.0f}"}
    if player.mean_score:
        cells["mean score"] = _ranged(player.mean_score)
    if player.mean_max_tile:
        cells["mean largest tile"] = f"{player.mean_max_tile.value:,.0f}"
    if player.solved is not None:
        cells["solved"] = f"{player.solved:,} of {games:,}"
    return cells


def _cross_table(result: Tournament) -> Table:
    places = range(len(result.players))
    scores = {pair.places: pair.score for pair in result.pairs}
    scores |= {pair.places[::-1]: 1 - pair.score for pair in result.pairs}
    table = plain_table("#>", "score against", *(f"{place + 1}>" for place in places))
    for row, player in enumerate(result.players):
        cells = ["" if row == column else f"{scores[row, column]:.1%}" for column in places]
        table.add_row(str(row + 1), _name(player.name), *cells)
    return table


def _pairs(result: Tournament) -> Table:
    rows = [_pair_cells(pair) for pair in result.pairs]
    table = plain_table("pair", *(f"{heading}>" for heading in rows[0]))
    for pair, cells in zip(result.pairs, rows, strict=True):
        table.add_row(_name(f"{pair.a} v {pair.b}"), *cells.values())
    return table


def _pair_cells(pair: Pair) -> dict[str, str]:
    cells = {"W-D-L": _record(pair), "distinct": f"{pair.distinct:,}", "rating gap": _ranged(pair.gap, "+")}
    if pair.matches:
        cells["matches"] = _record(pair.matches)
    if pair.score_gap:
        cells["score gap"] = _ranged(pair.score_gap, "+")
    if pair.from_start:
        cells["no opening:\nfirst, second"] = ", ".join(map(_record, pair.from_start.values()))
    return cells


def _record(record: Record) -> str:
    return f"{record.wins}-{record.draws}-{record.losses}"


def _ranged(interval: Interval, sign: str = "") -> str:
    size = max(map(abs, interval.bounds))
    digits = 0 if size >= 10 else 1 if size >= 1 else 2
    return format(interval, f"{sign}z,.{digits}f")


def _name(name: str) -> Text:
    return Text(name if name.isprintable() else ascii(name))
