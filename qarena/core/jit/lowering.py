"""Turns a typed function into LLVM code without copying or counting what its caller holds.

Kernels pass tuples with dozens of arrays from function to function, and Numba counts a reference to each array at every
assignment. Counting is atomic, so it stalls loops and makes threads collide, and its code is slow to compile.
"""

import copy
from collections import defaultdict
from typing import Any

from numba.core import ir, types
from numba.core.lowering import Lower

from qarena.core.jit.references import SCALARS, TupleAddress, by_reference, leaves, member

_HOLD_NO_ARRAY = *SCALARS, types.Omitted, types.Record
_Path = tuple[int, ...]
"""The number of an argument, and the indices that lead from it to a member."""


class BorrowingLower(Lower):
    """A variable that only names an argument, or a member of one, needs no storage and no reference of its own.

    The caller keeps the argument alive, and a tuple cannot change, so each use reads the member from the argument.
    """

    def init(self) -> None:
        super().init()
        assigned = defaultdict(list)
        for block in self.blocks.values():
            for assignment in block.find_insts(ir.Assign):
                assigned[assignment.target.name].append(assignment.value)
        values = {name: some[0] for name, some in assigned.items() if len(some) == 1 and not self.generator_info}
        self._paths: dict[str, _Path] = {}
        while found := {name: path for name, value in values.items() if (path := self._path(name, value))}:
            self._paths |= found
            values = {name: value for name, value in values.items() if name not in found}
        given = [leaf for kind in self.fndesc.argtypes for leaf in leaves(kind) if not isinstance(leaf, types.Array)]
        self._keeps_no_array = all(isinstance(leaf, _HOLD_NO_ARRAY) for leaf in given + leaves(self.fndesc.restype))
        """Then no view of an argument outlives the call, so views need no counting either."""

    def _path(self, name: str, value: Any) -> _Path | None:
        kind = _held(self.typeof(name))
        if isinstance(value, ir.Arg):
            return (value.index,) if kind == self.typeof(f"arg.{value.name}") else None
        if isinstance(value, ir.Var):
            return self._paths.get(value.name) if kind == _held(self.typeof(value.name)) else None
        if getattr(value, "op", None) not in ("getattr", "static_getitem", "exhaust_iter"):
            return None
        owner, path = self.typeof(value.value.name), self._paths.get(value.value.name)
        if path is None or not isinstance(owner, types.BaseTuple):
            return None
        if value.op == "exhaust_iter" or isinstance(self.typeof(name), types.BoundFunction):
            return path if kind == owner else None
        places = {field: at for at, field in enumerate(getattr(owner, "fields", ()))}
        index: Any = places.get(value.attr) if value.op == "getattr" else value.index
        return (*path, index) if index in range(len(owner)) and kind == owner[index] else None

    def lower_inst(self, inst: Any) -> None:
        name = inst.target.name if isinstance(inst, ir.Assign) else inst.value if isinstance(inst, ir.Del) else None
        if name not in self._paths:
            self._copying = isinstance(inst, ir.Assign) and getattr(inst.value, "op", None) != "call"
            super().lower_inst(inst)

    def loadvar(self, name: str) -> Any:
        if name not in self._paths:
            return super().loadvar(name)
        path, kind = self._paths[name], _held(self.typeof(name))
        value = member(self.builder, self.fnargs[path[0]], path[1:])
        if self._keeps_no_array and (self._copying or not by_reference(kind)):
            return self._uncounted(kind, value)
        return value

    def _uncounted(self, kind: Any, value: Any) -> Any:
        if isinstance(kind, types.Array):
            return self.builder.insert_value(value, value.type.elements[0](None), 0)  # That member holds the count.
        if not any(isinstance(leaf, types.Array) for leaf in leaves(kind)):
            return value
        members = [self._uncounted(inner, member(self.builder, value, (at,))) for at, inner in enumerate(kind)]
        return self.context.make_tuple(self.builder, kind, members)

    def setup_function(self, fndesc: Any) -> None:
        """Tells LLVM that a tuple's members may be read at any time, and so need not be read again in a loop."""
        super().setup_function(fndesc)
        if fndesc.inline:  # Such promises would be copied onto each of its instructions wherever it is inlined.
            for argument in self.function.args:
                argument.attributes.discard("noalias")
            return
        packer, arguments = self.context.get_arg_packer(fndesc.argtypes), self.call_conv.get_arguments(self.function)
        for kind, argument in zip(fndesc.argtypes, packer._unflattener.unflatten(arguments), strict=True):
            if by_reference(kind):
                argument.attributes.update(("noalias", "readonly", "captures(none)"))
                argument.attributes.align = 8
                argument.attributes.dereferenceable = self.context.get_abi_sizeof(argument.type.pointee)

    def emit_environment_object(self) -> None:
        """The few functions that use theirs declare it then."""

    def create_cpython_wrapper(self, release_gil: bool = False) -> None:
        seen = copy.copy(self.fndesc)
        seen.argtypes = tuple(TupleAddress(kind) if by_reference(kind) else kind for kind in seen.argtypes)
        self.context.create_cpython_wrapper(self.library, seen, self.env, self.call_helper, release_gil)


def _held(kind: Any) -> Any:
    """A bound method is stored as the value that it is bound to."""
    return kind.this if isinstance(kind, types.BoundFunction) else kind
