"""Lets an edit of a user's class compile only that class's methods.

A kernel's outline is its LLVM code before it is optimised, with those methods left out. After an edit they are compiled
for the same arguments. If they still return the same types, they are linked into the outline, and all is optimised
as it would have been. That spares typing and lowering the rest, though not LLVM's work.
"""

from typing import Any, NamedTuple

import llvmlite.binding as llvm
from numba.core import types
from numba.core.compiler import Flags, compile_result
from numba.core.targetconfig import ConfigStack

from qarena.core.jit.linking import Fragment, KernelLibrary, UserMethod
from qarena.core.jit.references import user_classes


class Outline(NamedTuple):
    bitcode: bytes
    methods: list[UserMethod]
    environments: list[Any]
    fields: dict[str, Any]
    """Those of Numba's result that an edit leaves as they are."""


def outline_of(result: Any) -> Outline | None:
    """None if the kernel returns an instance of a user's class, since its code then names the class's module."""
    library = result.library
    if library.outline is None or user_classes(result.signature.return_type):
        return None
    fields = {name: getattr(result, name) for name in ("fndesc", "environment", "signature", "reload_init")}
    result.fndesc.typemap = result.fndesc.calltypes = None  # Numba does not store these either.
    return Outline(library.outline, library.methods, result._find_referenced_environments(), fields)


def fill_outline(outline: Outline, context: Any) -> Any:
    """The compiled kernel, or None if the edited methods do not fit."""
    module, fndesc = llvm.parse_bitcode(outline.bitcode), outline.fields["fndesc"]
    library = KernelLibrary(context.codegen(), fndesc.qualname)
    declarations = {function.name: function for function in module.functions}
    variables = {variable.name for variable in module.global_variables}
    for old in outline.methods:
        fragment = _compile_again(old, context.typing_context)
        if not (new := fragment.method) or new.kinds != old.kinds or not {*old.names} <= {*new.names}:
            return None
        if declaration := declarations.get(old.symbol):  # A call that can never be reached has left none.
            declaration.name = new.symbol
            if declaration.name != new.symbol:  # The name is taken, since two methods have become one.
                return None
            library.add_linking_library(fragment)
    library._final_module = module
    library.enable_object_caching()
    library.finalize()
    for environment in outline.environments:
        if environment.env_name in variables:
            context.codegen().set_env(environment.env_name, environment)
    return compile_result(
        typing_context=context.typing_context,
        target_context=context,
        library=library,
        entry_point=context.get_executable(library, fndesc, outline.fields["environment"]),
        objectmode=False,
        lifted=(),
        **outline.fields,
    )


def _compile_again(method: UserMethod, typing: Any) -> Fragment:
    flags, (_, receiver, *others) = Flags(), method.kinds
    flags.nrt, given = method.counts_references, [kind for kind in others if not isinstance(kind, types.Omitted)]
    function = typing.resolve_value_type(getattr(receiver.instance_class, method.names[0]))
    with ConfigStack().enter(flags):
        return function.get_impl_key(function.get_call_type(typing, (receiver, *given), {}))
