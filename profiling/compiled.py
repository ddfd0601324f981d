"""The one way in which this project compiles a loop with Numba."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Loop = TypeVar("Loop", bound=Callable[..., Any])


def compiled(loop: Loop) -> Loop:
    """Compiles `loop` at its first call, and keeps the machine code on disk if any folder will take it.

    Numba's cache watches only the file that holds the loop, so pass another module's constants as arguments.
    """
    options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    try:
        return cast(Loop, numba.njit(cache=True, **options)(loop))
    except RuntimeError:  # a read-only install run by a user with no home folder
        return cast(Loop, numba.njit(**options)(loop))
