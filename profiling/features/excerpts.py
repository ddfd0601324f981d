"""The few chunks around each place where one of the gate's pairs closes.

Words that no phrase names give way to stand-ins. Most are rare, and would each cost a visit to the tokenizer, the
normaliser and the speller.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from agewatch.profiling.compiled import compiled, wide
from agewatch.profiling.features.bags import Entries, Integers
from agewatch.profiling.features.chunks import SPELLING_EXTRA, Cut
from agewatch.profiling.features.rows import Rows
from agewatch.profiling.features.table import Bytes
from agewatch.profiling.features.vocabulary import Vocabulary
from agewatch.profiling.text.phrases import STAND_INS

_NEIGHBOURS = 5  # chunks on each side
_EDGES = np.array([-1 - 2 * _NEIGHBOURS, 0, 1, 2 + 2 * _NEIGHBOURS], np.intp)  # with the spaces outside the neighbours
_MOST_OVERLAP = 2  # a post's excerpts together are at most this many times its size
_GAPS = b"\xfe"  # never part of UTF-8
_GAP = _GAPS[0]
_STAND_INS = np.array([list(word.encode()) for word in STAND_INS], np.uint8)


class Excerpt(NamedTuple):
    """A chunk of a post between its neighbours."""

    before: str
    own: str
    after: str
    starts: bool  # whether the post does, with `before`
    ends: bool


@compiled
def _stand_in(
    text: Bytes,
    chunks: Integers,
    langs: Integers,
    tokens: Entries,
    firsts: Entries,
    edges: Entries,
    offsets: Entries,
    rows: Rows,
    stand_ins: Bytes,
) -> None:
    """Overwrites words in these chunks, and fills what is left of each with _GAP."""
    for i, chunk in enumerate(chunks):
        own = tokens[firsts[chunk] : firsts[chunk + 1] if chunk + 1 < len(firsts) else len(tokens)]
        at = wide(edges[2 * chunk + 1])
        for token in own:
            at -= offsets[token + 1] - offsets[token] - SPELLING_EXTRA
        if at != edges[2 * chunk]:  # the chunk shows as something else, so its tokens' places are not known
            continue
        for token in own:
            size, choice = wide(offsets[token + 1] - offsets[token] - SPELLING_EXTRA), rows[langs[i], token].stand_in
            for place in range(size if choice else 0):
                text[at + place] = stand_ins[choice - 1, place] if place < stand_ins.shape[1] else _GAP
            at += size


def excerpts(
    vocabulary: Vocabulary, text: bytes, cut: Cut, places: Integers, owners: Integers, langs: Integers
) -> Iterator[Excerpt | None]:
    """One for each of the tokens at `places`, given its post and that post's language.

    None stands for those of a post that is less to read whole, which keeps the work linear.
    """
    own, spans = cut.firsts.searchsorted(places.astype(np.uint32), "right")[:, None] - 1, cut.spans(owners)
    wanted = 2 * own + _EDGES
    edges = cut.edges.take(wanted, mode="clip").astype(np.int64)
    edges[wanted < 0], edges[wanted >= len(cut.edges)] = 0, len(text)
    edges = edges.clip(spans[:, :1], spans[:, 1:])
    worth = np.bincount(owners, edges[:, 3] - edges[:, 0])[owners] <= _MOST_OVERLAP * (spans[:, 1] - spans[:, 0])
    chunks = (own + np.arange(-_NEIGHBOURS, _NEIGHBOURS + 1)).clip(0, len(cut.firsts) - 1)
    inside = worth[:, None] & (cut.edges[2 * chunks] >= spans[:, :1]) & (cut.edges[2 * chunks] < spans[:, 1:])
    copy, known = bytearray(text), (vocabulary.chunks.spellings.offsets, vocabulary.rows, _STAND_INS)
    langs = langs.repeat(inside.sum(axis=1))
    _stand_in(np.frombuffer(copy, np.uint8), chunks[inside], langs, cut.tokens, cut.firsts, cut.edges, *known)
    for (a, b, c, d), bounds, alone in zip(
        edges.tolist(), (edges[:, ::3] == spans).tolist(), worth.tolist(), strict=True
    ):
        yield Excerpt(_shown(copy[a:b]), _shown(copy[b:c]), _shown(copy[c:d]), *bounds) if alone else None


def _shown(text: bytearray) -> str:
    return text.replace(_GAPS, b"").decode("utf-8", "surrogatepass")
