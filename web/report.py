"""One page that compares runs, with its styles and charts inside it and no script."""

from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime
from importlib.resources import files
from pathlib import Path

from markupsafe import Markup

from qarena.core.errors import InputError
from qarena.render.pages import RunReport, compare, run_styles, templates
from qarena.store.disk.storage_path import StoragePath
from qarena.store.location import locate
from qarena.web.run_catalog import read_subject


def write_report(references: Sequence[str], output: str, runs: str | None) -> list[str]:
    """`references` are names or paths. Returns the runs' names on the page."""
    if Path(output).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"a report is a web page: end its name in .html, not {output!r}")
    subjects = {}
    for reference in references:
        with closing(locate(reference, runs)) as location:
            subjects[str(location.folder)] = reference, read_subject(location)
    # Runs from different folders may share a name. Those are called by what was typed.
    namesakes = Counter(subject.name for _, subject in subjects.values())
    named = [replace(one, name=typed) if namesakes[one.name] > 1 else one for typed, one in subjects.values()]
    StoragePath.at(output).write(report_html(named).encode())
    return [subject.name for subject in named]


def report_html(subjects: Sequence[RunReport]) -> str:
    styles = files("qarena.web").joinpath("static/page.css").read_text(encoding="utf-8") + run_styles()
    template = templates("qarena.web").get_template("report.html")
    return template.render(
        subjects=subjects, comparisons=compare(subjects), styles=Markup(styles), written=datetime.now(UTC)
    )
