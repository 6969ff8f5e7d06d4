"""Says in plain words why a request's field was refused."""

from collections.abc import Mapping
from typing import Any

from qarena.games.notation import quoted

_WANTED = {
    "less_than_equal": "at most {le}",
    "less_than": "less than {lt}",
    "greater_than_equal": "at least {ge}",
    "int_parsing": "a whole number",
    "int_parsing_size": "a smaller number",
    "int_type": "a whole number",
    "float_parsing": "a number",
    "finite_number": "a finite number",
    "bool_parsing": "true or false",
    "string_type": "text",
    "list_type": "a list",
    "literal_error": "{expected}",
}


def plain_fault(fault: Mapping[str, Any]) -> str:
    """`fault` is one of Pydantic's errors."""
    kind, context = fault["type"], fault.get("ctx", {})
    name = ".".join(map(str, fault["loc"][1:] or fault["loc"]))
    if kind in _WANTED:
        given = fault["input"]
        return f"{name} must be {_WANTED[kind].format(**context)}, not {quoted(str(given))}"
    if kind == "json_invalid":
        return f"the body is not JSON: {context['error']}, at character {fault['loc'][-1]}"
    if kind == "too_long":
        return f"{name} may hold at most {context['max_length']}: send fewer"
    if kind == "value_error":
        return str(context["error"])
    known = {
        "missing": "is required",
        "extra_forbidden": "is not a field of this request",
        "string_pattern_mismatch": "cannot be read",
    }
    return f"{name} {known[kind]}" if kind in known else f"{name}: {fault['msg']}"
