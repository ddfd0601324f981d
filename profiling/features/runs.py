"""Cuts a batch of posts into runs of bounded size, and a run into tokens."""

from collections.abc import Iterator, Sequence

import numpy as np

from agewatch.profiling.features.texts import Texts
from agewatch.profiling.text.characters import code_points
from agewatch.profiling.text.markup import SIGNS, own_text
from agewatch.profiling.text.table import Integers
from agewatch.profiling.text.tokens import Tokens

# Both are far more than a bag can hold, and bound the time that one record can take.
MAX_POST_CHARACTERS = 1 << 15  # a longer post is read at its start and at its end
MAX_AUTHOR_CHARACTERS = 1 << 18  # an author is read from their last posts, up to this size

# A run passes this by at most one post or author. A large one spreads the cost of each call into NumPy.
RUN_CHARACTERS = 1_200_000


def readable(text: str, signs: int | None = None) -> str:
    """What is read of a post: its author's own words, within the limit."""
    text, half = own_text(text, signs), MAX_POST_CHARACTERS // 2
    return text if len(text) <= MAX_POST_CHARACTERS else f"{text[: half - 1]}\n{text[-half:]}"


def latest(texts: Sequence[str]) -> tuple[Sequence[str], int]:
    """The posts of an author that are read, and their size."""
    if (size := sum(map(len, texts)) + len(texts)) <= MAX_AUTHOR_CHARACTERS:
        return texts, size
    totals = (np.minimum(list(map(len, texts)), MAX_POST_CHARACTERS) + 1)[::-1].cumsum()
    kept = int(totals.searchsorted(MAX_AUTHOR_CHARACTERS, "right"))
    return texts[len(texts) - kept :], int(totals[kept - 1])


def runs(sizes: Integers) -> Iterator[slice]:
    """The places of each run, among posts or authors of these sizes."""
    totals, start = sizes.cumsum(), 0
    while start < len(sizes):
        stop = int(totals.searchsorted(totals[start] - sizes[start] + RUN_CHARACTERS)) + 1
        yield slice(start, stop)
        start = stop


def tokenised(texts: Texts) -> tuple[Texts, Tokens]:
    """What is `readable` of each post, and its tokens. Most posts are readable as they are."""
    codes, spans = code_points(texts.text), texts.spans
    signs, changed = SIGNS.in_texts(codes, spans), {}
    for at in np.flatnonzero(signs | (spans[:, 1] - spans[:, 0] > MAX_POST_CHARACTERS)).tolist():
        if (text := readable(typed := texts[at], int(signs[at]))) != typed:
            changed[at] = text
    if not changed:
        return texts, Tokens([codes], spans)
    more, spans = Texts.of(list(changed.values())), spans.copy()
    spans[list(changed)] = more.spans + len(codes)
    return Texts(texts.text + more.text, spans), Tokens([codes, code_points(more.text)], spans)
