"""Puts pydantic's complaints into the words of qarena's messages."""

import reprlib
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from pydantic import TypeAdapter, ValidationError

from qarena.core.errors import InputError


class _HasErrors(Protocol):
    """Pydantic's error, or FastAPI's."""

    def errors(self) -> Sequence[Mapping[str, Any]]: ...


class Fault(NamedTuple):
    """As text it reads like `depth = 'deep': it should be a valid integer`."""

    field: str
    """Such as `rewards.win`. It is empty if the fault is in the whole."""
    value: Any
    reason: str

    def __str__(self) -> str:
        value = "" if self.value is None else f" = {reprlib.repr(self.value)}"
        return f"{self.field}{value}: {self.reason}" if self.field else self.reason


def first_fault(error: _HasErrors) -> Fault:
    fault = error.errors()[0]
    field = ".".join(part for part in fault["loc"] if isinstance(part, str))
    if fault["type"] == "missing":
        return Fault(field, None, "it is missing")
    reason = fault["msg"].replace("Input should", "it should")
    own = fault.get("ctx", {}).get("error") if fault["type"] == "value_error" else None
    return Fault(field, fault["input"], str(own or reason[:1].lower() + reason[1:]))


def converted(kind: Any, value: Any, field: str) -> Any:
    """`value`, which may be text, as a `kind`. If it is none, the `InputError` names the `field`."""
    try:
        return TypeAdapter(kind).validate_python(value)
    except ValidationError as error:
        raise InputError(str(first_fault(error)._replace(field=field))) from None
