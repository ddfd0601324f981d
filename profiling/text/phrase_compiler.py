"""Turns parsed phrases into programs for `phrase_matcher`."""

import threading
from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from agewatch.profiling.text import phrase_matcher as matcher
from agewatch.profiling.text.phrase_grammar import EDGES, Choice, Group, Phrase
from agewatch.profiling.text.phrase_matcher import OPERATION, OPERATION_BITS, Program

Code = bytes  # instructions, which mean the same wherever they are put
SymbolSet = int  # with a bit for each symbol

_SIZE = 4  # bytes an instruction


def _instruction(operation: int, argument: int = 0) -> Code:
    return (argument << OPERATION_BITS | operation).to_bytes(_SIZE, "little")


def _over(operation: int, code: Code) -> Code:
    """The code, after an instruction that may skip it."""
    return _instruction(operation, len(code) // _SIZE) + code


def _unless(code: Code) -> Code:
    return _over(matcher.UNLESS, code + _instruction(matcher.REFUSE))


class Compiler:
    """`named` gives the phrases of a name, and `matched` those of the `symbols` that a word of a pattern matches.

    A `backward` program reads a line from right to left, and must have no look-ahead.
    """

    def __init__(
        self,
        named: Callable[[str], Choice],
        matched: Callable[[str], SymbolSet],
        symbols: int,
        *,
        backward: bool = False,
    ) -> None:
        self._matched, self._set_bytes, self._step = matched, symbols // 8 + 1, -1 if backward else 1
        self._edges = dict(zip(EDGES[:: self._step], (matcher.AT_START, matcher.AT_END), strict=True))
        self._named_alternatives = cache(lambda name: self._alternatives(named(name)))
        self._named_code = cache(lambda name: self._either(*self._named_alternatives(name)))
        self._word_code = cache(self._word)
        self._sets: dict[SymbolSet, int] = {}
        self._lock = threading.Lock()

    def program(self, patterns: Sequence[Choice]) -> Program:
        with self._lock:
            codes = [self._either(*self._alternatives(each)) + _instruction(matcher.ACCEPT) for each in patterns]
            sets = list(self._sets)
        code = np.frombuffer(b"".join(codes), "<u4").astype(np.uint32)
        # A program keeps only the sets that it reads, under new numbers.
        reads = np.flatnonzero(code & OPERATION == matcher.SYMBOL)
        numbers = code[reads] >> OPERATION_BITS
        is_read = np.bincount(numbers) > 0
        code[reads] = (is_read.cumsum() - 1)[numbers] << OPERATION_BITS | matcher.SYMBOL
        rows = bytearray().join(sets[at].to_bytes(self._set_bytes, "little") for at in np.flatnonzero(is_read).tolist())
        starts = np.cumsum([0, *map(len, codes)]) // _SIZE
        return Program(code, np.frombuffer(rows, np.uint8).reshape(-1, self._set_bytes), starts)

    def _alternatives(self, choice: Choice) -> tuple[list[Code], SymbolSet]:
        """The code of the phrases of several words, and the symbols of those that are one word."""
        longer: list[Code] = []
        symbols = 0
        for phrase in choice:
            only = phrase[0] if len(phrase) == 1 else None
            if isinstance(only, str) and only not in EDGES:
                symbols |= self._matched(only)
            elif isinstance(only, Group) and only.name:
                longer += self._named_alternatives(only.name)[0]
                symbols |= self._named_alternatives(only.name)[1]
            else:
                longer.append(self._phrase(phrase))
        return longer, symbols

    def _either(self, longer: list[Code], symbols: SymbolSet) -> Code:
        """Tries the longer phrases first, in their order."""
        *others, code = dict.fromkeys([*longer, self._one_of(symbols)] if symbols or not longer else longer)
        for other in reversed(others):
            code = _over(matcher.FORK, other + _instruction(matcher.JUMP, len(code) // _SIZE)) + code
        return code

    def _phrase(self, phrase: Phrase) -> Code:
        parts = phrase[:: self._step]
        return b"".join([self._word_code(part) if isinstance(part, str) else self._group(part) for part in parts])

    def _word(self, word: str) -> Code:
        return _instruction(self._edges[word]) if word in EDGES else self._one_of(self._matched(word))

    def _one_of(self, symbols: SymbolSet) -> Code:
        return _instruction(matcher.SYMBOL, self._sets.setdefault(symbols, len(self._sets)))

    def _group(self, group: Group) -> Code:
        if group.opener == "[":
            longer, symbols = self._alternatives(group.choice)
            once, code = self._either(list(filter(None, longer)), symbols), b""  # an empty one would multiply the tries
            for _ in range(group.most):
                code = _over(matcher.FORK, once + code)
            return code
        inside = self._named_code(group.name) if group.name else self._either(*self._alternatives(group.choice))
        match group.opener:
            case "{":
                return _instruction(matcher.OPEN_VALUE) + inside + _instruction(matcher.CLOSE_VALUE)
            case "!(":
                return _unless(inside)
            case "&(":
                return _unless(_unless(inside))
        return inside
