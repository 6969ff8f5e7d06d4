"""`@helper`: a part of a large kernel, made cheap to compile.

Numba optimises and emits each function with a copy of everything that it calls, and again for each width of integer
and each set of options that a caller has. A helper is compiled once, counts no references, and stays LLVM code until
a kernel links it in. So it can neither make nor return an array. Called from Python it is an ordinary function.
"""

from collections.abc import Callable
from typing import Any, TypeVar

from llvmlite import ir
from numba.core import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.registry import CPUDispatcher
from numba.core.typing.templates import infer_global

F = TypeVar("F", bound=Callable[..., Any])

_OPTIONS = {"nopython": True, "error_model": "numpy", "_nrt": False, "forceinline": False}
_NO_WRAPPERS = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
_dispatchers: list[CPUDispatcher] = []
"""This keeps the dispatchers alive, because Numba holds only weak references to them."""


def helper(function: F) -> F:
    dispatcher = _Dispatcher(function, targetoptions=_OPTIONS | _NO_WRAPPERS, pipeline_class=_HelperCompiler)
    infer_global(function, types.Dispatcher(dispatcher))
    _dispatchers.append(dispatcher)
    return function


class _Dispatcher(CPUDispatcher):
    def get_call_template(self, arguments: Any, keywords: Any) -> Any:
        widened = (types.int64 if isinstance(kind, types.Integer) else types.unliteral(kind) for kind in arguments)
        return super().get_call_template(tuple(widened), keywords)


class _LinkOnlyLibrary(JITCodeLibrary):
    def _finalize_final_module(self) -> None:
        # Numba goes on to store a pointer to the function's environment, so that variable alone must really exist.
        stub = self._codegen._create_empty_module(self.name)
        for variable in self._final_module.global_variables:
            if variable.name.startswith("_ZN08NumbaEnv"):
                pointer = ir.GlobalVariable(stub, ir.PointerType(ir.IntType(8)), variable.name)
                pointer.linkage, pointer.initializer = "common", pointer.value_type(None)
        self._stub = JITCodeLibrary(self._codegen, self.name)
        self._stub.add_ir_module(stub)
        self._stub._finalize_final_module()
        self._finalized = True


class _UnoptimisedLibrary(_LinkOnlyLibrary):
    def _optimize_final_module(self) -> None:
        pass


class LinkOnlyCompiler(Compiler):
    """Makes no machine code, for a function that is called only from the copy that each kernel links in."""

    library_type = _LinkOnlyLibrary

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.state.library = self.library_type(self.state.targetctx.codegen(), "linked")


class _HelperCompiler(LinkOnlyCompiler):
    library_type = _UnoptimisedLibrary
