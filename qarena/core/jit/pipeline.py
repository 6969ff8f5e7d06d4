"""Numba's compiler, with the lowering of `lowering.py` and the linking of `linking.py`."""

import inspect
from collections.abc import Callable
from functools import cache
from typing import Any, ClassVar

from numba.core import types
from numba.core.compiler import Compiler, DefaultPassBuilder
from numba.core.compiler_machinery import register_pass
from numba.core.dispatcher import _FunctionCompiler
from numba.core.errors import TypingError
from numba.core.imputils import user_function
from numba.core.registry import cpu_target
from numba.core.targetconfig import ConfigStack
from numba.core.typed_passes import BaseNativeLowering, NativeLowering
from numba.core.typing.templates import AbstractTemplate, infer_global

from qarena.core import activity
from qarena.core.jit.linking import Fragment, KernelLibrary, UserMethod
from qarena.core.jit.lowering import BorrowingLower
from qarena.core.jit.objects import ObjectType
from qarena.core.jit.references import is_ours, leaves

# Nothing calls these functions from C, and the wrapper for that takes a sixth of the time to compile.
OPTIONS = {"nopython": True, "error_model": "numpy", "no_cfunc_wrapper": True}


@register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(BaseNativeLowering):
    _name, lowering_class = "borrowing_lowering", BorrowingLower


class _RememberingContext:
    """Type inference asks for the type of each operation again and again, and each answer tries dozens of templates."""

    _signatures: ClassVar[dict[Any, Any]] = {}

    def __init__(self, context: Any, counts_references: bool) -> None:
        self._context, self._counts_references = context, counts_references

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)

    def resolve_function_type(self, function: Any, args: Any, keywords: Any) -> Any:
        if keywords or isinstance(function, types.Dispatcher):
            return self._context.resolve_function_type(function, args, keywords)
        if self._signatures.get(key := (self._counts_references, function, *args)) is None:
            self._signatures[key] = self._context.resolve_function_type(function, args, keywords)
        return self._signatures[key]


class KernelCompiler(Compiler):
    library_type: type = KernelLibrary

    def define_pipelines(self) -> list[Any]:
        state = self.state
        state.library = self.library_type(state.targetctx.codegen(), state.func_id.func_qualname)
        state.library.enable_object_caching()
        # A kernel that is given a Python object keeps the GIL, since taking it back for each call would starve the
        # kernel. Other threads still get their turns during those calls.
        if any(isinstance(leaf, ObjectType) for kind in state.args for leaf in leaves(kind)):
            state.flags.release_gil = False
        state.typingctx = _RememberingContext(state.typingctx, state.flags.nrt)
        pipeline = DefaultPassBuilder.define_nopython_pipeline(state)
        pipeline.passes = [(_Lowering if one is NativeLowering else one, text) for one, text in pipeline.passes]
        pipeline.finalize()
        return [pipeline]


class _FragmentCompiler(KernelCompiler):
    library_type = Fragment

    def define_pipelines(self) -> list[Any]:
        self.state.flags.no_compile = True
        return super().define_pipelines()


def register_fragment(
    function: Callable[..., Any], body_for: Callable[..., Any], widens: bool = False, **options: bool
) -> None:
    """Lets kernels call `function`. What they run is `body_for` the arguments' types, compiled once for those types."""
    compiled: dict[Any, Any] = {}

    class Call(AbstractTemplate):
        key, metadata = function, {"target": "generic"}
        _overload_func, _jit_options = staticmethod(body_for), (widens, options)  # The fingerprint reads these.

        def generic(self, args: Any, keywords: Any) -> Any:
            counts = options.get("_nrt", getattr(ConfigStack.top_or_none(), "nrt", True))
            given = [types.int64 if widens and isinstance(kind, types.Integer) else kind for kind in args]
            parameters, kinds = _fold(function, given, keywords)
            if (kinds, counts) not in compiled:
                compiled[kinds, counts] = None
                try:
                    compiled[kinds, counts] = _compile(body_for(*kinds), kinds, options | {"_nrt": counts})
                    compiled[kinds, counts].library.method = _as_method(function, compiled[kinds, counts], counts)
                except TypingError as error:
                    compiled[kinds, counts] = error
                finally:
                    if compiled[kinds, counts] is None:
                        del compiled[kinds, counts]
            self._result = compiled[kinds, counts] or TypingError(f"{function.__name__} calls itself: write a loop")
            if isinstance(self._result, TypingError):
                raise self._result
            return self._result.signature.replace(pysig=parameters)

        def get_impl_key(self, signature: Any) -> Any:
            return self._result.library

    infer_global(function, types.Function(Call))


def _as_method(function: Callable[..., Any], result: Any, counts: bool) -> UserMethod | None:
    kinds = result.signature.args
    if not (kinds and isinstance(kinds[0], types.BaseNamedTuple)) or is_ours(kinds[0].instance_class):
        return None
    names = tuple(name for name, member in inspect.getmembers(kinds[0].instance_class) if member is function)
    symbol = result.fndesc.llvm_func_name
    return UserMethod(names, (result.signature.return_type, *kinds), counts, symbol) if names else None


def _fold(function: Callable[..., Any], kinds: list[Any], keywords: dict[str, Any]) -> tuple[Any, tuple[Any, ...]]:
    """The function's parameters, and a type for each of them."""
    folder = _folder(function)
    try:
        folder.pysig.bind(*kinds, **keywords)
    except TypeError as error:
        raise TypingError(str(error)) from None
    return folder.fold_argument_types(kinds, keywords)


@cache
def _folder(function: Callable[..., Any]) -> Any:
    return _FunctionCompiler(function, cpu_target, {}, {}, _FragmentCompiler)


def _compile(body: Callable[..., Any], kinds: tuple[Any, ...], options: dict[str, bool]) -> Any:
    context, all_options = cpu_target.target_context, OPTIONS | options | {"no_cpython_wrapper": True}
    result = _FunctionCompiler(body, cpu_target, all_options, {}, _FragmentCompiler).compile(kinds, None)
    result.library.finalize()
    activity.note_one("functions")
    context._defns[result.library].append(user_function(result.fndesc, [result.library]), kinds)
    # A function that prints finds its constants through a variable, which must exist before a kernel links it in.
    name = context.get_env_name(result.fndesc)
    if any(variable.name == name for variable in result.library._final_module.global_variables):
        holder = context.codegen().create_library(name)
        context.declare_env_global(module := holder.create_ir_module(name), name)
        holder.add_ir_module(module)
        holder.finalize()
        context.codegen().set_env(name, result.environment)
    return result
