"""Optimises a kernel once, with all that it calls.

Numba optimises and emits each function with a copy of everything that the function calls, so code that lies five calls
deep is optimised six times. Here a function that only kernels call stays a `Fragment` of LLVM code.
"""

from typing import Any

import llvmlite.binding as llvm
from numba.core.codegen import JITCodeLibrary


class _Library(JITCodeLibrary):
    def add_linking_library(self, library: Any) -> None:
        self._linking_libraries.append(library)

    def _optimize_functions(self, module: Any) -> None:
        """Only turns variables into registers, so that there is less to copy wherever the function is inlined."""
        module.data_layout, passes = self._codegen._data_layout, llvm.create_new_module_pass_manager()
        passes.add_sroa_pass()
        passes.add_simplify_cfg_pass()
        passes.run(module, self._codegen._pass_builder())

    def _link_callees(self, module: Any) -> None:
        # The linker leaves out a function that nothing calls yet, so callers come before what they call.
        for library in reversed(_callees_first(self, {})):
            self._reload_init.update(library._reload_init)
            code = library._final_module if isinstance(library, Fragment) else library._get_module_for_linking()
            module.link_in(code, preserve=True)


def _callees_first(caller: _Library, listed: dict[Any, None]) -> dict[Any, None]:
    for library in caller._linking_libraries:
        if library not in listed and isinstance(library, Fragment):
            _callees_first(library, listed)
        listed.setdefault(library)
    return listed


class Fragment(_Library):
    _shared_module: Any

    def finalize(self) -> None:
        for function in self._final_module.functions:
            if not function.is_declaration and function.linkage == llvm.Linkage.external:
                function.linkage = "linkonce_odr"
        self._finalized = True

    def _get_module_for_linking(self) -> Any:
        """For a caller that Numba compiles in its own way."""
        if self._shared_module is None:
            self._shared_module = self._final_module.clone()
            self._link_callees(self._shared_module)
        return self._shared_module


class KernelLibrary(_Library):
    def finalize(self) -> None:
        self._link_callees(self._final_module)
        self._linking_libraries.clear()
        super().finalize()

    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            if function.linkage == llvm.Linkage.linkonce_odr and not function.name.startswith("NRT_"):
                function.linkage = "internal"
        passes, builder = self._codegen._module_pass_manager()
        passes.run(self._final_module, builder)
