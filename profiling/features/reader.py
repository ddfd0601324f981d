"""The cached, batched path from strings to bags."""

import threading
from collections.abc import Iterator, Sequence, Sized
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from agewatch.profiling.features.bagging import Survey, bagged, survey
from agewatch.profiling.features.bags import Integers
from agewatch.profiling.features.chunks import Cut
from agewatch.profiling.features.remarks import NEIGHBOURS, CloseReader, Place
from agewatch.profiling.features.table import END, CacheFull
from agewatch.profiling.features.vocabulary import SKIPPED, Vocabulary
from agewatch.profiling.text.language import LANGUAGES, OUTCOMES, decide, detect, given
from agewatch.profiling.text.normaliser import Normaliser
from agewatch.profiling.text.quotes import own_words
from agewatch.profiling.text.stated_age import StatedAge
from agewatch.profiling.text.stated_age_gate import gate

# Both are far more than a bag can hold, and bound the time that one record can take.
MAX_POST_CHARACTERS = 1 << 15  # a longer post is read at its start and at its end
MAX_AUTHOR_BYTES = 1 << 18  # `Reader.authors` reads an author's last posts, up to this size

_RUN_BYTES = 1 << 19  # of text at a time: enough to spread the cost of each call into NumPy
_POST_BYTES = 16  # what a post adds to a run beside its text
_UNTAGGED = -2


class Remark(msgspec.Struct, frozen=True):
    """What one post says outright."""

    stated: StatedAge | None
    cues: tuple[str, ...]


@dataclass(frozen=True)
class Posts:
    """One item a post. A post in another language, or with no words of its own, has an empty bag.

    A fingerprint is equal for repeats of a text, whatever their case, spacing, handles and links.
    """

    langs: list[str] = field(default_factory=list)
    bags: list[bytes] = field(default_factory=list)
    fingerprints: list[int] = field(default_factory=list)
    remarks: dict[int, Remark] = field(default_factory=dict)


@dataclass(frozen=True)
class Authors:
    """One bag an author, and the ages that some of them state, one for each distinct post."""

    bags: list[bytes] = field(default_factory=list)
    stated: dict[int, list[StatedAge]] = field(default_factory=dict)


class _Run(NamedTuple):
    posts: list[bytes]
    vocabulary: Vocabulary
    cut: Cut
    langs: Integers  # places in LANGUAGES, or SKIPPED
    votes: NDArray[np.bool_]  # whether anything pointed to that language
    survey: Survey

    def bags(self, groups: Integers) -> list[bytes]:
        return bagged(self.vocabulary, self.cut.tokens, self.cut.ends, self.langs, self.votes, groups)


class Reader:
    """Reads posts through bounded caches. No result depends on the batch or on what is cached; threads take turns."""

    def __init__(self, lexicons: Sequence[Path] = ()) -> None:
        self._normaliser = Normaliser(lexicons)
        self._vocabulary: Vocabulary | None = None
        self._lock = threading.Lock()
        self._close = CloseReader(self._normaliser)

    def read(
        self,
        texts: Sequence[str],
        langs: Sequence[str | None],
        times: Sequence[float] | None = None,
        addressed: Sequence[object] | None = None,
    ) -> Posts:
        """`langs` are the producers' tags. Without `times`, birth years are not read.

        Given `addressed`, contact cues are looked for only in the posts for which it is true.
        """
        posts, encoded, tagged = Posts(), _encoded(texts), _places(langs)
        with self._lock:
            for start, stop in _runs(_sizes(encoded)):
                run = self._scan(encoded[start:stop], tagged[start:stop])
                posts.langs.extend(map(OUTCOMES.__getitem__, run.langs.tolist()))
                posts.bags.extend(run.bags(np.arange(1, stop - start + 1)))
                posts.fingerprints.extend(run.survey.fingerprints.tolist())
                for at, stated in self._stated(run, times and times[start:stop]):
                    posts.remarks[start + at] = Remark(stated, ())
                for at in (np.flatnonzero(run.survey.pairs & gate().cues) + start).tolist():
                    if addressed is None or addressed[at]:
                        pairs, said = int(run.survey.pairs[at - start]), posts.remarks.get(at)
                        if cues := self._close.cues(_decoded(encoded[at]), posts.langs[at], pairs):
                            posts.remarks[at] = Remark(said.stated if said else None, cues)
        return posts

    def authors(self, texts: Sequence[Sequence[str]], langs: Sequence[str | None]) -> Authors:
        """Each author's posts, oldest first, as one bag without decay. A repeated post counts once."""
        authors, tagged = Authors(), _places(langs)
        held: list[list[bytes]] = []
        size = 0
        with self._lock:
            for read, own in enumerate(texts, 1):
                latest, weight = _latest(_encoded(own))
                held.append(latest)
                size += weight + _POST_BYTES * len(latest)
                if size > _RUN_BYTES or read == len(texts):
                    self._pool(held, tagged[read - len(held) : read], authors)
                    held, size = [], 0
        return authors

    def bio(self, text: str, time: float | None) -> StatedAge | None:
        """The age that a profile's text gives."""
        text = _own(text)
        lang = likeliest if (likeliest := detect(text)) in LANGUAGES else LANGUAGES[0]
        return self._close.bio(text, lang, time)

    def _pool(self, held: list[list[bytes]], tagged: Integers, authors: Authors) -> None:
        sizes, encoded = _sizes(held), list(chain.from_iterable(held))
        owners = np.arange(len(authors.bags), len(authors.bags) + len(held)).repeat(sizes)
        run = self._scan(encoded, tagged.repeat(sizes))
        repeated = np.ones(len(encoded), np.bool_)
        repeated[np.unique(owners << 32 | run.survey.fingerprints, return_index=True)[1]] = False
        run.langs[repeated] = SKIPPED
        authors.bags.extend(run.bags(sizes.cumsum()))
        for at, stated in self._stated(run, None):
            authors.stated.setdefault(int(owners[at]), []).append(stated)

    def _stated(self, run: _Run, times: Sequence[float] | None) -> Iterator[tuple[int, StatedAge]]:
        """The places of the posts that state an age, each with what it says."""
        if not len(places := run.survey.places):
            return
        owners, tried = run.cut.ends.searchsorted(places, "right"), -1
        sizes = _sizes(run.posts) + 1
        edges = (run.cut.around(places, NEIGHBOURS) - (sizes.cumsum() - sizes)[owners, None]).clip(0)
        columns = owners, run.langs[owners], run.survey.pairs[owners], edges
        for at, lang, pairs, (a, b, c, d) in zip(*(column.tolist() for column in columns), strict=True):
            if at == tried or lang == SKIPPED:
                continue
            post = run.posts[at]
            place = Place(_decoded(post[a:b]), _decoded(post[b:c]), _decoded(post[c:d]), a == 0, d >= len(post))
            if self._close.may_state(place, LANGUAGES[lang], pairs):
                tried, time = at, times[at] if times else None
                if stated := self._close.stated(_decoded(post), LANGUAGES[lang], time, pairs):
                    yield at, stated

    def _scan(self, encoded: list[bytes], langs: Integers) -> _Run:
        for at in (langs == SKIPPED).nonzero()[0].tolist():
            encoded[at] = b""
        text = END.join([*encoded, b""])
        # Set aside until it is whole again, so that an interruption leaves no half-filled cache behind.
        vocabulary, self._vocabulary = self._vocabulary or Vocabulary(self._normaliser), None
        try:
            cut = vocabulary.chunks.cut(text)
        except CacheFull:  # an empty one has room for any run
            vocabulary = Vocabulary(self._normaliser)
            cut = vocabulary.chunks.cut(text)
        votes = langs != _UNTAGGED
        if not votes.all():
            untagged = ~votes
            sums = vocabulary.evidence(cut.tokens, cut.ends, untagged)
            places = decide(sums)
            langs[untagged] = np.where(places < len(LANGUAGES), places, SKIPPED)
            votes[untagged] = np.ptp(sums[:, : len(LANGUAGES)], axis=1) > 0
        vocabulary.analyse(cut.tokens, cut.ends, langs)
        self._vocabulary = vocabulary
        return _Run(encoded, vocabulary, cut, langs, votes, survey(vocabulary, cut.tokens, cut.ends, langs))


def _own(text: str) -> str:
    text = own_words(text)
    half = MAX_POST_CHARACTERS // 2
    return text if len(text) <= MAX_POST_CHARACTERS else f"{text[: half - 1]}\n{text[-half:]}"


def _encoded(texts: Sequence[str]) -> list[bytes]:
    return [
        (_own(text) if len(text) > MAX_POST_CHARACTERS or ">" in text or "&" in text or "@" in text else text).encode(
            "utf-8", "surrogatepass"
        )
        for text in texts
    ]


def _decoded(text: bytes) -> str:
    return text.decode("utf-8", "surrogatepass")


def _sizes(items: Sequence[Sized]) -> Integers:
    return np.fromiter(map(len, items), np.int64, len(items))


def _latest(encoded: list[bytes]) -> tuple[list[bytes], int]:
    """The last posts that are within an author's limit, and about their size."""
    if (size := sum(map(len, encoded)) + len(encoded)) <= MAX_AUTHOR_BYTES:
        return encoded or [b""], size
    return encoded[-int((_sizes(encoded)[::-1] + 1).cumsum().searchsorted(MAX_AUTHOR_BYTES)) :], MAX_AUTHOR_BYTES


def _places(tags: Sequence[str | None]) -> Integers:
    places = {}
    for tag in set(tags):
        lang = given(tag)
        places[tag] = _UNTAGGED if lang is None else LANGUAGES.index(lang) if lang in LANGUAGES else SKIPPED
    return np.fromiter(map(places.__getitem__, tags), np.int64, len(tags))


def _runs(sizes: Integers) -> Iterator[tuple[int, int]]:
    """Cuts items into runs that pass _RUN_BYTES by at most one item."""
    totals = (sizes + _POST_BYTES).cumsum()
    start = 0
    while start < len(sizes):
        stop = min(len(sizes), int(totals.searchsorted(_RUN_BYTES + (totals[start - 1] if start else 0))) + 1)
        yield start, stop
        start = stop
