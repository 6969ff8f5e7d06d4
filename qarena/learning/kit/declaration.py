"""Reads an algorithm's class: its columns, memories, settings and methods. It makes the class that compiles."""

import ast
import inspect
import math
from collections import namedtuple
from collections.abc import Mapping
from functools import cache
from numbers import Real
from typing import Any, NoReturn

from pydantic import BaseModel, ConfigDict, PydanticUserError, create_model

from qarena.core.errors import InputError, unknown
from qarena.core.jit.decorators import compiled
from qarena.core.random import Random
from qarena.games.checker.user_tracebacks import pointing
from qarena.learning.kit.base import TabularAlgorithm
from qarena.learning.kit.columns import KINDS, KitColumn
from qarena.learning.kit.memory import Array, Size
from qarena.learning.kit.priority_queue import PriorityQueue
from qarena.learning.kit.recipe import DECLARED, MAX_COLUMNS, RECORD_FIELDS, DeclaredColumn, KitRecipe
from qarena.learning.kit.transitions import Model, ReplayBuffer

_SUPPLIED = ("epsilon", "learning_rate", "random", "visits")
"""The first fields of the compiled class."""
_SHARED_SETTINGS = KitRecipe.model_fields.keys() - {"algorithm", *DECLARED}
_TAKEN = {"learner", *_SUPPLIED, *RECORD_FIELDS, *KitRecipe.model_fields}
_MEMORIES = Array, ReplayBuffer, PriorityQueue, Model
_KIND_NAMES = {kind: name for name, kind in KINDS.items()}
_NO_SETTING = (
    "a setting is a bool, an int or a float with a default: put constants above the class, "
    "and keep what changes in an Array, a ReplayBuffer, a PriorityQueue or a Model"
)


class Declaration:
    """Make one with `declaration_of`."""

    def __init__(self, cls: type[TabularAlgorithm]) -> None:
        self.cls = cls
        self.columns: dict[str, KitColumn] = {}
        self.memories: dict[str, Array | ReplayBuffer | PriorityQueue | Model] = {}
        self.defaults: dict[str, Any] = {}
        """Its own defaults for the settings that all algorithms share."""
        methods: dict[str, Any] = {}
        settings: dict[str, Any] = {}
        annotations = self._annotations()
        members = {name: value for base in reversed(cls.__mro__) for name, value in vars(base).items()}
        for name, value in (dict.fromkeys(annotations, ...) | members).items():
            if name.startswith("__") or name == "plays_by" or (name in _SUPPLIED and value is ...):
                continue
            if inspect.isfunction(value):
                methods[name] = value
            elif name in _SHARED_SETTINGS and not isinstance(value, (KitColumn, *_MEMORIES)):
                self.defaults[name] = value
            elif name in _TAKEN or name.startswith("_"):
                self.refuse(name, f"qarena has a use for the name {name}: choose another")
            elif isinstance(value, KitColumn):
                self.columns[name] = self._checked_column(name, value)
            elif isinstance(value, _MEMORIES):
                self.memories[name] = value
            else:
                settings[name] = self._checked_setting(name, annotations.get(name, type(value)), value)
        if not 1 <= len(self.columns) <= MAX_COLUMNS:
            self.refuse(None, f"an algorithm needs 1 to {MAX_COLUMNS} columns: declare one like q = Blend()")
        if methods["update"] is TabularAlgorithm.update:
            self.refuse(None, "an algorithm needs the method update(self, step)")
        self.plays_by = self._plays_by()
        config = ConfigDict(allow_inf_nan=False, validate_default=True, protected_namespaces=())
        self.own_settings: type[BaseModel] = create_model(cls.__name__, __config__=config, **settings)
        self._compiled = self._compiled_class([*_SUPPLIED, *self.columns, *self.memories, *settings], methods)

    def recipe(self, settings: Mapping[str, Any]) -> KitRecipe:
        """Values may still be text."""
        own_names = self.own_settings.model_fields
        own = self.own_settings(**{name: value for name, value in settings.items() if name in own_names})
        shared = {name: value for name, value in {**self.defaults, **settings}.items() if name not in own_names}
        recipe = KitRecipe(**shared, **dict(own), columns=self.declared_columns(0.0), plays_by=self.plays_by)
        return recipe.model_copy(update={"columns": self.declared_columns(recipe.initial)})

    def setting_names(self) -> set[str]:
        return _SHARED_SETTINGS | self.own_settings.model_fields.keys()

    def declared_columns(self, initial: float) -> tuple[DeclaredColumn, ...]:
        def declared(name: str, column: KitColumn) -> DeclaredColumn:
            kind: Any = _KIND_NAMES[type(column)]
            default = 0.0 if kind == "sum" else initial
            return DeclaredColumn(name, kind, default if column.initial is None else float(column.initial))

        return tuple(declared(name, column) for name, column in self.columns.items())

    def new_memory(self, recipe: KitRecipe, actions: int, random: Random) -> dict[str, Any]:
        """One worker's memories by name, all empty."""
        settings, memory = self._own(recipe), {}

        def size_of(size: Size) -> int:
            number = settings.get(size) if isinstance(size, str) else size
            if type(number) is not int or number < 1:
                raise ValueError(f"a size is a whole number from 1 on, or the name of a setting that is: not {size!r}")
            return number

        for name, declared in self.memories.items():
            try:
                memory[name] = declared.allocated(size_of, actions, random)
            except ValueError as error:
                self.refuse(name, str(error))
            except (MemoryError, OSError, OverflowError):
                self.refuse(name, f"{name} does not fit into this machine's memory: give it a smaller size")
        return memory

    def instance(self, recipe: KitRecipe, members: Mapping[str, Any], random: Random) -> Any:
        """What the methods get as `self`. `members` has the columns, bound to a table, and the memories."""
        return self._compiled(recipe.epsilon, recipe.learning_rate, random, **members, **self._own(recipe))

    def refuse(self, member: str | None, reason: str) -> NoReturn:
        """Points at the line that declares `member`, or else at the class."""
        owner = next((base for base in self.cls.__mro__[:-2] if member in _names_in(base)), self.cls)
        file = inspect.getsourcefile(owner) or ""
        raise InputError(pointing(reason, file, _line_of(owner, member))) from None

    def _own(self, recipe: KitRecipe) -> dict[str, Any]:
        """A setting that is newer than the recipe has its default."""
        return dict(self.own_settings(**(recipe.model_extra or {})))

    def _annotations(self) -> dict[str, Any]:
        bases = reversed(self.cls.__mro__)
        return {name: kind for base in bases for name, kind in inspect.get_annotations(base, eval_str=True).items()}

    def _checked_column(self, name: str, column: KitColumn) -> KitColumn:
        finite = column.initial is None or (isinstance(column.initial, Real) and math.isfinite(column.initial))
        if type(column) not in _KIND_NAMES or column.storage is not None or not finite:
            self.refuse(name, "a column is a Blend, Mean, Sum, Min or Max, and takes at most a finite initial value")
        return column

    def _checked_setting(self, name: str, annotation: Any, default: Any) -> tuple[Any, Any]:
        kind = annotation if default is ... else default
        if isinstance(kind, type) and kind in (*KINDS.values(), *_MEMORIES):
            self.refuse(name, f"make it with brackets, like {name} = {kind.__name__}()")
        try:
            field = create_model(name, setting=(annotation, default)).model_fields["setting"]
        except PydanticUserError:
            field = None
        if field is None or field.annotation not in (bool, int, float) or field.is_required():
            self.refuse(name, _NO_SETTING)
        return annotation, default

    def _plays_by(self) -> tuple[str, ...]:
        named = self.cls.plays_by
        names = tuple(named if isinstance(named, tuple | list) else [named]) or (next(iter(self.columns)),)
        for name in names:
            if not isinstance(name, str):
                self.refuse("plays_by", 'plays_by takes the names of columns, like plays_by = "q"')
            if name not in self.columns:
                self.refuse("plays_by", str(unknown("column", name, self.columns)))
        return names

    def _compiled_class(self, fields: list[str], methods: Mapping[str, Any]) -> type:
        """The kernel cache stores a class by the name that imports it, so it becomes an attribute of the algorithm."""
        name = f"{self.cls.__qualname__}.__compiled__"
        members = {**methods, "__slots__": (), "__module__": self.cls.__module__, "__qualname__": name}
        made = type(self.cls.__name__, (namedtuple("Fields", fields),), members)
        self.cls.__compiled__ = made  # type: ignore[attr-defined]
        return compiled(made)


@cache
def declaration_of(cls: type[TabularAlgorithm]) -> Declaration:
    return Declaration(cls)


def _names_in(cls: type) -> set[str]:
    return {*vars(cls), *inspect.get_annotations(cls)}


def _line_of(cls: type, member: str | None) -> int | None:
    try:
        lines, start = inspect.getsourcelines(cls)
        body = ast.parse("".join(lines)).body[0].body  # type: ignore[attr-defined]
    except (OSError, SyntaxError):
        return None
    for node in body:
        targets = getattr(node, "targets", None) or [getattr(node, "target", None)]
        if member and member in (getattr(node, "name", None), *(getattr(target, "id", None) for target in targets)):
            return start + node.lineno - 1
    return start
