"""`qarena doctor`."""

from dataclasses import asdict

import click

from qarena.cli.options import print_json, run_options

_COLOURS = {"ok": "green", "warning": "yellow", "problem": "red"}


@click.command()
@click.option("--ray", metavar="ADDRESS", help="Check this cluster and each of its nodes, not a private Ray.")
@run_options
def doctor(ray: str | None, redis: str | None, runs: str | None, as_json: bool) -> None:
    """Check Ray, Redis, versions, memory and disk, and say what to mend.

    Exits with 1 if it finds a problem that would stop a run. Warnings do not count.
    """
    from qarena.cluster.doctor import diagnose

    findings = []
    for finding in diagnose(ray, redis, runs):
        findings.append(finding)
        if not as_json:
            verdict = click.style(f"{finding.verdict:7}", fg=_COLOURS[finding.verdict])
            click.echo(f"{verdict}  {finding.subject:16}  {finding.message}")
    healthy = all(finding.verdict != "problem" for finding in findings)
    if as_json:
        print_json({"healthy": healthy, "findings": [asdict(finding) for finding in findings]})
    click.get_current_context().exit(0 if healthy else 1)
