"""Joins *loose lines* from tokens that were each spelled alone, which is far quicker than writing a text's line.

A loose line has a line's symbols (see `phrase_lines`), but no sign other than a comma for each run of pauses. It starts
and ends with one. The parts of a number stay apart, and the words of a quotation stay in.
"""

from itertools import repeat

import numpy as np
from numpy.typing import NDArray

from agewatch.profiling.compiled import inner
from agewatch.profiling.text.phrase_grammar import PAUSES, is_sign
from agewatch.profiling.text.phrase_lines import SIGNS, LineWriter
from agewatch.profiling.text.phrase_matcher import Symbols
from agewatch.profiling.text.table import Integers, Numbers

PAUSE = ","

_NOTHING, _END = -1, -2  # in place of a symbol: a sign, and the end of a piece
_END_MARK = "|"  # no line holds one
_TOO_COMMON = ("1", "2", "1º", "2º")  # in letters, to be anchors. They are too small to be ages.


@inner
def _join(
    symbols: Symbols,
    edges: Integers,
    pause: int,
    pieces: Numbers,
    opens: NDArray[np.bool_],
    spans: Integers,
    lines: Symbols,
    ends: Integers,
) -> None:
    size = np.uint64(0)
    for line in range(len(spans)):
        lines[size], follows_pause = pause, True
        size += np.uint64(1)
        for token in range(np.uint64(spans[line, 0]), np.uint64(spans[line, 1])):
            lines[size] = pause
            size += np.uint64(opens[token] & ~follows_pause)
            follows_pause |= opens[token]
            piece = np.uint64(pieces[token])
            for at in range(np.uint64(edges[piece]), np.uint64(edges[piece + np.uint64(1)])):
                lines[size], is_pause = symbols[at], symbols[at] == pause
                size += np.uint64(~(is_pause & follows_pause))
                follows_pause = is_pause
        lines[size] = pause
        size += np.uint64(~follows_pause)
        ends[line] = size


class Pieces:
    """A growing list of the pieces that tokens give to a loose line, in one book's symbols."""

    def __init__(self, writer: LineWriter, atoms: list[str]) -> None:
        self._words, codes = writer.words, writer.book.codes
        self._pause, self._unnamed = codes[PAUSE], codes["*"]
        self._codes = codes | dict.fromkeys([*filter(is_sign, codes), *SIGNS.values(), "½"], _NOTHING)
        self._codes |= dict.fromkeys(PAUSES, self._pause) | {_END_MARK: _END, "1000+": codes["2000"]}
        self._codes |= {f"{ten}+": codes[str(ten)] for ten in range(10, 100, 10)}
        self._too_common = np.isin(np.arange(writer.book.size), [codes[word] for word in _TOO_COMMON])
        self._symbols, self._edges = np.empty(0, np.uint16), np.zeros(1, np.int64)
        self._is_weak = np.empty(0, np.bool_)  # for each symbol, whether it is too common to be an anchor
        self._longest = 0
        self.extend(atoms)

    def __len__(self) -> int:
        return len(self._edges) - 1

    @property
    def size(self) -> int:
        """In symbols."""
        return len(self._symbols)

    def extend(self, atoms: list[str]) -> None:
        """Adds a piece for each token. A line break follows each token's atoms."""
        spelled = self._words
        words = "".join([_END_MARK + " " if atom == "\n" else spelled[atom] for atom in atoms]).split()
        codes = np.fromiter(map(self._codes.get, words, repeat(self._unnamed)), np.int64, len(words))
        ends = (codes >= 0).cumsum()[codes == _END]
        sizes = ends - np.append(0, ends[:-1])
        is_word = np.fromiter(map(str.isalpha, "".join(atoms).split("\n")), np.bool_, len(sizes))
        symbols = codes[codes >= 0].astype(np.uint16)
        self._edges = np.append(self._edges, len(self._symbols) + ends)
        self._symbols = np.append(self._symbols, symbols)
        self._is_weak = np.append(self._is_weak, is_word.repeat(sizes) & self._too_common[symbols])
        self._longest = max(self._longest, int(sizes.max()))

    def hold(self, anchors: NDArray[np.bool_], first: int) -> NDArray[np.bool_]:
        """Whether each piece from `first` on holds one of the marked symbols."""
        start = self._edges[first]
        edges = self._edges[first:] - start
        counts: Integers = np.append(0, (anchors[self._symbols[start:]] & ~self._is_weak[start:]).cumsum())
        return counts[edges[1:]] > counts[edges[:-1]]

    def lines(self, pieces: Numbers, opens: NDArray[np.bool_], spans: Integers) -> tuple[Symbols, Integers]:
        """The loose line of each span of tokens, and where each line stops.

        `pieces` has each token's place in this list, and `opens` whether it follows a line break.
        """
        room = (self._longest + 1) * int((spans[:, 1] - spans[:, 0]).sum()) + 2 * len(spans)
        lines, ends = np.empty(room, np.uint16), np.empty(len(spans), np.int64)
        _join(self._symbols, self._edges, self._pause, pieces, opens, spans, lines, ends)
        return lines, ends
