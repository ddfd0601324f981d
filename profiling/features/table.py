"""A hash table that numbers the distinct strings between white space, with no Python object for any of them."""

import secrets
from typing import Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from agewatch.profiling.compiled import compiled, eight, prefetch, stirred, wide
from agewatch.profiling.features.bags import Entries, Integers
from agewatch.profiling.features.column import SPACE

Bytes = NDArray[np.uint8]
Item = TypeVar("Item", np.uint8, np.uint32)

WHITE_SPACE = b" \t\n\r\v\f"
END = b"\v"  # of a group of strings

_END = END[0]
_BREAKS = np.isin(np.arange(256), list(WHITE_SPACE)).astype(np.uint8)
_NUMBER_BITS = 24
_AHEAD = 48  # strings


class CacheFull(Exception):
    """A cache has no room left. It is spoilt, and its owner starts a new one."""


class Numbered(NamedTuple):
    numbers: Entries
    ends: Integers  # where each group's numbers end
    stops: Integers  # where in the text each group's END is
    new: Bytes  # the strings that took new numbers, in order, each followed by a space


@compiled
def _split(text: Bytes, size: int, edges: Entries, ends: Integers, stops: Integers) -> int:
    """Finds where each string starts and stops, and how many there are up to each group's end and in all."""
    found = groups = 0
    before = 1
    for at in range(np.uint64(size)):
        edges[np.uint64(found)] = at
        outside = wide(_BREAKS[text[at]])
        found += outside ^ before
        before = outside
        if text[at] == _END:
            ends[groups], stops[groups] = found >> 1, at
            groups += 1
    return found >> 1


@compiled
def _hash(text: Bytes, edges: Entries, salts: Integers, keys: Integers) -> None:
    first, second, third = salts[0], salts[1], salts[2]
    for i in range(len(keys)):
        start, stop = wide(edges[2 * i]), wide(edges[2 * i + 1])
        key = stirred(stop - start ^ third, first)
        while stop - start > 16:
            key = stirred(eight(text, start) ^ first, eight(text, start + 8) ^ key)
            start += 16
        head = eight(text, start) << 8 * max(8 - (stop - start), 0)  # drops the bytes past the string's end
        tail = eight(text, max(stop - 8, start)) & -wide(stop - start > 8)
        keys[i] = stirred(stirred(head ^ second, tail ^ key), third)


@compiled
def _number(
    text: Bytes, edges: Entries, keys: Integers, slots: Integers, size: int, grow: bool, numbers: Entries, new: Bytes
) -> tuple[int, int]:
    """Returns the table's new size, or -1 if it is full, and the length of `new`.

    A slot holds a number and the high bits of the hash; its place tells the low ones.
    """
    mask, last, written = len(slots) - 1, len(keys) - 1, 0
    for i in range(len(keys)):
        prefetch(slots, keys[np.uint64(min(i + _AHEAD, last))] & mask)
        slot, tag = keys[i] & mask, keys[i] >> _NUMBER_BITS
        held = slots[np.uint64(slot)]
        while held >> _NUMBER_BITS != tag or not held:
            if held:
                slot = (slot + 1) & mask
            elif not grow:
                break
            elif 2 * size == len(slots):
                return -1, 0
            else:
                size += 1
                slots[slot] = tag << _NUMBER_BITS | size
                for at in range(edges[2 * i], edges[2 * i + 1]):
                    new[np.uint64(written)] = text[at]
                    written += 1
                new[written] = SPACE
                written += 1
            held = slots[np.uint64(slot)]
        numbers[i] = (held & ((1 << _NUMBER_BITS) - 1)) - 1
    return size, written


class Table:
    """Numbers at least `capacity` strings, which must be under 2^23. It keeps only their hashes."""

    def __init__(self, capacity: int) -> None:
        self.size = 0
        # Secret salts keep anyone from writing strings that collide. No result depends on them.
        self._salts = np.array([secrets.randbits(62) | 1 << 62 | 1 for _ in range(3)])
        self._slots = np.zeros(2 << (capacity - 1).bit_length(), np.int64)

    def number(self, text: bytes, *, grow: bool = True) -> Numbered:
        """The strings of a text that ends in white space. Raises CacheFull.

        New ones take the next numbers, or the largest there is if the table is not to `grow`.
        """
        letters = np.frombuffer(text + bytes(8), np.uint8)
        edges = np.empty(len(text) + 1, np.uint32)
        ends, stops = np.empty((2, np.count_nonzero(letters == _END)), np.int64)
        strings = _split(letters, len(text), edges, ends, stops)
        keys, numbers, new = np.empty(strings, np.int64), np.empty(strings, np.uint32), np.empty(len(text), np.uint8)
        _hash(letters, edges, self._salts, keys)
        self.size, written = _number(letters, edges, keys, self._slots, self.size, grow, numbers, new)
        if self.size < 0:
            raise CacheFull
        return Numbered(numbers, ends, stops, new[:written])


class Lists(Generic[Item]):
    """Up to `capacity` numbered lists, end to end in one array of `room` items."""

    def __init__(self, capacity: int, room: int, kind: type[Item]) -> None:
        self.size = 0
        self.offsets = np.zeros(capacity + 1, np.uint32)  # list n is `items[offsets[n] : offsets[n + 1]]`
        self.items: NDArray[Item] = np.zeros(room + 2, kind)  # a loop may read two past the end

    def extend(self, items: NDArray[Item], ends: Integers) -> None:
        """Adds the lists that end at these places in `items`. Raises CacheFull."""
        held = int(self.offsets[self.size])
        if held + len(items) + 2 > len(self.items):
            raise CacheFull
        self.items[held : held + len(items)] = items
        self.offsets[self.size + 1 : self.size + 1 + len(ends)] = ends + held
        self.size += len(ends)

    def joined(self, numbers: Integers) -> NDArray[Item]:
        """These lists, one after another."""
        starts = self.offsets[numbers].astype(np.int64)
        sizes = self.offsets[numbers + 1] - starts
        found: NDArray[Item] = self.items[np.arange(sizes.sum()) + (starts + sizes - sizes.cumsum()).repeat(sizes)]
        return found
