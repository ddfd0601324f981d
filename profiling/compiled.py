"""The one way in which this project compiles a loop with Numba."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast
from zlib import crc32

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.core.runtime.nrt import rtsys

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
    """`inner`, for a function that only compiled code calls. It is inlined, and Python must never call it."""
    return cast(Loop, _dispatcher(loop, _nrt=False, no_cpython_wrapper=True, forceinline=True))
