"""Joins *loose lines* from tokens that were each spelled alone, which is far quicker than writing a text's line.

A loose line has a line's symbols (see `phrase_lines`), but no sign other than a comma for each run of pauses. It starts
and ends with one. The parts of a number stay apart, and the words of a quotation stay in.
"""

import re
from itertools import repeat

import numpy as np
from numpy.typing import NDArray

from agewatch.profiling.compiled import inner
from agewatch.profiling.text.column import Column
from agewatch.profiling.text.phrase_grammar import PAUSES, is_sign
from agewatch.profiling.text.phrase_lines import SIGNS, LineWriter, atoms
from agewatch.profiling.text.phrase_matcher import Symbols
from agewatch.profiling.text.table import Integers, Numbers

PAUSE = ","
A_PAUSE = 1  # its place among the pieces

_NOTHING, _END = -1, -2  # in place of a symbol: a sign, and the end of an atom
_END_MARK = "|"  # no line holds one
_SPARE_SIGNS = re.compile(r"([^\w\s])\1*(?=\1\1)")  # all but two of a run, which add nothing to a loose line
_TOO_COMMON = ("1", "2", "1º", "2º")  # to be anchors when written in letters, and too small to be ages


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
    """Each symbol is written, and then kept unless it is a second pause, since no processor predicts which is which."""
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


class TokenAtoms:
    """The atoms of some tokens, each read as if it stood alone. `owners` has the place of each atom's token."""

    def __init__(self, tokens: Column) -> None:
        found = np.array(atoms(_SPARE_SIGNS.sub("", tokens.text[1:].replace(" ", "\n")), keep_quoted=True), object)
        is_break = found == "\n"
        self.atoms, self.owners = found[~is_break], is_break.cumsum()[~is_break]
        self.in_letters = np.fromiter(map(str.isalpha, self.atoms), np.bool_, len(self.atoms))


class Pieces:
    """A growing list of the pieces that tokens give to a loose line, in one book's symbols.

    Most tokens share the first, which is a word that no phrase names, or the second, which is A_PAUSE.
    """

    def __init__(self, writer: LineWriter) -> None:
        self._words, codes = writer.words, writer.book.codes
        self._pause, self._unnamed = codes[PAUSE], codes["*"]
        self._codes = codes | dict.fromkeys([*filter(is_sign, codes), *SIGNS.values(), "½"], _NOTHING)
        self._codes |= dict.fromkeys(PAUSES, self._pause) | {_END_MARK: _END, "1000+": codes["2000"]}
        self._codes |= {f"{ten}+": codes[str(ten)] for ten in range(10, 100, 10)}
        self._too_common = np.isin(np.arange(writer.book.size), [codes[word] for word in _TOO_COMMON])
        self._symbols, self._edges = np.array([self._unnamed, self._pause], np.uint16), np.arange(3)
        self._is_weak = np.zeros(2, np.bool_)  # for each symbol, whether it is too common to be an anchor
        self._longest = 1

    def __len__(self) -> int:
        return len(self._edges) - 1

    @property
    def size(self) -> int:
        """In symbols."""
        return len(self._symbols)

    def extend(self, tokens: TokenAtoms, is_named: NDArray[np.bool_]) -> None:
        """Adds a piece for each token. Those that are not named are plain words."""
        spelled, own = np.full(len(tokens.atoms), "* ", object), is_named[tokens.owners]
        spelled[own] = list(map(self._words.__getitem__, tokens.atoms[own]))
        words = f"{_END_MARK} ".join(spelled).split()
        codes = np.fromiter(map(self._codes.get, words, repeat(self._unnamed)), np.int64, len(words))
        symbols, of_atoms = codes[codes >= 0].astype(np.uint16), (codes == _END).cumsum()[codes >= 0]
        sizes = np.bincount(tokens.owners[of_atoms], minlength=len(is_named))
        self._edges = np.concatenate([self._edges, len(self._symbols) + sizes.cumsum()])
        self._symbols = np.concatenate([self._symbols, symbols])
        self._is_weak = np.concatenate([self._is_weak, tokens.in_letters[of_atoms] & self._too_common[symbols]])
        self._longest = max(self._longest, int(sizes.max()))

    def hold(self, anchors: NDArray[np.bool_], first: int) -> NDArray[np.bool_]:
        """Whether each piece from `first` on holds one of the marked symbols."""
        start = self._edges[first]
        edges = self._edges[first:] - start
        counts = np.append(0, (anchors[self._symbols[start:]] & ~self._is_weak[start:]).cumsum())
        held: NDArray[np.bool_] = counts[edges[1:]] > counts[edges[:-1]]
        return held

    def lines(self, pieces: Numbers, opens: NDArray[np.bool_], spans: Integers) -> tuple[Symbols, Integers]:
        """The loose line of each span of tokens, and where each line stops.

        `pieces` has each token's place in this list, and `opens` whether it follows a line break.
        """
        room = (self._longest + 1) * int((spans[:, 1] - spans[:, 0]).sum()) + 2 * len(spans)
        lines, ends = np.empty(room, np.uint16), np.empty(len(spans), np.int64)
        _join(self._symbols, self._edges, self._pause, pieces, opens, spans, lines, ends)
        return lines, ends
