"""Joins posts into runs of bounded size: the texts that the reader works on, each post followed by END."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from agewatch.profiling.features.table import END
from agewatch.profiling.text.quotes import own_words_of

# Both are far more than a bag can hold, and bound the time that one record can take.
MAX_POST_CHARACTERS = 1 << 15  # a longer post is read at its start and at its end
MAX_AUTHOR_BYTES = 1 << 18  # an author is read from their last posts, up to this size

# A run passes this by at most one post or author. It spreads the cost of each call into NumPy, and whatever it holds
# fits the empty caches of `chunks` and `skeletons`.
RUN_SIZE = 400_000
_POST_SIZE = 16  # what a post adds to a run beside its characters


def readable(texts: Sequence[str]) -> list[str]:
    """What is read of each post: its author's own words, within the limit."""
    own, half = own_words_of(texts), MAX_POST_CHARACTERS // 2
    if max(map(len, own), default=0) <= MAX_POST_CHARACTERS:
        return own
    return [text if len(text) <= MAX_POST_CHARACTERS else f"{text[: half - 1]}\n{text[-half:]}" for text in own]


def runs_of_posts(texts: Sequence[str]) -> Iterator[tuple[bytes, int, int]]:
    """Each run of `readable` texts, with the places at which it starts and stops among them."""
    totals = (np.fromiter(map(len, texts), np.int64, len(texts)) + _POST_SIZE).cumsum()
    start = 0
    while start < len(texts):
        stop = min(len(texts), int(totals.searchsorted(RUN_SIZE + (totals[start - 1] if start else 0))) + 1)
        yield _joined(texts[start:stop]), start, stop
        start = stop


def runs_of_authors(authors: Iterable[Sequence[str]]) -> Iterator[tuple[bytes, list[int]]]:
    """Each run, with how many of its posts each author has: at least one, which may be empty."""
    held: list[bytes] = []
    counts: list[int] = []
    size = 0
    for texts in authors:
        posts, count = _joined(readable(texts)), len(texts) or 1
        if len(posts) > MAX_AUTHOR_BYTES:
            posts = posts[posts.index(END, -MAX_AUTHOR_BYTES) + 1 :]
            count = posts.count(END)
        held.append(posts)
        counts.append(count)
        if (size := size + len(posts)) > RUN_SIZE:
            yield b"".join(held), counts
            held, counts, size = [], [], 0
    if held:
        yield b"".join(held), counts


def _joined(texts: Sequence[str]) -> bytes:
    return END.join([text.encode("utf-8", "surrogatepass") for text in texts]) + END
