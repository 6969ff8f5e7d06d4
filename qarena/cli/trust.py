"""`qarena trust`."""

import re
from pathlib import Path

import click

from qarena.cli.options import json_option, print_result
from qarena.core.errors import InputError


@click.command()
@click.argument("code", nargs=-1, required=True, metavar="FILE.py|MODULE...")
@json_option
def trust(code: tuple[str, ...], as_json: bool) -> None:
    """Let stored runs run the games, algorithms and players in these files or modules.

    Whatever you have named in another command is trusted already.
    """
    from qarena.games.trust import code_of
    from qarena.games.user_code import resolve_code

    places = [one if one.endswith(".py") else code_of(one) or one for one in code]
    for place in places:
        if not (Path(place).is_file() if place.endswith(".py") else re.fullmatch(r"\w+(\.\w+)*", place)):
            raise InputError(f"{place!r} is neither a Python file nor the name of a module")
    trusted = list(map(resolve_code, places))
    print_result(as_json, {"trusted": trusted}, f"Stored runs may now run {', '.join(trusted)}.")
