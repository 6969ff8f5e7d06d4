"""Fills in the templates of the dashboard, of reports and of notebooks."""

import re
import shlex
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from qarena.render.charts import colour_classes
from qarena.render.comparison import Comparison, compare, show_setting
from qarena.render.comparison import RunReport as RunReport
from qarena.render.numbers import duration, short
from qarena.render.scales import scale_of
from qarena.render.sweeps import sweep_chart, sweep_verdict


def page_html(template: str, **values: Any) -> str:
    """Fills in a template. The values are escaped, unless they are `Markup`."""
    return _templates().get_template(template).render(**values)


def report_html(
    reports: Sequence[RunReport], sweeps: Sequence[Any] = (), comparisons: Sequence[Comparison] | None = None
) -> str:
    """Returns one page that compares runs, with its styles and charts inside it and no script."""
    comparisons = compare(reports) if comparisons is None else comparisons
    return page_html("report.html", reports=reports, sweeps=sweeps, comparisons=comparisons, written=datetime.now(UTC))


def notebook_html(report: RunReport) -> str:
    return page_html("notebook.html", comparisons=compare([report]))


@cache
def _templates() -> Environment:
    loader = PackageLoader("qarena.render")
    environment = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters.update(
        short=short,
        duration=duration,
        setting=show_setting,
        thousands="{:,}".format,
        colour=colour_classes,
        with_code=lambda text: Markup(re.sub("`([^`]+)`", r"<code>\1</code>", str(escape(text)))),
        shell=lambda value: shlex.quote(str(value)),
    )
    # The dashboard sets `served`. Reports and notebooks have no links, forms or scripts.
    environment.globals.update(served=False, scale_of=scale_of, sweep_chart=sweep_chart, sweep_verdict=sweep_verdict)
    return environment
