"""Many short texts in one array, so that NumPy can look at all of them at once."""

import re
import sys
from collections.abc import Callable
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

SPACE = ord(" ")


class Column:
    """`text` has a space on both sides of each of the texts, which hold none."""

    def __init__(self, text: str) -> None:
        self.text = text

    @classmethod
    def of(cls, texts: list[str]) -> Self:
        column = cls(" ".join(["", *texts, ""]))
        column.texts = texts
        return column

    @classmethod
    def from_codes(cls, codes: NDArray[np.uint32]) -> Self:
        return cls(str(codes.data, "utf-32-le", "surrogatepass"))

    @cached_property
    def texts(self) -> list[str]:
        return self.text.split(" ")[1:-1]

    @cached_property
    def encoded(self) -> bytes:
        return self.text.encode("utf-8", "surrogatepass")

    @cached_property
    def codes(self) -> NDArray[np.uint32]:
        return np.frombuffer(self.text.encode("utf-32-le", "surrogatepass"), np.uint32)

    @cached_property
    def spaces(self) -> NDArray[np.intp]:
        return np.flatnonzero(self.codes == SPACE)

    @cached_property
    def sizes(self) -> NDArray[np.intp]:
        return self.spaces[1:] - self.spaces[:-1] - 1

    def beginnings(self, size: int) -> "Column":
        """Each text's first so many characters."""
        depths = np.arange(len(self.codes) - 1) - self.spaces[:-1].repeat(self.sizes + 1)
        return Column.from_codes(self.codes[np.append(depths <= size, True)])

    def have(self, marked: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Whether each text has one of the marked code points."""
        found = np.zeros(len(self.sizes), np.bool_)
        found[self.spaces.searchsorted(np.flatnonzero(marked)) - 1] = True
        return found

    def matching(self, pattern: re.Pattern[str]) -> NDArray[np.intp]:
        """The places of the texts at which a pattern that starts with a space matches."""
        return self.spaces.searchsorted([found.start() for found in pattern.finditer(self.text)])


class ByCode:
    """A function from a character to a number, for arrays of code points. It is asked once about each."""

    def __init__(self, function: Callable[[str], int]) -> None:
        self._function = function
        self._values = np.zeros(sys.maxunicode + 1, np.uint32)  # one more than the value; 0 until it is asked for

    def of(self, codes: NDArray[np.uint32]) -> NDArray[np.uint32]:
        if not (found := self._values.take(codes)).all():
            new = np.unique(codes[found == 0])
            self._values[new] = [self._function(chr(code)) + 1 for code in new.tolist()]
            found = self._values.take(codes)
        return found - np.uint32(1)
