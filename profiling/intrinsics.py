"""Processor instructions for compiled loops, which Numba does not offer or does not find by itself.

None of them checks its bounds, and Python must call none.
"""

from collections.abc import Callable
from typing import Any, cast

import numba
import numpy as np
from llvmlite import ir  # type: ignore[import-untyped]
from numba.core import cgutils
from numba.cpython.unsafe.numbers import leading_zeros, trailing_zeros
from numba.extending import intrinsic

from agewatch.profiling.compiled import subroutine, wide

LANES = 16  # the items that `copy_up_to` and `lanes_without` take at once

_BIT, _BYTE, _SHORT, _WORD, _LONG, _DOUBLE = map(ir.IntType, (1, 8, 16, 32, 64, 128))


def _instruction(define: Callable[..., Any]) -> Callable[..., int]:
    """`define` takes Numba's context and the arguments' types, and returns a signature and what emits the code."""
    return cast(Callable[..., int], intrinsic(define))


def _address(context: Any, builder: Any, kind: Any, array: Any, index: Any, of: Any) -> Any:
    """That of an item of a flat array of Numba's type `kind`, as a pointer to LLVM's type `of`."""
    item = builder.gep(context.make_array(kind)(context, builder, array).data, [index])
    return builder.bitcast(item, of.as_pointer())


def _in_every_lane(builder: Any, value: Any, vector: Any) -> Any:
    first = builder.insert_element(vector(None), value, _WORD(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_WORD, vector.count)(None))


def _require(dtype: Any, *arrays: Any) -> None:
    if not all(array.layout == "C" and array.dtype == dtype for array in arrays):
        raise TypeError(f"the arrays must be contiguous {dtype}")


@subroutine
def wrapped(first: int, second: int) -> int:
    """The low 64 bits of a product, for hashes. The compiler may assume that a signed product never overflows."""
    return wide(np.uint64(first) * np.uint64(second))


@subroutine
def lowest_bit(number: int) -> int:
    """The place of the lowest bit that is set."""
    return wide(trailing_zeros(number))  # type: ignore[call-arg]


@subroutine
def highest_bit(number: int) -> int:
    """The place of the highest bit that is set."""
    return 63 - wide(leading_zeros(wide(number)))  # type: ignore[call-arg]


@_instruction
def bit_count(_: Any, number: Any) -> Any:
    """How many bits are set."""
    return number(number), lambda context, builder, _, values: builder.ctpop(values[0])


@_instruction
def stirred(_: Any, first: Any, second: Any) -> Any:
    """Both halves of a 128-bit product laid over each other, so that every bit depends on every other."""

    def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
        product = builder.mul(*(builder.zext(value, _DOUBLE) for value in values))
        return builder.xor(builder.trunc(product, _LONG), builder.trunc(builder.lshr(product, _DOUBLE(64)), _LONG))

    return numba.int64(numba.int64, numba.int64), emit


@_instruction
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Starts to bring an item into the processor's cache."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        item = _address(context, builder, array, values[0], values[1], _BYTE)
        kind = ir.FunctionType(ir.VoidType(), [item.type, _WORD, _WORD, _WORD])
        to_read, keep_near, as_data = _WORD(0), _WORD(3), _WORD(1)
        hint = builder.module.declare_intrinsic("llvm.prefetch", [item.type], kind)
        builder.call(hint, [item, to_read, keep_near, as_data])

    return numba.void(array, numba.int64), emit


@_instruction
def eight(_: Any, array: Any, index: Any) -> Any:
    """Reads eight bytes as one integer."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, values[0], values[1], _LONG), align=1)

    return numba.int64(array, numba.int64), emit


@_instruction
def put_eight(_: Any, array: Any, index: Any, value: Any) -> Any:
    """The inverse of `eight`."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, array, values[0], values[1], _LONG), align=1)

    return numba.void(array, numba.int64, numba.int64), emit


@_instruction
def move(_: Any, source: Any, index: Any, target: Any, place: Any, count: Any) -> Any:
    """Copies `count` items, as C's memmove does. Assigning to a slice is far slower."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        start = _address(context, builder, source, values[0], values[1], _BYTE)
        end = _address(context, builder, target, values[2], values[3], _BYTE)
        cgutils.raw_memmove(builder, end, start, values[4], source.dtype.bitwidth // 8)

    _require(source.dtype, source, target)
    return numba.void(source, numba.int64, target, numba.int64, numba.int64), emit


@_instruction
def copy_up_to(_: Any, source: Any, index: Any, target: Any, place: Any, limit: Any) -> Any:
    """Copies LANES items, and returns how many of them are at most `limit`."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        vector = ir.VectorType(_WORD, LANES)
        items = builder.load(_address(context, builder, source, values[0], values[1], vector), align=4)
        builder.store(items, _address(context, builder, target, values[2], values[3], vector), align=4)
        within = builder.icmp_unsigned("<=", items, _in_every_lane(builder, builder.trunc(values[4], _WORD), vector))
        return builder.zext(builder.ctpop(builder.bitcast(within, ir.IntType(LANES))), _LONG)

    _require(numba.uint32, source, target)
    return numba.int64(source, numba.int64, target, numba.int64, numba.int64), emit


@_instruction
def lanes_without(_: Any, array: Any, index: Any, bits: Any) -> Any:
    """A bit for each of the LANES items from `index` on, which is set if the item has none of these `bits`."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        vector = ir.VectorType(_WORD, LANES)
        items = builder.load(_address(context, builder, array, values[0], values[1], vector), align=4)
        shared = builder.and_(items, _in_every_lane(builder, builder.trunc(values[2], _WORD), vector))
        without = builder.icmp_unsigned("==", shared, vector(None))
        return builder.zext(builder.bitcast(without, ir.IntType(LANES)), _LONG)

    _require(numba.uint32, array)
    return numba.int64(array, numba.int64, numba.int64), emit


@_instruction
def add_bits(_: Any, tallies: Any, number: Any) -> Any:
    """Adds bit i of the number to `tallies[i]`, for all 64 at once."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        vector = ir.VectorType(_SHORT, 64)
        held = _address(context, builder, tallies, values[0], _LONG(0), vector)
        bits = builder.zext(builder.bitcast(values[1], ir.VectorType(_BIT, 64)), vector)
        builder.store(builder.add(builder.load(held, align=2), bits), held, align=2)

    _require(numba.uint16, tallies)
    return numba.void(tallies, numba.int64), emit


@_instruction
def add_scaled(_: Any, target: Any, row: Any, source: Any, other: Any, scale: Any, lanes: Any) -> Any:
    """`target[row] += source[other] * scale`. `lanes` is a tuple as long as the rows."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        vector, width = ir.VectorType(ir.FloatType(), len(lanes)), _LONG(len(lanes))
        into = _address(context, builder, target, values[0], builder.mul(values[1], width), vector)
        added = _address(context, builder, source, values[2], builder.mul(values[3], width), vector)
        scaled = builder.fmul(builder.load(added, align=4), _in_every_lane(builder, values[4], vector))
        builder.store(builder.fadd(builder.load(into, align=4), scaled), into, align=4)

    _require(numba.float32, target, source)
    return numba.void(target, numba.int64, source, numba.int64, numba.float32, lanes), emit
