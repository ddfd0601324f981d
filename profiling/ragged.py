"""Rows of different lengths in one array, with no Python object for any row."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, overload

import numpy as np
from numpy.typing import DTypeLike, NDArray

from agewatch.profiling.compiled import inner
from agewatch.profiling.intrinsics import move

Places = NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class Ragged(Sequence[bytes]):
    """Row `i` is `items[starts[i]:ends[i]]`. One row is given as its bytes, and taking several copies no items.

    >>> list(Ragged.of([b"one", b"", b"three"], np.uint8)[1:])
    [b'', b'three']
    """

    items: NDArray[Any]
    starts: Places
    ends: Places

    @staticmethod
    def of(rows: Sequence[bytes], dtype: DTypeLike = np.uint32) -> "Ragged":
        """A copy of the rows, unless they are a Ragged already."""
        if isinstance(rows, Ragged):
            return rows
        items = np.frombuffer(bytearray().join(rows), dtype)
        return Ragged.of_sizes(items, np.fromiter(map(len, rows), np.int64, len(rows)) // items.itemsize)

    @staticmethod
    def of_sizes(items: NDArray[Any], sizes: Places) -> "Ragged":
        ends = sizes.cumsum()
        return Ragged(items, ends - sizes, ends)

    @staticmethod
    def joined(parts: Sequence["Ragged"]) -> "Ragged":
        """A copy, in which each row follows the one before it."""
        sizes = np.concatenate([part.sizes for part in parts])
        items, at = np.empty(sizes.sum(), parts[0].items.dtype), 0
        for part in parts:
            at = copy_rows(*part.arrays, items, at)
        return Ragged.of_sizes(items, sizes)

    @property
    def sizes(self) -> Places:
        return self.ends - self.starts

    @property
    def arrays(self) -> tuple[NDArray[Any], Places, Places]:
        """As a compiled loop takes them."""
        return self.items, self.starts, self.ends

    def sort(self) -> None:
        """Sorts each row in place."""
        items = self.items
        for start, end in zip(self.starts.tolist(), self.ends.tolist(), strict=True):
            items[start:end].sort()

    def texts(self) -> list[str]:
        """The rows, which must be UTF-8."""
        copy = Ragged.joined([self])
        data = copy.items.tobytes()
        return [data[start:end].decode() for start, end in zip(copy.starts.tolist(), copy.ends.tolist(), strict=True)]

    def __len__(self) -> int:
        return len(self.ends)

    def __iter__(self) -> Iterator[bytes]:
        view = self.items.data
        return (view[start:end].tobytes() for start, end in zip(self.starts.tolist(), self.ends.tolist(), strict=True))

    @overload
    def __getitem__(self, rows: int) -> bytes: ...
    @overload
    def __getitem__(self, rows: slice | NDArray[Any]) -> "Ragged": ...
    def __getitem__(self, rows: Any) -> "bytes | Ragged":
        if isinstance(rows, int | np.integer):
            return self.items[self.starts[rows] : self.ends[rows]].tobytes()
        return Ragged(self.items, np.ascontiguousarray(self.starts[rows]), np.ascontiguousarray(self.ends[rows]))


@inner
def copy_rows(items: NDArray[Any], starts: Places, ends: Places, out: NDArray[Any], at: int) -> int:
    """Writes the rows one after another from `out[at]` on, and returns where they end. `out` may be `items`."""
    for row in range(len(starts)):
        move(items, starts[row], out, at, ends[row] - starts[row])
        at += ends[row] - starts[row]
    return at
