"""A hash table that numbers the distinct strings between white space, with no Python object for any of them."""

import secrets

import numpy as np
from numpy.typing import NDArray

from agewatch.profiling.compiled import compiled, prefetch, wide, wrapped
from agewatch.profiling.features.bags import Entries, Integers

Bytes = NDArray[np.uint8]

_NUMBER_BITS = 21
_BYTES_A_STRING = 16  # on average
_AHEAD = 24  # strings
_SPACE = ord(" ")


@compiled
def _split(text: Bytes, breaks: Bytes, end: int, salt: int, keys: Integers, stops: Entries, ends: Integers) -> None:
    """Gives each string a hash and the place where it stops, and each group the number of strings up to its end."""
    strings = groups = inside = key = 0
    for at in range(len(text)):
        byte = wide(text[at])
        keys[np.uint32(strings)], stops[np.uint32(strings)] = key, at
        letter = 1 - breaks[np.uint8(byte)]
        strings += inside > letter
        inside = letter
        mixed = wrapped(key ^ (byte + 256), salt)
        key = (mixed << 27 | (mixed >> 37) & 0x7FFFFFF) & -letter
        if byte == end:
            ends[groups] = strings
            groups += 1


@compiled
def _number(
    text: Bytes,
    breaks: Bytes,
    salt: int,
    keys: Integers,
    stops: Entries,
    slots: Integers,
    held: Bytes,
    offsets: Entries,
    size: int,
) -> int:
    """Replaces each hash by its string's number, and returns the table's new size.

    A slot holds a number and the bits of the hash that the slot's place does not tell.
    """
    mask = len(slots) - 1
    for i in range(len(keys)):
        prefetch(slots, (wrapped(keys[min(i + _AHEAD, len(keys) - 1)], salt) >> (64 - _NUMBER_BITS)) & mask)
        key = wrapped(keys[i], salt)
        slot, tag = (key >> (64 - _NUMBER_BITS)) & mask, key << _NUMBER_BITS
        while slots[slot] and (slots[slot] ^ tag) >> _NUMBER_BITS:
            slot = (slot + 1) & mask
        if not slots[slot]:
            start = stop = wide(stops[i])
            while start and not breaks[text[start - 1]]:
                start -= 1
            to = wide(offsets[size]) - start
            for at in range(start, stop):
                held[to + at] = text[at]
            held[to + stop] = _SPACE
            size += 1
            slots[slot], offsets[size] = tag | size, to + stop + 1
        keys[i] = (slots[slot] & ((1 << _NUMBER_BITS) - 1)) - 1
    return size


@compiled
def _gather(numbers: Integers, held: Bytes, offsets: Entries, out: Bytes) -> None:
    size = 0
    for number in numbers:
        for at in range(wide(offsets[number]), wide(offsets[number + 1])):
            out[size] = held[at]
            size += 1


class Table:
    """Holds up to `capacity` strings, a power of two up to 2^20. The byte `end` ends a group of them."""

    def __init__(self, capacity: int, end: bytes) -> None:
        self.size = 0
        self._end = end[0]
        self._breaks = np.zeros(256, np.uint8)
        self._breaks[list(b" \t\n\r\v\f" + end)] = 1
        # A secret salt keeps anyone from writing strings that collide. No result depends on it.
        self._salt = secrets.randbits(62) | 1 << 62 | 1
        self._slots = np.zeros(2 * capacity, np.int64)
        self._offsets = np.zeros(capacity + 1, np.uint32)
        self._held = np.empty(capacity * _BYTES_A_STRING, np.uint8)

    def has_room(self, strings: int, size: int) -> bool:
        """For that many new strings of `size` bytes in all, separators included."""
        return self.size + strings < len(self._offsets) and int(self._offsets[self.size]) + size <= len(self._held)

    def number(self, text: bytes) -> tuple[Integers, Integers]:
        """The numbers of the strings in UTF-8 `text`, and where each group's numbers end. Check for room first.

        New strings take the next numbers in turn.
        """
        letters, most = np.frombuffer(text, np.uint8), len(text) // 2 + 1
        groups = np.count_nonzero(letters == self._end)
        keys, stops, ends = np.empty(most, np.int64), np.empty(most, np.uint32), np.empty(groups, np.int64)
        _split(letters, self._breaks, self._end, self._salt, keys, stops, ends)
        keys = keys[: ends[-1]]
        table = self._slots, self._held, self._offsets, self.size
        self.size = _number(letters, self._breaks, self._salt, keys, stops, *table)
        return keys, ends

    def strings(self, numbers: Integers) -> list[str]:
        out = np.empty((self._offsets[numbers + 1] - self._offsets[numbers]).sum(), np.uint8)
        _gather(numbers, self._held, self._offsets, out)
        return str(out.data, "utf-8", "surrogatepass").split(" ")[:-1]
