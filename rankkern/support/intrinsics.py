"""Short vectors for compiled loops.

numba does not keep an accumulator of several numbers in registers by itself. These intrinsics
expose LLVM's portable vector types, which it lowers to whatever the processor has. Loads and
stores index a C-contiguous array as if it were flat, and check no bounds. Integers are unsigned.
"""

import functools
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable


class Lanes(types.Type):  # type: ignore[misc]
    """The numba type of `count` numbers of one `dtype`."""

    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype = dtype
        self.count = count
        super().__init__(name=f"Lanes({dtype} x {count})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, lanes.count))


def _address(context: Any, builder: Any, signature: Any, args: Any, lanes: Lanes) -> Any:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    index = context.cast(builder, args[1], signature.args[1], types.intp)
    return builder.bitcast(builder.gep(data, [index]), context.get_value_type(lanes).as_pointer())


def _call(builder: Any, name: str, kind: Any, args: Any) -> Any:
    """Call the LLVM intrinsic `name`, whose arguments and result are all of one kind."""
    scalar = kind.dtype if isinstance(kind, Lanes) else kind
    suffix = f"{'f' if isinstance(scalar, types.Float) else 'i'}{scalar.bitwidth}"
    if isinstance(kind, Lanes):
        suffix = f"v{kind.count}{suffix}"
    prototype = ir.FunctionType(args[0].type, [arg.type for arg in args])
    function = cgutils.get_or_insert_function(builder.module, prototype, f"llvm.{name}.{suffix}")
    return builder.call(function, args)


def _load(_typing: Any, array: Any, index: Any, count: Any) -> Any:
    """`count` numbers from a flat index on. `count` must be a constant."""
    if not isinstance(count, types.IntegerLiteral) or array.layout != "C":
        return None
    lanes = Lanes(array.dtype, count.literal_value)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args, lanes), align=1)

    return lanes(array, index, count), emit


def _store(_typing: Any, array: Any, index: Any, lanes: Any) -> Any:
    """Write the lanes from a flat index on."""
    if array.dtype != lanes.dtype or array.layout != "C":
        return None

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, signature, args, lanes), align=1)

    return types.none(array, index, lanes), emit


def _store_first(_typing: Any, array: Any, index: Any, lanes: Any, count: Any) -> Any:
    """Write at most `count` lanes from a flat index on."""
    if array.dtype != lanes.dtype or array.layout != "C":
        return None

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = _address(context, builder, signature, args, lanes)
        wanted = context.cast(builder, args[3], count, types.intp)
        whole = builder.icmp_signed(">=", wanted, wanted.type(lanes.count))
        with builder.if_else(whole, likely=True) as (everything, some):
            with everything:
                builder.store(args[2], address, align=1)
            with some:
                spilled = cgutils.alloca_once(builder, args[2].type)
                builder.store(args[2], spilled)
                cgutils.raw_memcpy(builder, address, spilled, wanted, lanes.dtype.bitwidth // 8)

    return types.none(array, index, lanes, count), emit


def _row(_typing: Any, array: Any, index: Any) -> Any:
    """A row of an array with eight columns, or in one lane an entry of an array with one axis."""
    lanes = Lanes(array.dtype, 8 if array.ndim == 2 else 1)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_row_address(context, builder, signature, args, lanes), align=1)

    return lanes(array, types.intp), emit


def _add_to_row(_typing: Any, array: Any, index: Any, lanes: Any) -> Any:
    """Add floats to what `row` reads."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = _row_address(context, builder, signature, args, lanes)
        builder.store(builder.fadd(builder.load(address, align=1), args[2]), address, align=1)

    return types.none(array, types.intp, lanes), emit


def _row_address(context: Any, builder: Any, signature: Any, args: Any, lanes: Lanes) -> Any:
    start = builder.mul(args[1], args[1].type(lanes.count))
    return _address(context, builder, signature, (args[0], start), lanes)


def _prefetch(_typing: Any, array: Any, index: Any) -> Any:
    """Ask for the cache line at a flat index, which may lie outside the array.

    A core's own prefetcher stops at the end of each page, so this speeds up even a plain fill.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        place = _address(context, builder, signature, args, Lanes(types.uint8, 1))
        word = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [place.type, word, word, word])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [place, word(0), word(2), word(1)])  # to read, second level, data

    return types.none(array, index), emit


def _splat(_typing: Any, value: Any, like: Any) -> Any:
    """One number in every lane of a vector of the same type as `like`."""

    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        scalar = context.cast(builder, args[0], value, like.dtype)
        blank = ir.Constant(context.get_value_type(like), None)
        first = builder.insert_element(blank, scalar, ir.IntType(32)(0))
        zeros = ir.Constant(ir.VectorType(ir.IntType(32), like.count), None)
        return builder.shuffle_vector(first, blank, zeros)

    return like(value, like), emit


def _widen(_typing: Any, lanes: Any, dtype: Any) -> Any:
    """The same integers in a wider type."""
    wide = Lanes(dtype.dtype, lanes.count)

    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.zext(args[0], context.get_value_type(wide))

    return wide(lanes, dtype), emit


def _as_floats(_typing: Any, lanes: Any) -> Any:
    """64-bit integers below 2^52 as floats, by filling the mantissa of 2^52.

    The processor's own conversion is far slower where it has no 512-bit instructions.
    """
    floats = Lanes(types.float64, lanes.count)

    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        offset = ir.Constant(context.get_value_type(floats), [2.0**52] * lanes.count)
        filled = builder.or_(args[0], builder.bitcast(offset, args[0].type))
        return builder.fsub(builder.bitcast(filled, offset.type), offset)

    return floats(lanes), emit


def _power_of_two(_typing: Any, lanes: Any) -> Any:
    """The floats whose exponent fields are the lowest bits of these floats."""

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        whole = ir.VectorType(ir.IntType(64), lanes.count)
        bits = builder.shl(builder.bitcast(args[0], whole), ir.Constant(whole, [52] * lanes.count))
        return builder.bitcast(bits, args[0].type)

    return lanes(lanes), emit


def _total(_typing: Any, lanes: Any) -> Any:
    """The sum of floating-point lanes, from first to last."""

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        each = (builder.extract_element(args[0], ir.IntType(32)(at)) for at in range(lanes.count))
        return functools.reduce(builder.fadd, each)

    return lanes.dtype(lanes), emit


def _popcount(_typing: Any, kind: Any) -> Any:
    """The number of set bits in an integer, or in each lane."""
    return kind(kind), lambda _context, builder, _sig, args: _call(builder, "ctpop", kind, args)


def _minimum(_typing: Any, a: Any, b: Any) -> Any:
    """The smaller integer in each lane."""
    return a(a, b), lambda _context, builder, _sig, args: _call(builder, "umin", a, args)


def _maximum(_typing: Any, a: Any, b: Any) -> Any:
    """The larger float in each lane."""

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *args), *args)

    return a(a, b), emit


def _full_add(_typing: Any, a: Any, b: Any, c: Any) -> Any:
    """The sum and the carry of three bits, at every bit of the lanes."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first, second, third = args
        either = builder.xor(second, third)
        carry = builder.or_(builder.and_(second, third), builder.and_(either, first))
        return context.make_tuple(
            builder, signature.return_type, [builder.xor(either, first), carry]
        )

    return types.UniTuple(a, 2)(a, b, c), emit


def _multiply_add(_typing: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c, fused where the processor can."""
    return a(a, b, c), lambda _context, builder, _sig, args: _call(builder, "fmuladd", a, args)


load = intrinsic(prefer_literal=True)(_load)
store = intrinsic(_store)
store_first = intrinsic(_store_first)
row = intrinsic(_row)
add_to_row = intrinsic(_add_to_row)
prefetch = intrinsic(_prefetch)
splat = intrinsic(_splat)
widen = intrinsic(_widen)
as_floats = intrinsic(_as_floats)
power_of_two = intrinsic(_power_of_two)
total = intrinsic(_total)
popcount = intrinsic(_popcount)
minimum = intrinsic(_minimum)
maximum = intrinsic(_maximum)
full_add = intrinsic(_full_add)
multiply_add = intrinsic(_multiply_add)


def _define(operation: Callable[[Any, Any], Any], instruction: str) -> None:
    """Straight to one instruction. An `overload` would compile a function for each type."""

    def result_type(a: Any, b: Any) -> Any:
        return a if isinstance(a, Lanes) and a == b else None

    def emit(_context: Any, builder: Any, signature: Any, args: Any) -> Any:
        is_float = isinstance(signature.return_type.dtype, types.Float)
        return getattr(builder, f"f{instruction}" if is_float else instruction)(*args)

    type_callable(operation)(lambda _: result_type)
    lower_builtin(operation, Lanes, Lanes)(emit)


for _operation, _instruction in (
    (operator.add, "add"),
    (operator.sub, "sub"),
    (operator.mul, "mul"),
    (operator.and_, "and_"),
    (operator.xor, "xor"),
):
    _define(_operation, _instruction)
