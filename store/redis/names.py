"""The names of a run's keys. Users' names are percent-encoded, so none can pose as a pattern, a tag or another run."""

from urllib.parse import quote

LAYOUT = 2
"""This is the version of everything that is kept in Redis."""


def escape(name: str) -> str:
    return quote(name, safe="")


def run_key(run: str, part: str) -> str:
    return f"qarena:{{{escape(run)}/}}:{part}"


def table_key(run: str, task: str, part: str) -> str:
    """The braces are a hash tag: Redis Cluster keeps these keys on one node, where a script can use them together."""
    return f"qarena:{{{escape(run)}/{escape(task)}}}:{part}"


def segment_prefix(run: str, task: str) -> str:
    """Segments have no hash tag, so a cluster spreads them."""
    return f"qarena:{escape(run)}/{escape(task)}:"


def run_patterns(run: str) -> tuple[str, str]:
    return f"qarena:{{{escape(run)}/*", f"qarena:{escape(run)}/*"
