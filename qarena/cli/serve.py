"""`qarena serve` and `report`: runs in a browser."""

import click

from qarena.cli.options import json_option, print_result, run_options, runs_option


@click.command()
@click.option("--host", default="127.0.0.1", metavar="H", help="Default: 127.0.0.1. Any but loopback needs a token.")
@click.option(
    "--port", type=click.IntRange(0, 65535), default=8000, metavar="P", help="Default: 8000. 0: any free one."
)
@click.option("--token", envvar="QARENA_TOKEN", metavar="TOKEN", help="What clients must present, or $QARENA_TOKEN.")
@run_options
def serve(host: str, port: int, token: str | None, redis: str | None, runs: str | None, as_json: bool) -> None:
    """Serve a dashboard and a query API for live and finished runs.

    Without a token it answers only you. With one, every client must present it.
    """
    from qarena.web.server import WebServer

    server = WebServer(host, port, token, runs, redis, contained=True)
    print_result(as_json, {"url": server.url}, f"Serving the runs in {server.folder} at {server.url} (Ctrl-C ends it)")
    server.run()


@click.command()
@click.argument("names", nargs=-1, required=True, metavar="RUN...")
@click.option("-o", "--output", metavar="FILE.html", required=True, help="The page to write.")
@runs_option
@json_option
def report(names: tuple[str, ...], output: str, runs: str | None, as_json: bool) -> None:
    """Compare runs, or the groups of a sweep, on one self-contained HTML page."""
    from qarena.web.report import write_report

    compared = write_report(names, output, runs)
    print_result(as_json, {"file": output, "runs": compared}, f"Wrote {output}: {', '.join(compared)}.")
