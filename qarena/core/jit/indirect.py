"""Calls a kernel through its address.

Numba compiles each caller with a copy of everything that it calls. A large kernel that is called from deep inside many
others is therefore compiled many times over, unless they know only its address.
"""

from typing import Any

import numba
from numba.core import types
from numba.extending import intrinsic


def address_of(kernel: Any, *arguments: Any) -> int:
    """Compiles or loads a kernel that returns an integer, for arguments like these. The address is this process's."""
    signature = tuple(map(numba.typeof, arguments))
    kernel.compile(signature)
    compiled = kernel.overloads[signature]
    if compiled.signature.return_type != types.int64:
        raise TypeError(f"{kernel.__name__} returns {compiled.signature.return_type}, and not an integer")
    return compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name)


@intrinsic
def call_at(typing: Any, address: Any, arguments: Any) -> Any:
    """The tuple of `arguments` must have just the types that `address_of` was given. Nothing checks that."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        convention, kinds = context.call_conv, tuple(arguments)
        function = builder.inttoptr(args[0], convention.get_function_type(types.int64, kinds).as_pointer())
        values = [builder.extract_value(args[1], at) for at in range(len(kinds))]
        status, result = convention.call_function(builder, function, types.int64, kinds, values)
        with builder.if_then(status.is_error, likely=False):
            convention.return_status_propagate(builder, status)
        return result

    return types.int64(address, arguments), emit
