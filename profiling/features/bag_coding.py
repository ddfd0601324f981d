"""A lossless code that stores a bag in about two fifths of its size.

Terms are sorted hashes, so the gaps between them are near geometric, which a Rice code fits. A few weights make up most
of a bag, so those are listed, the commonest first, and an entry gives its weight's rank in an Elias gamma code.

The bits, from the lowest of each byte:

    21   the number of entries
    9    how many of them are counts, whose gaps are so small that their Rice parameter is 0
    5    the Rice parameter of the other gaps
    5    the number of listed weights, and then 12 for each
    for each entry: its gap, and its weight's rank; the rank after the list's last is followed by the weight itself
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agewatch.profiling.compiled import inner, subroutine, wide
from agewatch.profiling.features.terms import RESERVED, TERMS, WEIGHT_BITS, WEIGHT_MASK
from agewatch.profiling.intrinsics import eight, highest_bit, lowest_bit, put_eight
from agewatch.profiling.ragged import Ragged
from agewatch.profiling.text.table import Integers

Bytes = NDArray[np.uint8]

_MOST_LISTED = 30
_SAMPLE_STEP = 8  # between the entries whose weights are counted for the list
_HEADER_BITS = 40
_PADDING = 80  # lets a loop read a whole list of weights, or eight bytes, past the end
_LONGEST_RUN = 8  # zeros that are written together with the rest of an entry, which must fit 56 bits


@subroutine
def _commonest_weights(entries: NDArray[np.uint32], tally: Integers, distinct: Integers) -> int:
    """Writes them to `distinct`, and returns how many to list. `tally` is all zeros, before and after."""
    found = 0
    for entry in entries:
        distinct[found] = entry & WEIGHT_MASK
        found += tally[entry & WEIGHT_MASK] == 0
        tally[entry & WEIGHT_MASK] += 1
    for listed in range(found):  # an insertion sort
        weight, at = distinct[listed], listed
        while at and tally[distinct[at - 1]] < tally[weight]:
            distinct[at] = distinct[at - 1]
            at -= 1
        distinct[at] = weight
    for weight in distinct[:found]:
        tally[weight] = 0
    return min(found, _MOST_LISTED)


@subroutine
def _gamma(rank: int) -> tuple[int, int]:
    """The bits of a rank's code, and how many they are."""
    width = highest_bit(rank)
    return ((rank - (1 << width)) << 1 | 1) << width, 2 * width + 1


@subroutine
def _write(out: Bytes, at: int, held: int, bits: int, size: int) -> tuple[int, int]:
    """Appends `size` bits at bit `at`. `held` is what its byte has so far. Returns the next `at` and `held`."""
    held |= bits << (at & 7)
    put_eight(out, at >> 3, held)
    return at + size, held >> ((at & 7) + size & ~7)


@subroutine
def _encode(entries: NDArray[np.uint32], codes: Integers, distinct: Integers, out: Bytes) -> int:
    """Returns the number of bytes, or -1. `codes` has an item for each weight, and is all zeros between bags."""
    counts = 0
    while counts < len(entries) and entries[counts] >> WEIGHT_BITS < RESERVED:
        counts += 1
    rice = highest_bit(TERMS // (len(entries) - counts + 1) | 1)
    listed = distinct[: _commonest_weights(entries[counts::_SAMPLE_STEP], codes, distinct)]
    header = len(entries) | counts << 21 | rice << 30 | len(listed) << 35
    at, held = _write(out, wide(0), wide(0), header, wide(_HEADER_BITS))
    for rank in range(len(listed)):
        at, held = _write(out, at, held, listed[rank], wide(WEIGHT_BITS))
        bits, size = _gamma(rank + 1)
        codes[listed[rank]] = bits << 4 | size
    last, (unlisted, unlisted_size) = -1, _gamma(len(listed) + 1)
    for place in range(np.uint64(len(entries))):
        term, weight = wide(entries[place] >> WEIGHT_BITS), wide(entries[place] & WEIGHT_MASK)
        if term <= last:
            return -1
        low, gap, last = rice * (term >= RESERVED), term - last - 1, term
        zeros = gap >> low
        while zeros > _LONGEST_RUN:
            at, held = _write(out, at, held, wide(0), wide(_LONGEST_RUN))
            zeros -= _LONGEST_RUN
        bits, size = wide(codes[np.uint64(weight)] >> 4), wide(codes[np.uint64(weight)] & 15)
        if not size:
            bits, size = unlisted | weight << unlisted_size, unlisted_size + WEIGHT_BITS
        bits = ((bits << low | gap & ((1 << low) - 1)) << 1 | 1) << zeros
        at, held = _write(out, at, held, bits, size + low + 1 + zeros)
    for weight in listed:
        codes[weight] = 0
    return (at + 7) >> 3


@subroutine
def _read(code: Bytes, at: int) -> int:
    """At least the 57 bits from bit `at` on."""
    return eight(code, at >> 3) >> (at & 7)


@subroutine
def _decode(code: Bytes, size: int, entries: NDArray[np.uint32]) -> bool:
    """Returns whether the entries took up exactly `size` bytes."""
    header = _read(code, wide(0))
    counts, rice, listed = header >> 21 & 511, header >> 30 & 31, header >> 35 & 31
    at, term = _HEADER_BITS + WEIGHT_BITS * listed, -1
    for place in range(np.uint64(len(entries))):
        low, bits = rice * (wide(place) >= counts), _read(code, at)
        while at < 8 * size and not bits & ((2 << _LONGEST_RUN) - 1):
            at, term = at + _LONGEST_RUN, term + (_LONGEST_RUN << low)
            bits = _read(code, at)
        if at >= 8 * size:
            return False
        zeros = lowest_bit(bits)
        term += (zeros << low | bits >> 1 >> zeros & ((1 << low) - 1)) + 1
        bits = bits >> low + 1 >> zeros
        width = lowest_bit(bits | 1 << 5)
        rank = 1 << width | bits >> width + 1 & ((1 << width) - 1)
        at += zeros + low + 2 + 2 * width
        if rank <= listed:
            weight = _read(code, _HEADER_BITS + WEIGHT_BITS * (rank - 1))
        else:
            weight, at = bits >> 2 * width + 1, at + WEIGHT_BITS
        entries[place] = term << WEIGHT_BITS | weight & WEIGHT_MASK
    return (at + 7) >> 3 == size


@inner
def _encode_all(bags: Any, codes: Integers, distinct: Integers, out: Bytes, sizes: Integers) -> bool:
    (entries, starts, ends), at = bags, 0
    for bag in range(len(sizes)):
        if ends[bag] > starts[bag]:
            sizes[bag] = _encode(entries[starts[bag] : ends[bag]], codes, distinct, out[at:])
        if sizes[bag] < 0:
            return False
        at += sizes[bag]
    return True


@inner
def _decode_all(codes: Any, bags: Any) -> bool:
    (code, starts, ends), (entries, firsts, lasts) = codes, bags
    for bag in range(len(firsts)):
        size = ends[bag] - starts[bag]
        if size and not _decode(code[starts[bag] :], size, entries[firsts[bag] : lasts[bag]]):
            return False
    return True


def compress_many(bags: Sequence[bytes]) -> Ragged:
    """Raises ValueError if the terms are not in order."""
    rows, (codes, distinct) = Ragged.of(bags), np.zeros((2, WEIGHT_MASK + 2), np.int64)
    out, sizes = np.empty(8 * rows.sizes.sum() + 2 * _PADDING * len(rows), np.uint8), np.zeros(len(rows), np.int64)
    if not _encode_all(rows.arrays, codes, distinct, out, sizes):
        raise ValueError("the entries are not a bag")
    return Ragged.of_sizes(out, sizes)


def expand_many(codes: Sequence[bytes]) -> Ragged:
    """The inverse of `compress_many`. Raises ValueError if a code is cut short or too long."""
    rows = Ragged.of([*codes, bytes(_PADDING)], np.uint8)[:-1]
    heads = rows.items[rows.starts[:, None] + np.arange(3)] @ (1 << np.array([0, 8, 16]))
    sizes = np.minimum(heads % (1 << 21), 8 * rows.sizes)  # no entry takes under a bit
    bags = Ragged.of_sizes(np.empty(sizes.sum(), np.uint32), sizes)
    if not _decode_all(rows.arrays, bags.arrays):
        raise ValueError("the compressed bag is damaged")
    return bags


def compress(bag: bytes) -> bytes:
    return compress_many([bag])[0]


def expand(code: bytes) -> bytes:
    return expand_many([code])[0]
