"""A list of numbers for each slot of the user table, all in one array."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from agewatch.daemon.users.batch import Indices
from agewatch.profiling.compiled import inner
from agewatch.profiling.ragged import Ragged, copy_rows

SPARE, LEAST_SPARE_BYTES = 0.3, 3 << 20  # the room after the lists: a share of their size, and at least so much
UNTOUCHED = 3  # the array is made this many times too large. A page takes memory only once it is written.


class Lists:
    """A list that changes is written again after all the others. When the room there runs out, the gaps are closed.

    Rows that are read are valid until the next `append` or `put`.
    """

    def __init__(self, dtype: DTypeLike) -> None:
        self._items = np.empty(0, dtype)
        self._starts, self._ends = np.empty(0, np.int64), np.empty(0, np.int64)
        self._used = self._room = 0

    def __getitem__(self, slots: Indices) -> Ragged:
        return Ragged(self._items, self._starts[slots], self._ends[slots])

    def memory(self, slots: Indices) -> Indices:
        """The bytes that each list takes, with its share of the spare room."""
        return (self[slots].sizes * (self._items.itemsize * (1 + SPARE))).astype(np.int64)

    def add_slots(self, count: int) -> None:
        self._starts, self._ends = np.pad(self._starts, (0, count)), np.pad(self._ends, (0, count))

    def clear(self, slots: Indices) -> None:
        self._starts[slots] = self._ends[slots] = 0

    def put(self, slots: Indices, rows: Ragged) -> None:
        self.clear(slots)
        self.append(slots, rows)

    def append(self, slots: Indices, rows: Ragged) -> Ragged:
        """Adds each row to its slot's list, and returns the rows as they lie there. Equal slots must be neighbours."""
        sizes, distinct = rows.sizes, slots[np.flatnonzero(np.diff(slots, prepend=-1))]
        self._make_room(sizes.sum() + self[distinct].sizes.sum())
        ends = np.empty(len(slots), np.int64)
        self._used = _append(self._items, self._starts, self._ends, self._used, slots, rows.arrays, ends)
        return Ragged(self._items, ends - sizes, ends)

    def _make_room(self, count: int) -> None:
        if self._used + count <= self._room:
            return
        slots = np.flatnonzero(self._ends > self._starts)
        slots = slots[self._starts[slots].argsort()]
        held = self[slots]
        sizes = held.sizes
        self._room = count + sizes.sum() + max(int(SPARE * sizes.sum()), LEAST_SPARE_BYTES // self._items.itemsize)
        if self._room > len(self._items):
            self._items = np.empty(UNTOUCHED * self._room, self._items.dtype)
        self._used = copy_rows(*held.arrays, self._items, 0)
        self._starts[:] = self._ends[:] = 0
        self._starts[slots], self._ends[slots] = sizes.cumsum() - sizes, sizes.cumsum()


@inner
def _append(items: NDArray[Any], starts: Indices, ends: Indices, at: int, slots: Indices, rows: Any, out: Any) -> int:
    for row in range(len(slots)):
        slot = slots[row]
        if ends[slot] != at:
            starts[slot], at = at, copy_rows(items, starts[slot : slot + 1], ends[slot : slot + 1], items, at)
        ends[slot] = out[row] = at = copy_rows(rows[0], rows[1][row : row + 1], rows[2][row : row + 1], items, at)
    return at
