"""Optimises a kernel once, with all that it calls.

Numba optimises and emits each function with a copy of everything that the function calls, so code that lies five calls
deep is optimised six times. Here a function that only kernels call stays a `Fragment` of LLVM code.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

import llvmlite.binding as llvm
from numba.core.codegen import JITCodeLibrary


class UserMethod(NamedTuple):
    """A method of a user's class, as it was compiled for one kind of call."""

    names: tuple[str, ...]
    kinds: tuple[Any, ...]
    """The types of its result and its arguments."""
    counts_references: bool
    symbol: str


class _Library(JITCodeLibrary):
    def add_linking_library(self, library: Any) -> None:
        self._linking_libraries.append(library)

    def _optimize_functions(self, module: Any) -> None:
        """Only turns variables into registers, so that there is less to copy wherever the function is inlined."""
        module.data_layout, passes = self._codegen._data_layout, llvm.create_new_module_pass_manager()
        passes.add_sroa_pass()
        passes.add_simplify_cfg_pass()
        passes.run(module, self._codegen._pass_builder())

    def _link(self, module: Any, callees: Iterable[Any]) -> None:
        for library in callees:
            self._reload_init.update(library._reload_init)
            code = library._final_module if isinstance(library, Fragment) else library._get_module_for_linking()
            module.link_in(code, preserve=True)


def _reached(libraries: list[Any], through_methods: bool = True) -> list[Any]:
    """These and all that they call. The linker leaves out a function that nothing calls yet, so callers come first."""
    listed: dict[Any, None] = {}

    def visit(library: Any) -> None:
        if library not in listed and isinstance(library, Fragment) and (through_methods or not library.method):
            for callee in library._linking_libraries:
                visit(callee)
        listed.setdefault(library)

    for library in libraries:
        visit(library)
    return list(reversed(listed))


class Fragment(_Library):
    _shared_module: Any
    method: UserMethod | None = None

    def finalize(self) -> None:
        for function in self._final_module.functions:
            if not function.is_declaration and function.linkage == llvm.Linkage.external:
                function.linkage = "linkonce_odr"
        self._finalized = True

    def _get_module_for_linking(self) -> Any:
        """For a caller that Numba compiles in its own way."""
        if self._shared_module is None:
            self._shared_module = self._final_module.clone()
            self._link(self._shared_module, _reached(self._linking_libraries))
        return self._shared_module


class KernelLibrary(_Library):
    outline: bytes | None = None
    """The code without the users' `methods` that it calls, if there are any."""
    methods: list[UserMethod]

    def finalize(self) -> None:
        callees = _reached(self._linking_libraries, through_methods=False)
        methods = {library: library.method for library in callees if isinstance(library, Fragment) and library.method}
        self._link(self._final_module, (library for library in callees if library not in methods))
        if methods:
            self._keep_callees_private()
            self.outline, self.methods = self._final_module.as_bitcode(), list(methods.values())
            self._link(self._final_module, _reached(list(methods)))
        self._linking_libraries.clear()
        super().finalize()

    def _keep_callees_private(self) -> None:
        for function in self._final_module.functions:
            if function.linkage == llvm.Linkage.linkonce_odr and not function.name.startswith("NRT_"):
                function.linkage = "internal"

    def _optimize_final_module(self) -> None:
        self._keep_callees_private()
        passes, builder = self._codegen._module_pass_manager()
        passes.run(self._final_module, builder)
