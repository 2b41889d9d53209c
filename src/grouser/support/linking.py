"""How a kernel calls another that is compiled already, and how threads share out work, without Python."""

from collections.abc import Callable
from typing import Any

import numba
from numba.extending import intrinsic

_intrinsic: Callable[[Any], Any] = intrinsic  # its functions are called without their first argument


def address_of(function: Any, *arguments: Any) -> int:
    """Of a kernel's machine code for arguments like these, which is compiled or loaded if need be."""
    types = tuple(map(numba.typeof, arguments))
    function.compile(types)
    compiled = function.overloads[types]
    assert compiled.signature.return_type == numba.none
    return int(compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name))


def entry_point(function: Any, *arguments: Any) -> Callable[..., Any]:
    """A kernel for Python to call without Numba's dispatch, with arguments of the very types of these."""
    compiled: Callable[..., Any] = function.compile(tuple(map(numba.typeof, arguments)))
    return compiled


@_intrinsic
def call_at(_: Any, address: Any, arguments: Any) -> Any:
    """In a kernel: call one that neither returns nor raises, with a tuple of the very types that `address_of` had.

    A plain call would compile the callee again, as a part of the caller.
    """
    types = tuple(map(numba.types.unliteral, arguments))

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        function = builder.inttoptr(values[0], context.call_conv.get_function_type(numba.none, types).as_pointer())
        given = [builder.extract_value(values[1], index) for index in range(len(types))]
        context.call_conv.call_function(builder, function, numba.none, types, given)

    return numba.none(address, arguments), generate


@_intrinsic
def load_as(_: Any, row: Any, kind: Any) -> Any:
    """In a kernel: `load_tuple`, given the Numba type of the tuple.

    A type is in the signature alone, so `call_at` passes None for it. The caller is then the same for every type.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data, layout = (
            context.make_array(row)(context, builder, values[0]).data,
            context.get_value_type(kind.instance_type),
        )
        return builder.load(builder.bitcast(data, layout.as_pointer()), align=8)

    return kind.instance_type(row, kind), generate


@_intrinsic
def take_number(_: Any, counter: Any) -> Any:
    """In a kernel: add 1 to the first int64 of an array and return what it was. No two threads get the same."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(counter)(context, builder, values[0]).data
        return builder.atomic_rmw("add", data, context.get_constant(numba.int64, 1), "seq_cst")

    return numba.int64(counter), generate
