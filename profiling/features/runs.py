"""Joins posts into runs of bounded size: the texts that the reader works on, each post followed by END."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from agewatch.profiling.features.table import END
from agewatch.profiling.text.quotes import may_quote, own_words

# Both are far more than a bag can hold, and bound the time that one record can take.
MAX_POST_CHARACTERS = 1 << 15  # a longer post is read at its start and at its end
MAX_AUTHOR_BYTES = 1 << 18  # an author is read from their last posts, up to this size

# A run passes its size by at most one post or author. A large one spreads the cost of each call into NumPy, and fits
# the empty caches of `chunks` and `skeletons` unless hardly any of its text repeats. A safe one always does.
LARGE_RUN, SAFE_RUN = 1_600_000, 400_000
_POST_SIZE = 16  # what a post adds to a run beside its characters
_FEW = 16  # posts
_END = END.decode()


def readable(text: str) -> str:
    """What is read of a post: its author's own words, within the limit."""
    text, half = own_words(text).replace(_END, " "), MAX_POST_CHARACTERS // 2
    return text if len(text) <= MAX_POST_CHARACTERS else f"{text[: half - 1]}\n{text[-half:]}"


def runs_of_posts(texts: Sequence[str], run_size: int) -> Iterator[tuple[bytes, int, int]]:
    """Each run, with the places at which it starts and stops among the texts."""
    sizes = np.minimum(np.fromiter(map(len, texts), np.int64, len(texts)), MAX_POST_CHARACTERS)
    totals = (sizes + _POST_SIZE).cumsum()
    start = 0
    while start < len(texts):
        stop = min(len(texts), int(totals.searchsorted(run_size + (totals[start - 1] if start else 0))) + 1)
        yield b"".join([_joined(texts[at : min(at + _FEW, stop)]) for at in range(start, stop, _FEW)]), start, stop
        start = stop


def runs_of_authors(authors: Iterable[Sequence[str]], run_size: int) -> Iterator[tuple[bytes, list[int]]]:
    """Each run, with how many of its posts each author has: at least one, which may be empty."""
    held: list[bytes] = []
    counts: list[int] = []
    size = 0
    for texts in authors:
        posts, count = _joined(texts), len(texts) or 1
        if len(posts) > MAX_AUTHOR_BYTES:
            posts = posts[posts.index(END, -MAX_AUTHOR_BYTES) + 1 :]
            count = posts.count(END)
        held.append(posts)
        counts.append(count)
        if (size := size + len(posts)) > run_size:
            yield b"".join(held), counts
            held, counts, size = [], [], 0
    if held:
        yield b"".join(held), counts


def _joined(texts: Sequence[str]) -> bytes:
    """Most posts are readable as they are, which a look at several at once can show."""
    every = "".join(texts)
    if may_quote(every) or _END in every or len(every) > MAX_POST_CHARACTERS:
        texts = list(map(readable, texts))
    return _END.join(texts).encode("utf-8", "surrogatepass") + END
