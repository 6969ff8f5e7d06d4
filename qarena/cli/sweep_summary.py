"""A sweep's results as a table, and the commands to try next."""

from collections import Counter

from rich.text import Text

from qarena.cli.options import print_json
from qarena.cli.summary import command_line, plain_console, plain_table, reference_to
from qarena.runs.sweep_results import SweepResults


def print_sweep(results: SweepResults, as_json: bool) -> None:
    if as_json:
        print_json(results.to_json())
        return
    console = plain_console()
    states = ", ".join(f"{count} {state}" for state, count in Counter(results.states.values()).items())
    console.print(f"Sweep {results.name} of {results.game} is {results.state}: {states}.")
    table = plain_table("settings", "seeds>", f"{results.measure}>", "95% interval>", "runs")
    for group in results.groups:
        interval = "" if group.low is None else f"{_figure(group.low)} to {_figure(group.high)}"
        runs = ", ".join(group.runs) if len(group.runs) <= 3 else f"{group.runs[0]}, {group.runs[1]} and others"
        table.add_row(*map(Text, (group.label, str(len(group.scores)), _figure(group.mean), interval, runs)))
    console.print(table)


def print_next_sweep_steps(results: SweepResults) -> None:
    sweep = reference_to(results.name, results.folder)
    steps = [command_line("status", sweep), command_line("stop", sweep)] if results.active else []
    steps += [command_line("report", sweep, "-o", f"{results.name}.html")]
    beside = results.folder.removesuffix(results.name)
    steps += [command_line("logs", reference_to(run, beside + run)) for run in list(results.errors)[:1]]
    plain_console().print("\nTry next:", *(f"  {step}" for step in steps), sep="\n", soft_wrap=True)


def _figure(value: float | None) -> str:
    return "" if value is None else f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3f}"
