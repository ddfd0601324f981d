"""Runs compiled phrase patterns (see `phrase_compiler`) over lines of symbols.

This is a backtracking matcher, as in Cox (2009), "Regular Expression Matching: the Virtual Machine Approach". No
instruction jumps back, so a try at one place takes bounded time. `re` is slow to compile hundreds of phrases and
seeks one at a time, and RE2 cannot look ahead.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agewatch.profiling.compiled import compiled, inner, subroutine, wide
from agewatch.profiling.intrinsics import lowest_bit
from agewatch.profiling.text.table import Integers

Symbols = NDArray[np.uint16]

# An instruction is an operation in its low bits, and above them a set's number or how many instructions to skip.
(
    SYMBOL,  # takes one symbol that is in the set
    FORK,  # goes on, and skips instead if that fails
    JUMP,
    UNLESS,  # a FORK over a look-ahead, which ends with REFUSE
    REFUSE,  # fails, and takes away that FORK's second choice
    AT_START,
    AT_END,
    OPEN_VALUE,
    CLOSE_VALUE,
    ACCEPT,
) = range(10)
OPERATION_BITS = 4
OPERATION = (1 << OPERATION_BITS) - 1

_FAILED = -2  # a backward match may end at -1
_DEPTH = 4  # the symbols on each side of a place that decide which phrases are tried there


class Program(NamedTuple):
    """The instructions of some patterns, each of which ends with ACCEPT."""

    code: NDArray[np.uint32]
    sets: NDArray[np.uint8]  # a row for each, with a bit for each symbol
    starts: Integers  # of each pattern in `code`, and then the end of the last


@subroutine
def _has(sets: NDArray[np.uint8], number: int, symbol: int) -> bool:
    return wide(sets[np.uint64(number), np.uint64(symbol >> 3)]) >> (symbol & 7) & 1 != 0


@subroutine
def _match(
    program: Program, pattern: int, line: Symbols, at: int, stop: int, step: int, stack: NDArray[np.int32]
) -> tuple[int, int, int]:
    """Reads from `at` toward `stop`. Returns the match's end, or _FAILED, and its value's span, or -1 and -1.

    `stack` holds the choices that are left open, and needs a row for each of the pattern's instructions.
    """
    counter, size, opened, closed = program.starts[pattern], 0, -1, -1
    while True:
        instruction, counter = wide(program.code[np.uint64(counter)]), counter + 1
        operation, argument, fits = instruction & OPERATION, instruction >> OPERATION_BITS, True
        if operation == SYMBOL:
            fits = at != stop and _has(program.sets, argument, wide(line[np.uint64(at)]))
            at += step
        elif operation == FORK or operation == UNLESS:  # noqa: SIM109 (Numba's `in` is a loop)
            top, size = np.uint64(size), size + 1
            stack[top, 0], stack[top, 1], stack[top, 2], stack[top, 3] = counter + argument, at, opened, closed
        elif operation == JUMP:
            counter += argument
        elif operation == REFUSE:
            while stack[size - 1, 0] != counter:
                size -= 1
            size, fits = size - 1, False
        elif operation == OPEN_VALUE:
            opened = at if opened < 0 else opened
        elif operation == CLOSE_VALUE:
            closed = at if closed < 0 else closed
        elif operation == ACCEPT:
            return at, opened, closed
        else:
            fits = at == (0 if operation == AT_START else stop)
        if not fits:
            if not size:
                return _FAILED, -1, -1
            top, size = np.uint64(size - 1), size - 1
            counter, at, opened, closed = stack[top, 0], stack[top, 1], stack[top, 2], stack[top, 3]


@compiled
def _first_end(
    code: NDArray[np.uint32], sets: NDArray[np.uint8], starts: Integers, line: Symbols, first: int, last: int, stop: int
) -> int:
    stack = np.empty((len(code), 4), np.int32)
    for at in range(first, last + 1):
        end, _, _ = _match(Program(code, sets, starts), wide(0), line, at, stop, wide(1), stack)
        if end != _FAILED:
            return end
    return -1


class Pattern:
    """The first pattern of a program."""

    def __init__(self, program: Program) -> None:
        self._program = program

    def end(self, line: Symbols, start: int) -> int:
        """That of a match at `start`, or -1."""
        return _first_end(*self._program, line, start, start, len(line))

    def is_in(self, line: Symbols, start: int, stop: int) -> bool:
        """Whether it matches between two places. A look-ahead sees nothing past `stop`."""
        stop = min(stop, len(line))
        return _first_end(*self._program, line, start, stop, stop) >= 0


@inner
def _mark_sets(program: Program, depths: NDArray[np.uint8], by_set: Integers) -> None:
    """Sets a pattern's bit for each set and each depth at which it may read that set, outside look-aheads.

    `depths` gets a bit for each number of symbols that may precede an instruction. Past its end a pattern allows any
    symbol, for which the last row of `by_set` stands.
    """
    for pattern in range(len(program.starts) - 1):
        depths[program.starts[pattern]] = 1
        for at in range(program.starts[pattern], program.starts[pattern + 1]):
            operation, argument, here = program.code[at] & OPERATION, program.code[at] >> OPERATION_BITS, depths[at]
            for depth in range(_DEPTH if here else 0):
                if operation == SYMBOL and here >> depth & 1:
                    by_set[argument, depth, pattern >> 6] |= 1 << (pattern & 63)
                elif operation == ACCEPT and here & (2 << depth) - 1:
                    by_set[-1, depth, pattern >> 6] |= 1 << (pattern & 63)
            if operation in (FORK, JUMP, UNLESS):
                depths[at + 1 + argument] |= here
            if operation not in (JUMP, UNLESS, ACCEPT):
                depths[at + 1] |= here << (operation == SYMBOL)


@inner
def _mark_symbols(sets: NDArray[np.uint8], by_set: Integers, by_symbol: Integers) -> None:
    for number in range(len(sets)):
        for symbol in range(len(by_symbol)):
            if _has(sets, number, symbol):
                for column in range(by_set.shape[1]):
                    by_symbol[symbol, column] |= by_set[number, column]


def _allowed(program: Program) -> Integers:
    """For each symbol and each depth, a bit for each pattern that may have that symbol so far from its start."""
    by_set = np.zeros((len(program.sets) + 1, _DEPTH, -(-(len(program.starts) - 1) // 64)), np.int64)
    _mark_sets(program, np.zeros(len(program.code), np.uint8), by_set)
    by_symbol = by_set[-1:].repeat(8 * program.sets.shape[1], axis=0)
    rows = by_set.reshape(len(by_set), -1)
    used = np.unique(rows[:-1].nonzero()[0])
    _mark_symbols(program.sets[used], rows[used], by_symbol.reshape(len(by_symbol), -1))
    return by_symbol


@inner
def _search(
    forward: Program,
    backward: Program,
    allowed: Integers,
    may_start: NDArray[np.bool_],
    symbols: Symbols,
    ends: Integers,
    stack: NDArray[np.int32],
    found: Integers,
) -> int:
    """Returns the number of matches, of which it writes as many as there is room for.

    `allowed` has a table for every 64 patterns: by symbol, and by depth after and then before a place.
    """
    size = 0
    for number in range(len(ends)):
        line = symbols[ends[number - 1] if number else 0 : ends[number]]
        for at in range(len(line)):
            if not may_start[line[at]]:
                continue
            for word in range(len(allowed)):
                phrases, table = -1, allowed[word]
                for depth in range(_DEPTH):  # any symbol will do for those beyond the line
                    phrases &= table[line[np.uint64(min(at + depth, len(line) - 1))], depth]
                    phrases &= table[line[np.uint64(max(at - 1 - depth, 0))], _DEPTH + depth]
                while phrases:
                    phrase, phrases = 64 * word + lowest_bit(phrases), phrases & phrases - 1
                    end, opened, closed = _match(forward, phrase, line, at, len(line), wide(1), stack)
                    if (
                        end == _FAILED
                        or _match(backward, phrase, line, at - 1, wide(-1), wide(-1), stack)[0] == _FAILED
                    ):
                        continue
                    for column, value in enumerate((number, phrase, at, end, opened, closed)):
                        found[min(size, len(found) - 1), column] = value
                    size += 1
    return size


class PatternSet:
    """Finds every place at which a pattern of `forward` starts, and which its partner in `backward` precedes.

    A table of the symbols that each pair allows near that place leaves few to be tried.
    """

    def __init__(self, forward: Program, backward: Program) -> None:
        allowed = np.concatenate([_allowed(forward), _allowed(backward)], axis=1)
        self._tables = forward, backward, allowed.transpose(2, 0, 1).copy(), np.count_nonzero(allowed[:, 0], axis=1) > 0
        self._longest = max(int(np.diff(each.starts).max(initial=0)) for each in (forward, backward))

    def matches(self, symbols: Symbols, ends: Integers) -> Integers:
        """A row for each: its line, its pattern, its span and its value's span. The lines stop at `ends`."""
        stack, size = np.empty((self._longest, 4), np.int32), len(ends) + 32
        while True:
            found = np.empty((size, 6), np.int64)
            if (size := _search(*self._tables, symbols, ends, stack, found)) <= len(found):
                return found[:size]
