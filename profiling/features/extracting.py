"""Finds the few posts of a batch that may hold a phrase, from their token numbers alone, and reads those.

1. Each distinct token is spelled once for each phrasebook, as a piece of a loose line (see `text/loose_lines.py`).
2. The anchors are found. Those are the words that some phrase cannot do without, and most posts have none.
3. The pieces around each anchor are joined into a loose line, and the prefilter picks the lines that may hold a phrase.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from agewatch.profiling.compiled import inner
from agewatch.profiling.intrinsics import lowest_bit
from agewatch.profiling.text.column import Column
from agewatch.profiling.text.extraction import IN_ADDRESSED_POSTS, IN_POSTS, Extraction, Extractor
from agewatch.profiling.text.loose_lines import A_PAUSE, Pieces, TokenAtoms
from agewatch.profiling.text.named_words import EVERY_BOOK, NamedWords
from agewatch.profiling.text.phrase_lines import LineWriter
from agewatch.profiling.text.prefilter import prefilter
from agewatch.profiling.text.table import Integers, Numbers
from agewatch.profiling.text.tokens import Kind, Tokens, is_kind

Mask = NDArray[np.bool_]

_MOST_SYMBOLS, _LONGEST_TOKEN = 1 << 20, 48  # which bound the pieces' memory. The second is in characters.
# The tokens before and after an anchor within which a phrase must lie. Requests may have the longest gaps.
_REACH = {IN_POSTS: (16, 10), IN_ADDRESSED_POSTS: (30, 30)}


class BatchExtractor:
    """Token numbers must be under `capacity`, and keep their meaning for as long as this lives."""

    def __init__(self, extractor: Extractor, capacity: int) -> None:
        self._extractor = extractor
        self._named = NamedWords(extractor.writers)
        self._piece_of = np.zeros(capacity, np.uint32)
        self._pieces = [Pieces(writer) for writer in extractor.writers]
        # For each kind of post and each piece, a bit for each book to which the piece is an anchor.
        self._anchors = {names: np.empty(0, np.int64) for names in _REACH}

    @property
    def is_full(self) -> bool:
        return any(pieces.size > _MOST_SYMBOLS for pieces in self._pieces)

    def add_tokens(self, numbers: Numbers, typed: Column, kinds: Numbers) -> None:
        """Takes new distinct tokens. Those that can only be a plain word or a pause are not spelled, which is slow."""
        books, is_foreign = self._named.books(typed.lower)
        books[~is_kind(kinds, Kind.WORD)] = EVERY_BOOK
        is_pause = is_foreign | is_kind(kinds, Kind.URL, Kind.EMAIL, Kind.HANDLE, Kind.HASHTAG)
        self._piece_of[numbers[is_pause]] = A_PAUSE
        if len(others := ((books != 0) & ~is_pause).nonzero()[0]):
            self._piece_of[numbers[others]] = len(self._pieces[0]) + np.arange(len(others))
            found = TokenAtoms(typed.taken(others, longest=_LONGEST_TOKEN))
            for book, pieces in enumerate(self._pieces):
                pieces.extend(found, books[others] >> book & 1 > 0)

    def extract(
        self,
        texts: Sequence[str],
        tokens: Tokens,
        numbers: Numbers,
        times: Sequence[float] | None,
        addressed: Mask,
    ) -> dict[int, Extraction]:
        """What each post that says something says. `numbers` are those of the posts' `tokens`."""
        passed: dict[int, set[tuple[LineWriter, tuple[str, ...]]]] = defaultdict(set)
        for names, wanted in ((IN_POSTS, np.ones_like(addressed)), (IN_ADDRESSED_POSTS, addressed)):
            for at, writer in self._passing(names, tokens, numbers, wanted) if wanted.any() else ():
                passed[at].add((writer, names))
        found = {}
        for at in sorted(passed):
            time = None if times is None else times[at]
            if said := self._extractor.post(texts[at], time, bool(addressed[at]), passed[at]):
                found[at] = said
        return found

    def _passing(
        self, names: tuple[str, ...], tokens: Tokens, numbers: Numbers, wanted: Mask
    ) -> Iterator[tuple[int, LineWriter]]:
        """Each of the `wanted` posts that may hold a phrase of these patterns, with the writer of the phrase's book."""
        writers = self._extractor.writers
        prefilters = [prefilter(writer.book, names) for writer in writers]
        if (done := len(self._anchors[names])) < len(self._pieces[0]):
            held = [pieces.hold(own.anchors, done) for pieces, own in zip(self._pieces, prefilters, strict=True)]
            self._anchors[names] = np.append(self._anchors[names], (1 << np.arange(len(held))) @ held)
        pieces, places = np.empty_like(numbers), np.empty(len(numbers) + 1, np.uint32)
        places = places[: _find_anchors(numbers, self._piece_of, self._anchors[names], pieces, places)]
        spans, sizes = np.empty((len(writers), len(places), 3), np.int64), np.zeros(len(writers), np.int64)
        _around(places, pieces, self._anchors[names], tokens.ends, wanted, _REACH[names], spans, sizes)
        for book in sizes.nonzero()[0].tolist():
            own = spans[book, : sizes[book]]
            passing = prefilters[book].passing(*self._pieces[book].lines(pieces, tokens.opens_line, own))
            yield from ((at, writers[book]) for at in own[passing, 2].tolist())


@inner
def _find_anchors(numbers: Numbers, piece_of: Numbers, anchors: Integers, pieces: Numbers, places: Numbers) -> int:
    """Writes each token's piece. Lists the tokens that are an anchor to any book, and returns how many they are."""
    size = 0
    for at in range(len(numbers)):
        piece = piece_of[numbers[at]]
        pieces[at], places[np.uint64(size)] = piece, at
        size += anchors[piece] != 0
    return size


@inner
def _around(
    places: Numbers,
    pieces: Numbers,
    anchors: Integers,
    ends: Integers,
    wanted: Mask,
    reach: tuple[int, int],
    spans: Integers,
    sizes: Integers,
) -> None:
    """Writes and counts each book's spans of the tokens within `reach` of its anchors: a start, a stop and a post."""
    post = 0
    for at in places:
        while ends[post] <= at:
            post += 1
        books, start = anchors[pieces[at]] * wanted[post], max(at - reach[0], ends[post - 1] if post else 0)
        while books:
            book, books = lowest_bit(books), books & books - 1
            last = sizes[book] - 1
            if last < 0 or spans[book, last, 2] != post or spans[book, last, 1] < start:
                last, sizes[book] = last + 1, last + 2
                spans[book, last, 0], spans[book, last, 2] = start, post
            spans[book, last, 1] = min(at + reach[1] + 1, ends[post])
