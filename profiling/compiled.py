"""The one way in which this project compiles a loop with Numba."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast
from zlib import crc32

import numba
import numpy as np
from llvmlite import ir  # type: ignore[import-untyped]
from numba.core import cgutils
from numba.core.caching import FunctionCache
from numba.core.runtime.nrt import rtsys
from numba.cpython.unsafe.numbers import leading_zeros, trailing_zeros
from numba.extending import intrinsic

Loop = TypeVar("Loop", bound=Callable[..., Any])


# In a compiled loop, widens an item or a literal to the one signed type, which also spares a second compilation.
wide = cast(Callable[[Any], int], np.int64)


@cache
def _checksum(source: str) -> int:
    return crc32(Path(source).read_bytes())


class _Cache(FunctionCache):
    """Numba's own loads all of its compiler, and SciPy, before it reads machine code that needs only its runtime."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        with suppress(OSError):
            return self._load_overload(sig, target_context)  # type: ignore[no-untyped-call]
        return None


def _dispatcher(loop: Callable[..., Any], **options: Any) -> Any:
    options |= {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    return numba.njit(**options)(loop)


def compiled(loop: Loop, *, any_order: bool = False, allocates: bool = True) -> Loop:
    """Compiles `loop` at its first call, and keeps the machine code on disk if any folder will take it.

    Numba's cache watches only the file that holds the loop, so pass another module's constants as arguments.
    With `any_order`, sums may be taken in vector instructions, so their rounding follows the kind of processor.
    """
    # Numba reads its index before it checks the source, and fails if a type in it is gone. So each source has its own.
    loop.__qualname__ += f"_{_checksum(loop.__code__.co_filename):x}"
    dispatcher = _dispatcher(loop, _nrt=allocates, fastmath={"reassoc"} if any_order else False)
    with suppress(RuntimeError):  # a read-only install run by a user with no home folder
        dispatcher._cache = _Cache(loop)  # type: ignore[no-untyped-call]
    return cast(Loop, dispatcher)


def inner(loop: Loop) -> Loop:
    """`compiled`, for a loop that makes no array. It then keeps no count of references, which makes calls cheap."""
    return compiled(loop, allocates=False)


def subroutine(loop: Loop) -> Loop:
    """`inner`, for a function that only compiled code calls. It compiles faster, but Python must never call it."""
    return cast(Loop, _dispatcher(loop, _nrt=False, no_cpython_wrapper=True))


@subroutine
def wrapped(first: int, second: int) -> int:
    """The low 64 bits of a product, for hashes. The compiler may assume that a signed product never overflows."""
    return wide(np.uint64(first) * np.uint64(second))


def _prefetch(_: Any, array: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        pointer, word = ir.IntType(8).as_pointer(), ir.IntType(32)
        place = context.cast(builder, values[1], index, numba.intp)
        item = builder.gep(context.make_array(array)(context, builder, values[0]).data, [place])
        hint = builder.module.declare_intrinsic(
            "llvm.prefetch", [pointer], ir.FunctionType(ir.VoidType(), [pointer, word, word, word])
        )
        to_read, keep_near, as_data = word(0), word(3), word(1)
        builder.call(hint, [builder.bitcast(item, pointer), to_read, keep_near, as_data])

    return numba.void(array, index), emit


# In a compiled loop, `prefetch(array, index)` starts to bring an item of a flat array into the processor's cache.
prefetch = cast(Callable[[Any, Any], None], intrinsic(_prefetch))


def _eight(_: Any, array: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        place = context.cast(builder, values[1], index, numba.intp)
        first = builder.gep(context.make_array(array)(context, builder, values[0]).data, [place])
        return builder.load(builder.bitcast(first, ir.IntType(64).as_pointer()), align=1)

    return numba.int64(array, index), emit


# In a compiled loop, `eight(array, index)` reads eight bytes as one integer. All of them must be in the array.
eight = cast(Callable[[Any, Any], int], intrinsic(_eight))


def _put_eight(_: Any, array: Any, index: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        first = builder.gep(context.make_array(array)(context, builder, values[0]).data, [values[1]])
        builder.store(values[2], builder.bitcast(first, ir.IntType(64).as_pointer()), align=1)

    return numba.void(array, numba.int64, numba.int64), emit


# In a compiled loop, `put_eight(array, index, value)` is the inverse of `eight`.
put_eight = cast(Callable[[Any, int, int], None], intrinsic(_put_eight))


@subroutine
def lowest_bit(number: int) -> int:
    """The place of the lowest bit that is set."""
    return wide(trailing_zeros(number))  # type: ignore[call-arg]


@subroutine
def highest_bit(number: int) -> int:
    """The place of the highest bit that is set."""
    return 63 - wide(leading_zeros(wide(number)))  # type: ignore[call-arg]


def _stirred(_: Any, first: Any, second: Any) -> Any:
    def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
        single, double = ir.IntType(64), ir.IntType(128)
        product = builder.mul(*(builder.zext(value, double) for value in values))
        return builder.xor(builder.trunc(product, single), builder.trunc(builder.lshr(product, double(64)), single))

    return numba.int64(numba.int64, numba.int64), emit


# In a compiled loop, both halves of a 128-bit product laid over each other, so that every bit depends on every other.
stirred = cast(Callable[[int, int], int], intrinsic(_stirred))


def _add_scaled(_: Any, target: Any, row: Any, source: Any, other: Any, scale: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        vector = ir.VectorType(ir.FloatType(), len(lanes))

        def address(array: Any, index: Any, at: int) -> Any:
            first = builder.mul(context.cast(builder, values[at + 1], index, numba.intp), ir.IntType(64)(len(lanes)))
            data = context.make_array(array)(context, builder, values[at]).data
            return builder.bitcast(builder.gep(data, [first]), vector.as_pointer())

        into, one = address(target, row, 0), builder.insert_element(vector(None), values[4], ir.IntType(32)(0))
        every = builder.shuffle_vector(one, one, ir.VectorType(ir.IntType(32), len(lanes))(None))
        scaled = builder.fmul(builder.load(address(source, other, 2), align=4), every)
        builder.store(builder.fadd(builder.load(into, align=4), scaled), into, align=4)

    if not all(array.layout == "C" and array.dtype == numba.float32 for array in (target, source)):
        raise TypeError("the arrays must be contiguous float32")
    return numba.void(target, row, source, other, numba.float32, lanes), emit


# In a compiled loop, `add_scaled(target, row, source, other, scale, lanes)` is `target[row] += source[other] * scale`
# in vector instructions, which Numba does not find by itself. `lanes` is a tuple as long as the rows.
add_scaled = cast(Callable[[Any, Any, Any, Any, Any, Any], None], intrinsic(_add_scaled))


LANES = 16


def _copy_up_to(_: Any, source: Any, index: Any, target: Any, place: Any, limit: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        word = ir.IntType(32)
        vector = ir.VectorType(word, LANES)

        def address(array: Any, at: int) -> Any:
            data = context.make_array(array)(context, builder, values[at]).data
            return builder.bitcast(builder.gep(data, [values[at + 1]]), vector.as_pointer())

        items = builder.load(address(source, 0), align=4)
        builder.store(items, address(target, 2), align=4)
        one = builder.insert_element(vector(None), builder.trunc(values[4], word), word(0))
        lower = builder.icmp_unsigned("<=", items, builder.shuffle_vector(one, one, vector(None)))
        return builder.zext(builder.ctpop(builder.bitcast(lower, ir.IntType(LANES))), ir.IntType(64))

    if not all(array.layout == "C" and array.dtype == numba.uint32 for array in (source, target)):
        raise TypeError("the arrays must be contiguous uint32")
    return numba.int64(source, numba.int64, target, numba.int64, numba.int64), emit


# In a compiled loop, `copy_up_to(source, index, target, place, limit)` copies LANES items in vector instructions, and
# returns how many of them are at most `limit`.
copy_up_to = cast(Callable[[Any, int, Any, int, int], int], intrinsic(_copy_up_to))


def _move(_: Any, source: Any, index: Any, target: Any, place: Any, count: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        start, end = (
            builder.gep(context.make_array(array)(context, builder, values[at]).data, [values[at + 1]])
            for array, at in ((source, 0), (target, 2))
        )
        cgutils.raw_memmove(builder, end, start, values[4], source.dtype.bitwidth // 8)

    if not (source.layout == target.layout == "C" and source.dtype == target.dtype):
        raise TypeError("the arrays must be contiguous and of one type")
    return numba.void(source, numba.int64, target, numba.int64, numba.int64), emit


# In a compiled loop, `move(source, index, target, place, count)` is C's memmove. Assigning to a slice is far slower.
move = cast(Callable[[Any, Any, Any, Any, Any], None], intrinsic(_move))


def _add_bits(_: Any, tallies: Any, number: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        vector = ir.VectorType(ir.IntType(16), 64)
        address = builder.bitcast(context.make_array(tallies)(context, builder, values[0]).data, vector.as_pointer())
        bits = builder.zext(builder.bitcast(values[1], ir.VectorType(ir.IntType(1), 64)), vector)
        builder.store(builder.add(builder.load(address, align=2), bits), address, align=2)

    if not (tallies.layout == "C" and tallies.dtype == numba.uint16):
        raise TypeError("the tallies must be contiguous uint16")
    return numba.void(tallies, numba.int64), emit


# In a compiled loop, `add_bits(tallies, number)` adds bit i of the number to `tallies[i]`, for all 64 at once.
add_bits = cast(Callable[[Any, int], None], intrinsic(_add_bits))
