"""SIMD vectors of uint8 or int16, of any multiple of 64 lanes, for Numba kernels. They have `+`, `-` and `>>`.

A kernel learns their length from the type of a tuple that `length_for` makes, so it is compiled once for each length.
A plain integer stands for a vector of copies of itself. Arrays are indexed flat, and no index is checked.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

STEP = 64  # lanes
Vector: TypeAlias = Any
Length: TypeAlias = tuple[int, ...]

_intrinsic: Any = numba.extending.intrinsic  # its stubs would have callers pass the typing context
_INDEX, _LONG = ir.IntType(32), ir.IntType(64)


def length_for(lanes: int) -> Length:
    """The shortest that has so many lanes. It has `STEP` of them for each of its items."""
    return (0,) * -(-lanes // STEP)


class _VectorType(types.Type):
    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(f"Vector({dtype}, {lanes})")

    @property
    def in_llvm(self) -> Any:
        return ir.VectorType(ir.IntType(self.dtype.bitwidth), self.lanes)


@register_model(_VectorType)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _VectorType) -> None:
        super().__init__(manager, kind, kind.in_llvm)


def _widest(*kinds: Any) -> Any:
    vectors = [kind for kind in kinds if isinstance(kind, _VectorType)]
    return max(vectors, key=lambda kind: kind.dtype.bitwidth, default=None)


def _shuffle(builder: Any, first: Any, second: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(_INDEX, len(order))(order))


def _convert(context: Any, builder: Any, value: Any, kind: Any, wanted: _VectorType) -> Any:
    if isinstance(kind, _VectorType):
        return builder.zext(value, wanted.in_llvm)
    single = context.cast(builder, value, kind, wanted.dtype)
    first = builder.insert_element(wanted.in_llvm(ir.Undefined), single, _INDEX(0))
    return _shuffle(builder, first, first, [0] * wanted.lanes)


def _call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    """Call one of LLVM's own functions."""
    kind, vector = ir.FunctionType(result, [value.type for value in values]), values[0].type
    name = f"llvm.{name}.v{vector.count}{vector.element}"
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)


def _on_vectors(emit: Callable[..., Any]) -> Callable[..., Any]:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        given = zip(values, signature.args, strict=True)
        return emit(builder, *(_convert(context, builder, *one, _widest(*signature.args)) for one in given))

    return lower


def _binary(emit: Callable[..., Any], result: Any = None) -> Any:
    return _intrinsic(lambda typing, a, b: ((result or _widest(a, b))(a, b), _on_vectors(emit)))


def _elementwise(name: str) -> Any:
    return _binary(lambda builder, a, b: _call(builder, name, a.type, a, b))


for _operation, _instruction in ((operator.add, "add"), (operator.sub, "sub"), (operator.rshift, "lshr")):
    type_callable(_operation)(lambda context: lambda a, b: _widest(a, b))
    for _pair in ((_VectorType, _VectorType), (_VectorType, types.Integer), (types.Integer, _VectorType)):
        lower_builtin(_operation, *_pair)(_on_vectors(getattr(ir.IRBuilder, _instruction)))


def _least(builder: Any, a: Any) -> Any:
    return builder.zext(_call(builder, "vector.reduce.umin", a.type.element, a), _LONG)


def _bits_up_to(builder: Any, a: Any, b: Any) -> Any:
    return builder.bitcast(builder.icmp_unsigned("<=", a, b), ir.IntType(a.type.count))


def _count_up_to(builder: Any, a: Any, b: Any) -> Any:
    return builder.trunc(builder.ctpop(_bits_up_to(builder, a, b)), _LONG)


def _last_up_to(builder: Any, a: Any, b: Any) -> Any:
    after = builder.ctlz(_bits_up_to(builder, a, b), ir.IntType(1)(0))
    return builder.sub(_LONG(a.type.count - 1), builder.trunc(after, _LONG))


# These take no negative lanes.
minimum, maximum = _elementwise("umin"), _elementwise("umax")
#: By how much each lane of `a` is over that of `b`, or 0.
excess = _elementwise("usub.sat")
#: The least lane, as a plain integer.
least = _intrinsic(lambda typing, a: (types.int64(a), _on_vectors(_least)))
#: Of the lanes of `a` that are at most `b`: how many there are, and the last.
count_up_to, last_up_to = _binary(_count_up_to, types.int64), _binary(_last_up_to, types.int64)
#: Each lane's lower neighbour, and its higher one. The lane at the end that has none gets the number `b`.
lower_neighbours = _binary(lambda builder, a, b: _shuffle(builder, a, b, [a.type.count, *range(a.type.count - 1)]))
higher_neighbours = _binary(lambda builder, a, b: _shuffle(builder, a, b, [*range(1, a.type.count + 1)]))


def _address(context: Any, builder: Any, signature: Any, values: Any, kind: _VectorType) -> Any:
    first = builder.gep(context.make_array(signature.args[0])(context, builder, values[0]).data, [values[1]])
    return builder.bitcast(first, kind.in_llvm.as_pointer())


@_intrinsic
def load(typing: Any, array: Any, index: Any, length: Any) -> Any:
    kind = _VectorType(array.dtype, STEP * len(length))

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values, kind), align=1)

    return kind(array, types.int64, length), emit


@_intrinsic
def store(typing: Any, array: Any, index: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, signature, values, vector), align=1)

    return (types.none(array, types.int64, vector), emit) if array.dtype == vector.dtype else None
