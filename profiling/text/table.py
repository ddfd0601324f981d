"""Hash tables of strings that lie in an array of code points, with no Python object for any string."""

import secrets
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from agewatch.profiling.compiled import compiled, inner, subroutine, wide
from agewatch.profiling.intrinsics import eight, prefetch, stirred
from agewatch.profiling.text.characters import PADDING, Codes
from agewatch.profiling.text.column import Column

Numbers = NDArray[np.uint32]
Integers = NDArray[np.int64]
Strings = NDArray[np.uint32]  # a row for each: its start, its end, and a kind that tells equal spellings apart

_NUMBER_BITS = 24
_NUMBER_MASK = (1 << _NUMBER_BITS) - 1
_AHEAD = 32  # strings
# Secret salts keep anyone from writing strings that collide. No result depends on them.
_SALTS = np.array([secrets.randbits(62) | 1 << 62 | 1 for _ in range(4)])
_STRIDE = 8  # characters hashed at a time
# For each length up to _STRIDE, masks that keep that many characters, two to a word.
_MASKS = np.tril(np.full((_STRIDE + 1, _STRIDE), -1, np.int32), -1).view(np.int64)


@subroutine
def _key(text: Codes, at: int, end: int, kind: int, salts: Integers) -> int:
    key = kind | (end - at) << 8
    while at < end:
        masks = _MASKS[np.uint64(min(end - at, _STRIDE))]
        head = stirred(eight(text, at) & masks[0] ^ salts[0], eight(text, at + 2) & masks[1] ^ salts[1])
        tail = stirred(eight(text, at + 4) & masks[2] ^ salts[2], eight(text, at + 6) & masks[3] ^ salts[3])
        key = stirred(head ^ key, tail ^ salts[0])
        at += _STRIDE
    return key


@subroutine
def _slot(key: int, slots: Integers) -> int:
    """That which holds a key, or the empty one where it would be. A slot has a key's high bits, and a number plus 1."""
    slot = key & len(slots) - 1
    while slots[np.uint64(slot)] and slots[np.uint64(slot)] >> _NUMBER_BITS != key >> _NUMBER_BITS:
        slot = (slot + 1) & len(slots) - 1
    return slot


@inner
def _hash(text: Codes, strings: Strings, salts: Integers, keys: Integers) -> None:
    for i in range(len(keys)):
        keys[i] = _key(text, wide(strings[i, 0]), wide(strings[i, 1]), wide(strings[i, 2]), salts)


@inner
def _number(keys: Integers, slots: Integers, size: int, numbers: Numbers, new: Integers) -> int:
    """Returns how many keys were new."""
    found = 0
    for i in range(len(keys)):
        prefetch(slots, keys[np.uint64(min(i + _AHEAD, len(keys) - 1))] & len(slots) - 1)
        slot = np.uint64(_slot(keys[i], slots))
        if not slots[slot]:
            new[found], found = i, found + 1
            slots[slot] = keys[i] & ~_NUMBER_MASK | size + found
        numbers[i] = (slots[slot] & _NUMBER_MASK) - 1
    return found


@compiled
def _find_all(text: Codes, spaces: Integers, last: int, salts: Integers, slots: Integers) -> Integers:
    found = np.empty(len(spaces) - 1, np.int64)
    for i in range(len(found)):
        found[i] = _key(text, max(spaces[i] + 1, spaces[i + 1] - last), spaces[i + 1], wide(0), salts)
        prefetch(slots, found[i] & len(slots) - 1)
    for i in range(len(found)):
        found[i] = (slots[np.uint64(_slot(found[i], slots))] & _NUMBER_MASK) - 1
    return found


@compiled
def _find(padded: bytes, salts: Integers, slots: Integers) -> int:
    text = np.frombuffer(padded, np.uint32)
    return wide(slots[_slot(_key(text, wide(0), len(text) - PADDING, wide(0), salts), slots)] & _NUMBER_MASK) - 1


class Table:
    """Gives up to `capacity` distinct strings the numbers from 0 up. It keeps only their hashes.

    A text must end with PADDING.
    """

    def __init__(self, capacity: int) -> None:
        self.size, self._capacity = 0, capacity
        self._slots = np.zeros(1 << (3 * capacity // 2).bit_length(), np.int64)

    def number(self, text: Codes, strings: Strings) -> tuple[Numbers, Integers]:
        """Each string's number, and the places of those that took new ones. There must be room for all to be new."""
        size = len(strings)
        if self.size + size > self._capacity:
            raise ValueError("the table may not have room for these strings")
        keys, numbers, new = np.empty(size, np.int64), np.empty(size, np.uint32), np.empty(size, np.int64)
        _hash(text, strings, _SALTS, keys)
        found = _number(keys, self._slots, self.size, numbers, new)
        self.size += found
        return numbers, new[:found]

    def find(self, string: str) -> int:
        """The number of one string of kind 0, or -1."""
        return _find((string + " " * PADDING).encode("utf-32-le", "surrogatepass"), _SALTS, self._slots)

    def find_all(self, strings: Column, last: int | None = None) -> Integers:
        """`find` for each string, or for its `last` so many characters."""
        return _find_all(strings.padded, strings.spaces, last or len(strings.codes), _SALTS, self._slots)


class WordLists:
    """Looks up many words at once in lists, each given as a text with spaces between its words, and some bits."""

    def __init__(self, lists: Iterable[tuple[str, int]], kind: type[np.integer] = np.int64) -> None:
        lists = [(words, bits) for words, bits in lists if words]
        sizes = [words.count(" ") + 1 for words, _ in lists]
        every = Column.of([words for words, _ in lists])
        self._table = Table(sum(sizes) + 1)
        numbers, _ = self._table.number(every.padded, every.strings())
        self._bits = np.zeros(self._table.size + 1, kind)  # the last is for a word on no list
        np.bitwise_or.at(self._bits, numbers, np.array([bits for _, bits in lists], kind).repeat(sizes))

    def bits_of(self, word: str) -> int:
        """Those of the lists that one word is on."""
        bits: int = self._bits.item(self._table.find(word))
        return bits

    def bits(self, words: Column, last: int | None = None) -> NDArray[np.integer]:
        """For each word, or for its `last` so many letters, the bits of the lists that it is on."""
        return self._bits[self._table.find_all(words, last)]
