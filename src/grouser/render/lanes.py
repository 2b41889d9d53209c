"""SIMD vectors of sixteen numbers, for Numba kernels.

`Lanes` holds 16 float32, int32 or bool values, and has NumPy's operators; a plain number stands for 16 copies of
itself. LLVM maps it onto whatever vector registers the machine has. So a shader is written once, as if for a single
pixel, and does not depend on a loop being vectorised. Arrays are indexed flat, and no index is checked.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

WIDTH = 16
Lanes: TypeAlias = Any
Lanes3: TypeAlias = tuple[Any, Any, Any]

intrinsic: Any = numba.extending.intrinsic  # its stubs would have callers pass the typing context
_INDEX = ir.IntType(32)


class LanesType(types.Type):
    def __init__(self, element: Any) -> None:
        self.element = element
        super().__init__(f"Lanes({element})")


_FLOATS, _INTS, _MASK = LanesType(types.float32), LanesType(types.int32), LanesType(types.boolean)
_VECTORS = {
    kind: ir.VectorType(element, WIDTH)
    for kind, element in ((_FLOATS, ir.FloatType()), (_INTS, _INDEX), (_MASK, ir.IntType(1)))
}


@register_model(LanesType)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: LanesType) -> None:
        super().__init__(manager, kind, _VECTORS[kind])


def _common(*kinds: Any) -> LanesType:
    """The common type of a mixture of lanes and scalars."""
    elements = [getattr(kind, "element", kind) for kind in kinds]
    if any(isinstance(element, types.Float) for element in elements):
        return _FLOATS
    return _INTS if any(isinstance(element, types.Integer) for element in elements) else _MASK


def _shuffle(builder: Any, first: Any, second: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(_INDEX, len(order)), order))


def _convert(context: Any, builder: Any, value: Any, kind: Any, wanted: LanesType) -> Any:
    if kind == wanted:
        return value
    if isinstance(kind, LanesType):
        return (builder.sitofp if wanted == _FLOATS else builder.fptosi)(value, _VECTORS[wanted])
    single = context.cast(builder, value, kind, wanted.element)
    first = builder.insert_element(_VECTORS[wanted](ir.Undefined), single, _INDEX(0))
    return _shuffle(builder, first, first, [0] * WIDTH)


def _define(operation: Any, emit: Callable[..., Any], compares: bool = False) -> None:
    """Give lanes a binary operator. `emit(builder, is_float, a, b)` writes its instruction."""

    def result(a: Any, b: Any) -> Any:
        if isinstance(a, LanesType) or isinstance(b, LanesType):
            return _MASK if compares else _common(a, b)
        return None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = _common(*signature.args)
        a, b = (_convert(context, builder, *given, kind) for given in zip(values, signature.args, strict=True))
        return emit(builder, kind == _FLOATS, a, b)

    type_callable(operation)(lambda context: result)
    for pair in ((LanesType, LanesType), (LanesType, types.Number), (types.Number, LanesType)):
        lower_builtin(operation, *pair)(lower)


def _arithmetic(for_floats: str, for_ints: str) -> Callable[..., Any]:
    def emit(builder: Any, is_float: bool, a: Any, b: Any) -> Any:
        return getattr(builder, for_floats)(a, b, flags=["contract"]) if is_float else getattr(builder, for_ints)(a, b)

    return emit


def _comparison(sign: str) -> Callable[..., Any]:
    return lambda builder, is_float, a, b: (builder.fcmp_ordered if is_float else builder.icmp_signed)(sign, a, b)


def _choice(sign: str) -> Callable[..., Any]:
    return lambda builder, is_float, a, b: builder.select(_comparison(sign)(builder, is_float, a, b), a, b)


def minimum(a: Lanes, b: Lanes) -> Lanes:
    """The smaller in each lane, and `b` where `a` is NaN."""
    return min(b, a)


def maximum(a: Lanes, b: Lanes) -> Lanes:
    """The larger in each lane, and `b` where `a` is NaN."""
    return max(b, a)


for _name, _instructions in {
    "add": ("fadd", "add"),
    "sub": ("fsub", "sub"),
    "mul": ("fmul", "mul"),
    "truediv": ("fdiv", "sdiv"),
    "and": ("", "and_"),
    "or": ("", "or_"),
    "xor": ("", "xor"),
    "lshift": ("", "shl"),
    "rshift": ("", "ashr"),
}.items():
    _define(getattr(operator, f"__{_name}__"), _arithmetic(*_instructions))
    _define(getattr(operator, f"__i{_name}__"), _arithmetic(*_instructions))
for _name, _sign in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "=="}.items():
    _define(getattr(operator, _name), _comparison(_sign), compares=True)
_define(minimum, _choice("<"))
_define(maximum, _choice(">"))


def _call(builder: Any, name: str, value: Any, result: Any = None) -> Any:
    """Call one of LLVM's own functions."""
    kind = ir.FunctionType(result or value.type, [value.type])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}"), [value])


def _elementwise(name: str) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _call(builder, f"{name}.v{WIDTH}f32", values[0])

    return intrinsic(lambda typing, a: (_FLOATS(_FLOATS), emit))


def _conversion(wanted: LanesType) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _convert(context, builder, values[0], signature.args[0], wanted)

    return intrinsic(lambda typing, a: (wanted(a), emit))


sqrt, floor, fabs = _elementwise("sqrt"), _elementwise("floor"), _elementwise("fabs")
#: Lanes of that type, from a number or from other lanes. `ints` rounds toward zero.
floats, ints = _conversion(_FLOATS), _conversion(_INTS)


@intrinsic
def ramp(typing: Any) -> Any:
    """0, 1, … 15"""
    return _INTS(), lambda *_: _VECTORS[_INTS](list(range(WIDTH)))


@intrinsic
def where(typing: Any, mask: Any, a: Any, b: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        options = (_convert(context, builder, values[i], signature.args[i], signature.return_type) for i in (1, 2))
        return builder.select(values[0], *options)

    return _common(a, b)(_MASK, a, b), emit


@intrinsic
def bits(typing: Any, mask: Any) -> Any:
    """A mask as a number whose bit i is lane i. So it is true if any lane is."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.zext(builder.bitcast(values[0], ir.IntType(WIDTH)), ir.IntType(64))

    return types.int64(_MASK), emit


@intrinsic
def reinterpret(typing: Any, a: Any) -> Any:
    """The bits of floats as ints, or of ints as floats."""
    other = _INTS if a == _FLOATS else _FLOATS
    return other(a), lambda context, builder, signature, values: builder.bitcast(values[0], _VECTORS[other])


@intrinsic
def interleave(typing: Any, a: Any, b: Any) -> Any:
    """a0, b0, a1, b1, … as two lanes."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        order = [lane + source for lane in range(WIDTH) for source in (0, WIDTH)]
        halves = [_shuffle(builder, values[0], values[1], half) for half in (order[:WIDTH], order[WIDTH:])]
        return context.make_tuple(builder, signature.return_type, halves)

    return types.UniTuple(a, 2)(a, a), emit


@intrinsic
def low_byte_repeated(typing: Any, a: Any) -> Any:
    """Each int's lowest byte, in all four of its bytes."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        every = builder.bitcast(values[0], ir.VectorType(ir.IntType(8), 4 * WIDTH))
        return builder.bitcast(_shuffle(builder, every, every, [i & -4 for i in range(4 * WIDTH)]), _VECTORS[_INTS])

    return _INTS(_INTS), emit


@intrinsic
def rough_rsqrt(typing: Any, a: Any) -> Any:
    """1 / √a to at least 11 bits, for which x86 has a quick instruction."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if "+avx" not in context.codegen().magic_tuple()[2].split(","):
            return builder.fdiv(_VECTORS[_FLOATS]([1.0] * WIDTH), _call(builder, f"sqrt.v{WIDTH}f32", values[0]))
        halves = (_shuffle(builder, values[0], values[0], list(range(start, start + 8))) for start in (0, 8))
        low, high = (_call(builder, "x86.avx.rsqrt.ps.256", half) for half in halves)
        return _shuffle(builder, low, high, list(range(WIDTH)))

    return _FLOATS(_FLOATS), emit


@intrinsic
def extremes(typing: Any, a: Any) -> Any:
    """The least and the greatest lane, as plain numbers. None may be negative."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        whole = builder.bitcast(values[0], _VECTORS[_INTS])  # such floats have the order of their bits
        ends = [_call(builder, f"vector.reduce.{end}.v{WIDTH}i32", whole, _INDEX) for end in ("smin", "smax")]
        return context.make_tuple(
            builder, signature.return_type, [builder.bitcast(end, ir.FloatType()) for end in ends]
        )

    return types.UniTuple(types.float32, 2)(_FLOATS), emit


@intrinsic
def scale_halves(typing: Any, a: Any, b: Any) -> Any:
    """Treats each int as two unsigned 16-bit fractions, and multiplies those of `a` by those of `b`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        narrow, wide = (ir.VectorType(ir.IntType(size), 2 * WIDTH) for size in (16, 32))
        product = builder.mul(*(builder.zext(builder.bitcast(value, narrow), wide) for value in values))
        return builder.bitcast(builder.trunc(builder.lshr(product, wide([16] * 2 * WIDTH)), narrow), _VECTORS[_INTS])

    return _INTS(_INTS, _INTS), emit


def _address(context: Any, builder: Any, kind: Any, array: Any, index: Any, count: int) -> Any:
    """A pointer to `count` elements of an array."""
    data = context.make_array(kind)(context, builder, array).data
    vector = ir.VectorType(context.get_data_type(kind.dtype), count)
    return builder.bitcast(builder.gep(data, [index]), vector.as_pointer())


@intrinsic
def load(typing: Any, array: Any, start: Any) -> Any:
    """Sixteen consecutive elements of a float32 or int32 array."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, values[0], values[1], WIDTH), align=4)

    return LanesType(array.dtype)(array, types.int64), emit


@intrinsic
def store(typing: Any, array: Any, start: Any, lanes: Any) -> Any:
    """Write sixteen consecutive elements. Ints may also go to an array of bytes."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        value = builder.trunc(values[2], ir.VectorType(ir.IntType(8), WIDTH)) if narrows else values[2]
        builder.store(value, _address(context, builder, array, values[0], values[1], WIDTH), align=1)

    narrows = array.dtype == types.uint8
    return types.void(array, types.int64, _INTS if narrows else LanesType(array.dtype)), emit


@intrinsic
def store_rgb(typing: Any, array: Any, start: Any, lanes: Any) -> Any:
    """Write the three low bytes of each int, as 48 consecutive bytes."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        every = builder.bitcast(values[2], ir.VectorType(ir.IntType(8), 4 * WIDTH))
        kept = _shuffle(builder, every, every, [byte for byte in range(4 * WIDTH) if byte % 4 < 3])
        builder.store(kept, _address(context, builder, array, values[0], values[1], 3 * WIDTH), align=1)

    return types.void(array, types.int64, _INTS), emit


def _fenced(builder: Any, lanes: Any) -> Any:
    fence = _call(builder, f"arithmetic.fence.v{WIDTH}f32", builder.bitcast(lanes, _VECTORS[_FLOATS]))
    return builder.bitcast(fence, lanes.type)


@intrinsic
def fenced(typing: Any, lanes: Any) -> Any:
    """An optimisation barrier: the same lanes, but LLVM cannot fuse their computation with their use.

    Round a `where`, it prevents a masked store and the joining of masks. Without AVX-512 both are slow.
    """
    return lanes(lanes), lambda context, builder, _, values: _fenced(builder, values[0])


def _through_memory(builder: Any, lanes: Any) -> list[Any]:
    """Each lane as an index. The empty assembly makes LLVM store and load them, which is faster than extracting."""
    slot = cgutils.alloca_once(builder, lanes.type)
    builder.store(lanes, slot)
    first = builder.bitcast(slot, _INDEX.as_pointer())
    builder.asm(ir.FunctionType(ir.VoidType(), [first.type]), "", "r", [first], side_effect=True)
    return _indices(builder, first)


def _indices(builder: Any, first: Any) -> list[Any]:
    return [builder.zext(builder.load(builder.gep(first, [_INDEX(lane)])), ir.IntType(64)) for lane in range(WIDTH)]


def _transposed(builder: Any, parts: list[Any]) -> list[Any]:
    """Transpose 16 vectors of 4 into 4 of 16. The fences stop LLVM from merging the shuffles into slower ones."""

    def paired(a: Any, b: Any, order: tuple[int, ...]) -> Any:
        return _fenced(builder, _shuffle(builder, a, b, [start + i for start in range(0, WIDTH, 4) for i in order]))

    rows = []
    for k in range(4):
        halves = (_shuffle(builder, parts[i], parts[i + 4], list(range(8))) for i in (k, k + 8))
        rows.append(_fenced(builder, _shuffle(builder, next(halves), next(halves), list(range(WIDTH)))))
    columns = []
    for i in (0, 2):
        upper, lower = (paired(rows[k], rows[k + 1], (i, WIDTH + i, i + 1, WIDTH + i + 1)) for k in (0, 2))
        columns += [paired(upper, lower, (j, j + 1, WIDTH + j, WIDTH + j + 1)) for j in (0, 2)]
    return columns


@intrinsic
def first_lane(typing: Any, mask_bits: Any) -> Any:
    """The index of the lowest set bit of what `bits` gives, which is the first lane that is true."""
    return types.int64(types.int64), lambda context, builder, _, values: builder.cttz(values[0], cgutils.true_bit)


@intrinsic
def lane_of(typing: Any, lanes: Any, index: Any) -> Any:
    """One lane, as a plain number."""
    return lanes.element(lanes, types.int64), lambda context, builder, _, values: builder.extract_element(*values)


@intrinsic
def element(typing: Any, array: Any, index: Any) -> Any:
    """One element, as a plain number."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(builder.gep(context.make_array(array)(context, builder, values[0]).data, [values[1]]))

    return array.dtype(array, types.int64), emit


@intrinsic
def load_neighbours(typing: Any, array: Any, starts: Any) -> Any:
    """For interpolating among samples at lanes 0, 5, 10 and 15: the sample before each lane, and the one after it.

    The four samples are the sum of two runs of four floats, which begin at the two `starts`.
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        places = cgutils.unpack_tuple(builder, values[1])
        four = builder.fadd(
            *(builder.load(_address(context, builder, array, values[0], at, 4), align=4) for at in places)
        )
        copies = _call(builder, "arithmetic.fence.v8f32", _shuffle(builder, four, four, [0, 1, 2, 3] * 2))
        orders = ([(lane & 4) + min(lane // 5, 2) + shift for lane in range(WIDTH)] for shift in (0, 1))
        return context.make_tuple(
            builder, signature.return_type, [_shuffle(builder, copies, copies, o) for o in orders]
        )

    return types.UniTuple(_FLOATS, 2)(array, types.UniTuple(types.int64, 2)), emit


@intrinsic
def fetch_two(typing: Any, array: Any, starts: Any) -> Any:
    """Gather two consecutive elements from each of sixteen indices, as two lanes. `starts` is lanes or an array."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if starts == _INTS:
            indices = _through_memory(builder, values[1])
        else:
            indices = _indices(builder, context.make_array(starts)(context, builder, values[1]).data)
        pairs = [builder.load(_address(context, builder, array, values[0], start, 2), align=4) for start in indices]
        pairs = [builder.bitcast(pair, ir.VectorType(ir.FloatType(), 2)) for pair in pairs]
        rows = []
        for first in (0, 2):  # lanes 0, 1, 4, 5, … and then 2, 3, 6, 7, …, so that no shuffle below crosses 128 bits
            parts = [pairs[start + first + i] for start in range(0, WIDTH, 4) for i in (0, 1)]
            while len(parts) > 1:
                order = list(range(2 * parts[0].type.count))
                parts = [_shuffle(builder, a, b, order) for a, b in zip(parts[::2], parts[1::2], strict=True)]
            rows.append(_fenced(builder, parts[0]))
        orders = ([start + i + j for start in range(0, WIDTH, 4) for i in (0, 2, WIDTH, WIDTH + 2)] for j in (0, 1))
        columns = [_shuffle(builder, rows[0], rows[1], order) for order in orders]
        columns = [builder.bitcast(column, _VECTORS[LanesType(array.dtype)]) for column in columns]
        return context.make_tuple(builder, signature.return_type, columns)

    return types.UniTuple(LanesType(array.dtype), 2)(array, starts), emit


@intrinsic
def fetch(typing: Any, array: Any, starts: Any) -> Any:
    """Gather four consecutive elements from each lane's index, as four lanes. It is faster than a hardware gather."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        parts = [
            builder.load(_address(context, builder, array, values[0], start, 4), align=4)
            for start in _through_memory(builder, values[1])
        ]
        columns = _transposed(builder, [builder.bitcast(part, ir.VectorType(ir.FloatType(), 4)) for part in parts])
        columns = [builder.bitcast(column, _VECTORS[LanesType(array.dtype)]) for column in columns]
        return context.make_tuple(builder, signature.return_type, columns)

    return types.UniTuple(LanesType(array.dtype), 4)(array, _INTS), emit
