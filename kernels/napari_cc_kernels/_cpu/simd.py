"""Short vectors for kernels, as portable LLVM operations that become AVX2, AVX-512 or NEON.

Arrays are one-dimensional and contiguous. Positions count elements.
"""

from collections.abc import Callable
from itertools import accumulate
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

from .atomics import call_named

_INDEX = ir.IntType(64)
_LANE = ir.IntType(32)


class Vector(types.Type):
    """Numba's type for `lanes` numbers held in registers."""

    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(f"Vector({dtype}, {lanes})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


def _operation(typer: Callable[..., Any]) -> Any:
    """`typer` takes the argument types and gives a signature and its code generator."""
    return intrinsic(prefer_literal=True)(typer)


def _splat(builder: Any, value: Any, lanes: int) -> Any:
    empty = ir.Constant(ir.VectorType(value.type, lanes), ir.Undefined)
    single = builder.insert_element(empty, value, _LANE(0))
    return builder.shuffle_vector(single, empty, ir.Constant(ir.VectorType(_LANE, lanes), None))


def _clamp(builder: Any, value: Any, low: Any, high: Any) -> Any:
    value = builder.select(builder.icmp_signed("<", value, low), low, value)
    return builder.select(builder.icmp_signed(">", value, high), high, value)


def _address(builder: Any, array: Any, at: Any, vector_type: Any) -> Any:
    return builder.bitcast(builder.gep(array.data, [at]), vector_type.as_pointer())


def _spare(builder: Any, vector_type: Any) -> Any:
    """Stack space for one vector. (Numba's own helper would zero it at every use.)"""
    with builder.goto_entry_block():
        return builder.alloca(vector_type)


def _is_inside(builder: Any, array: Any, at: Any, lanes: int) -> Any:
    places = builder.sub(array.nitems, _INDEX(lanes - 1))
    return builder.icmp_unsigned("<", at, _clamp(builder, places, _INDEX(0), array.nitems))


def _copy_overlap(
    context: Any, builder: Any, array: Any, at: Any, spare: Any, into_array: bool
) -> None:
    """Copy the lanes that lie inside the array. It is rare, so it stays out of line."""
    vector_type, pointer = spare.type.pointee, array.data.type
    name = f"copy_overlap.{vector_type.count}.{vector_type.element}.{into_array}"
    kind = ir.FunctionType(ir.VoidType(), [pointer, _INDEX, _INDEX, pointer])
    function = cgutils.get_or_insert_function(builder.module, kind, name)
    if function.is_declaration:
        function.linkage = "internal"
        function.attributes.add("noinline")
        function.attributes.add("cold")
        body = ir.IRBuilder(function.append_basic_block())
        data, length, start, lanes = function.args
        width = _INDEX(vector_type.count)
        first = _clamp(body, body.neg(start), _INDEX(0), width)
        count = body.sub(_clamp(body, body.sub(length, start), first, width), first)
        ends = [body.gep(lanes, [first]), body.gep(data, [body.add(start, first)])]
        target, source = reversed(ends) if into_array else ends
        cgutils.raw_memcpy(body, target, source, count, context.get_abi_sizeof(vector_type.element))
        body.ret_void()
    builder.call(function, [array.data, array.nitems, at, builder.bitcast(spare, pointer)])


@_operation
def load_padded(typing_context: Any, array: Any, at: Any, lanes: Any) -> Any:
    """`array[at : at + lanes]`, with zeros for the places outside the array."""
    if not isinstance(lanes, types.IntegerLiteral):
        return None
    result = Vector(array.dtype, lanes.literal_value)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        source, at = context.make_array(array)(context, builder, args[0]), args[1]
        vector_type = context.get_value_type(result)
        spare = _spare(builder, vector_type)
        direct, direct_block = _address(builder, source, at, vector_type), builder.block
        with cgutils.if_unlikely(
            builder, builder.not_(_is_inside(builder, source, at, result.lanes))
        ):
            builder.store(ir.Constant(vector_type, None), spare)
            _copy_overlap(context, builder, source, at, spare, into_array=False)
            edge_block = builder.block
        address = builder.phi(spare.type)
        address.add_incoming(direct, direct_block)
        address.add_incoming(spare, edge_block)
        return builder.load(address, align=1)

    return result(array, types.int64, lanes), generate


@_operation
def load(typing_context: Any, array: Any, at: Any, lanes: Any) -> Any:
    """`array[at : at + lanes]`, which must lie inside the array."""
    if not isinstance(lanes, types.IntegerLiteral):
        return None
    result = Vector(array.dtype, lanes.literal_value)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _checked_address(context, builder, array, args, result)
        return builder.load(address, align=1)

    return result(array, types.int64, lanes), generate


@_operation
def store(typing_context: Any, array: Any, at: Any, vector: Any) -> Any:
    """Write all lanes from `array[at]` on; they must lie inside the array."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _checked_address(context, builder, array, args, vector), align=1)

    return types.none(array, types.int64, vector), generate


def _checked_address(context: Any, builder: Any, array: Any, args: Any, vector: Vector) -> Any:
    """The address of a whole vector, bounds-checked when Numba checks its own indexing."""
    struct, at = context.make_array(array)(context, builder, args[0]), args[1]
    if context.enable_boundscheck:
        for index in (at, builder.add(at, _INDEX(vector.lanes - 1))):
            cgutils.do_boundscheck(context, builder, index, struct.nitems)
    return _address(builder, struct, at, context.get_value_type(vector))


@_operation
def store_clipped(typing_context: Any, array: Any, at: Any, vector: Any) -> Any:
    """Write the lanes that fit from `array[at]` on."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        target, at, value = context.make_array(array)(context, builder, args[0]), args[1], args[2]
        spare = _spare(builder, value.type)
        inside = _is_inside(builder, target, at, vector.lanes)
        with builder.if_else(inside, likely=True) as (whole, part):
            with whole:
                builder.store(value, _address(builder, target, at, value.type), align=1)
            with part:
                builder.store(value, spare)
                _copy_overlap(context, builder, target, at, spare, into_array=True)

    return types.none(array, types.int64, vector), generate


@_operation
def splat(typing_context: Any, value: Any, lanes: Any) -> Any:
    """`value` in every lane."""
    if not isinstance(lanes, types.IntegerLiteral):
        return None
    result = Vector(value, lanes.literal_value)
    return result(value, lanes), lambda _, builder, __, args: _splat(builder, args[0], result.lanes)


def _as_word(builder: Any, flags: Any) -> Any:
    return builder.bitcast(flags, _INDEX)


@_operation
def differing(typing_context: Any, a: Any, b: Any) -> Any:
    """A bit for each of 64 integer lanes in which `a` and `b` differ."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _as_word(builder, builder.icmp_unsigned("!=", *args))

    return types.uint64(a, a), generate


@_operation
def within(typing_context: Any, vector: Any, magnitude: Any, low: Any, span: Any) -> Any:
    """A bit for each of 64 unsigned lanes in which `(lane & magnitude) - low < span`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        magnitude, low, span = (_splat(builder, value, vector.lanes) for value in args[1:])
        wrapped = builder.sub(builder.and_(args[0], magnitude), low)
        return _as_word(builder, builder.icmp_unsigned("<", wrapped, span))

    return types.uint64(vector, vector.dtype, vector.dtype, vector.dtype), generate


@_operation
def keep(typing_context: Any, vector: Any, bits: Any) -> Any:
    """Zero the lanes whose bit is clear."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        narrow = builder.trunc(args[1], ir.IntType(vector.lanes))
        flags = builder.bitcast(narrow, ir.VectorType(ir.IntType(1), vector.lanes))
        return builder.select(flags, args[0], ir.Constant(args[0].type, None))

    return vector(vector, types.uint64), generate


#: For each byte, the number of its bits 1 to j that are set, for j from 0 to 7.
_STEPS = bytearray(
    step for byte in range(256) for step in accumulate((byte & ~1) >> j & 1 for j in range(8))
)


@_operation
def spread(typing_context: Any, vector: Any, bits: Any) -> Any:
    """Repeat the first of 8 lanes, moving on to the next at each set bit after bit 0."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        table = context.insert_unique_const(builder.module, "steps", cgutils.make_bytearray(_STEPS))
        rows = builder.bitcast(table, ir.VectorType(ir.IntType(8), 8).as_pointer())
        steps = builder.load(builder.gep(rows, [builder.and_(args[1], _INDEX(255))]), align=1)
        return _shuffled(builder, args[0], builder.zext(steps, ir.VectorType(_LANE, 8)))

    return vector(vector, types.uint64), generate


@_operation
def shuffled(typing_context: Any, vector: Any, places: Any) -> Any:
    """`vector[places]`, for unsigned places that lie inside it."""
    result = Vector(vector.dtype, places.lanes)
    return result(vector, places), lambda _, builder, __, args: _shuffled(builder, *args)


def _shuffled(builder: Any, vector: Any, places: Any) -> Any:
    """LLVM folds this into one instruction, if the lanes of both are equally wide."""
    result = ir.Constant(ir.VectorType(vector.type.element, places.type.count), ir.Undefined)
    for lane in map(_LANE, range(places.type.count)):
        value = builder.extract_element(vector, builder.extract_element(places, lane))
        result = builder.insert_element(result, value, lane)
    return result


@_operation
def converted(typing_context: Any, vector: Any, like: Any) -> Any:
    """The lanes in the type of the array `like`. Integers wrap around."""
    result = Vector(like.dtype, vector.lanes)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        source, target, kind = vector.dtype, like.dtype, context.get_value_type(result)
        if isinstance(source, types.Float):
            return builder.fpext(args[0], kind)
        if isinstance(target, types.Float):
            return (builder.sitofp if source.signed else builder.uitofp)(args[0], kind)
        if source.bitwidth >= target.bitwidth:
            return builder.trunc(args[0], kind)
        return (builder.sext if source.signed else builder.zext)(args[0], kind)

    return result(vector, like), generate


@_operation
def lanes_in(typing_context: Any, array: Any, size: Any) -> Any:
    """How many of an array's items fill `size` bytes, as a constant."""
    if not isinstance(size, types.IntegerLiteral):
        return None
    lanes = 8 * size.literal_value // array.dtype.bitwidth
    return types.literal(lanes)(array, size), lambda *_: _INDEX(lanes)


@_operation
def minimum(typing_context: Any, a: Any, b: Any) -> Any:
    """The lesser of each pair of unsigned or float lanes."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        less = builder.fcmp_ordered if isinstance(a.dtype, types.Float) else builder.icmp_unsigned
        return builder.select(less("<", *args), *args)

    return a(a, a), generate


@_operation
def both(typing_context: Any, a: Any, b: Any) -> Any:
    """Bitwise AND."""
    return a(a, a), lambda _, builder, __, args: builder.and_(*args)


@_operation
def flipped(typing_context: Any, a: Any, b: Any) -> Any:
    """Bitwise XOR."""
    return a(a, a), lambda _, builder, __, args: builder.xor(*args)


@_operation
def straddle(typing_context: Any, low: Any, high: Any, bits: Any) -> Any:
    """In each 64-bit lane, the 64 bits of (high, low) from bit `bits` on, for 0 < bits < 64."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        down, up = (
            _splat(builder, n, low.lanes) for n in (args[2], builder.sub(_INDEX(64), args[2]))
        )
        return builder.or_(builder.lshr(args[0], down), builder.shl(args[1], up))

    return low(low, low, types.int64), generate


@_operation
def plus(typing_context: Any, a: Any, b: Any) -> Any:
    """The sum of each pair of lanes. Integers wrap around."""
    return a(a, a), lambda _, builder, __, args: _add(builder, *args)


def _add(builder: Any, a: Any, b: Any) -> Any:
    return builder.add(a, b) if isinstance(a.type.element, ir.IntType) else builder.fadd(a, b)


@_operation
def minus(typing_context: Any, a: Any, b: Any) -> Any:
    """The difference of each pair of float lanes."""
    return a(a, a), lambda _, builder, __, args: builder.fsub(*args)


@_operation
def squared(typing_context: Any, vector: Any) -> Any:
    """Integers wrap around."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return (builder.fmul if isinstance(vector.dtype, types.Float) else builder.mul)(*args * 2)

    return vector(vector), generate


def _pick(builder: Any, vector: Any, lanes: list[int]) -> Any:
    """The given lanes of `vector`, where one past the last stands for 0."""
    order = ir.Constant(ir.VectorType(_LANE, len(lanes)), lanes)
    return builder.shuffle_vector(vector, ir.Constant(vector.type, None), order)


@_operation
def running_sum(typing_context: Any, vector: Any) -> Any:
    """In each lane, the sum of the lanes up to it."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        sums, lanes = args[0], vector.lanes
        for half in (2**step for step in range(lanes.bit_length() - 1)):
            # The upper half of each group of lanes takes the total of its lower half.
            totals = [lane // half * half - 1 if lane & half else lanes for lane in range(lanes)]
            sums = _add(builder, sums, _pick(builder, sums, totals))
        return sums

    return vector(vector), generate


@_operation
def last(typing_context: Any, vector: Any) -> Any:
    """The last lane in every lane."""
    lanes = [vector.lanes - 1] * vector.lanes
    return vector(vector), lambda _, builder, __, args: _pick(builder, args[0], lanes)


@_operation
def prefetch(typing_context: Any, array: Any, at: Any) -> Any:
    """Start to bring `array[at]` into the cache. Any position is safe."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        struct = context.make_array(array)(context, builder, args[0])
        address = _address(builder, struct, args[1], ir.IntType(8))
        hints = map(_LANE, (0, 2, 1))  # read, keep, data
        call_named(builder, "llvm.prefetch.p0", ir.VoidType(), address, *hints)

    return types.none(array, types.int64), generate
