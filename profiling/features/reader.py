"""The cached, batched path from strings to bags."""

import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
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

_RUN_SIZE = 1 << 19  # characters at a time: enough to spread the cost of each call into NumPy
_POST_SIZE = 16  # what a post adds to a run beside its text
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
    text: bytes
    vocabulary: Vocabulary
    cut: Cut
    langs: Integers  # places in LANGUAGES, or SKIPPED
    votes: NDArray[np.bool_]  # whether anything pointed to that language
    survey: Survey

    def bags(self, groups: Integers) -> list[bytes]:
        return bagged(self.vocabulary, self.cut.tokens, self.cut.ends, self.langs, self.votes, groups)

    def spans(self, posts: Integers) -> Integers:
        """A row for each of these posts: where it starts and stops in the text."""
        stops = np.append(-1, _stops(self.text))
        return np.array([stops[posts] + 1, stops[posts + 1]]).T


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
        posts, tagged, texts = Posts(), _places(langs), list(texts)
        for at in np.flatnonzero(tagged == SKIPPED).tolist():
            texts[at] = ""
        with self._lock:
            for start, stop in _runs(texts):
                run = self._scan(_encoded(texts[start:stop]), tagged[start:stop])
                posts.langs.extend(map(OUTCOMES.__getitem__, run.langs.tolist()))
                posts.bags.extend(run.bags(np.arange(1, stop - start + 1)))
                posts.fingerprints.extend(run.survey.fingerprints.tolist())
                for at, stated in self._stated(run, times and times[start:stop]):
                    posts.remarks[start + at] = Remark(stated, ())
                for at in (np.flatnonzero(run.survey.pairs & gate().cues) + start).tolist():
                    if addressed is None or addressed[at]:
                        pairs, said = int(run.survey.pairs[at - start]), posts.remarks.get(at)
                        if cues := self._close.cues(_own(texts[at]), posts.langs[at], pairs):
                            posts.remarks[at] = Remark(said.stated if said else None, cues)
        return posts

    def authors(self, texts: Sequence[Sequence[str]], langs: Sequence[str | None]) -> Authors:
        """Each author's posts, oldest first, as one bag without decay. A repeated post counts once."""
        authors, tagged = Authors(), _places(langs)
        held: list[bytes] = []
        size = 0
        with self._lock:
            for read, (own, lang) in enumerate(zip(texts, tagged.tolist(), strict=True), 1):
                held.append(_latest(_encoded(own if own and lang != SKIPPED else [""])))
                size += len(held[-1])
                if size > _RUN_SIZE or read == len(texts):
                    self._pool(held, tagged[read - len(held) : read], authors)
                    held, size = [], 0
        return authors

    def bio(self, text: str, time: float | None) -> StatedAge | None:
        """The age that a profile's text gives."""
        text = _own(text)
        lang = likeliest if (likeliest := detect(text)) in LANGUAGES else LANGUAGES[0]
        return self._close.bio(text, lang, time)

    def _pool(self, held: list[bytes], tagged: Integers, authors: Authors) -> None:
        text = b"".join(held)
        sizes = np.diff(_stops(text).searchsorted(np.cumsum([0, *map(len, held)])))
        owners = np.arange(len(authors.bags), len(authors.bags) + len(held)).repeat(sizes)
        run = self._scan(text, tagged.repeat(sizes))
        repeated = np.ones(len(owners), np.bool_)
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
        spans = run.spans(owners)
        edges = run.cut.around(places, NEIGHBOURS).clip(spans[:, :1], spans[:, 1:])
        columns, text = (owners, run.langs[owners], run.survey.pairs[owners], spans, edges), run.text
        for at, lang, pairs, (start, stop), (a, b, c, d) in zip(*(each.tolist() for each in columns), strict=True):
            if at == tried or lang == SKIPPED:
                continue
            place = Place(_decoded(text[a:b]), _decoded(text[b:c]), _decoded(text[c:d]), a == start, d == stop)
            if self._close.may_state(place, LANGUAGES[lang], pairs):
                tried, time = at, times[at] if times else None
                if stated := self._close.stated(_decoded(text[start:stop]), LANGUAGES[lang], time, pairs):
                    yield at, stated

    def _scan(self, text: bytes, langs: Integers) -> _Run:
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
        return _Run(text, vocabulary, cut, langs, votes, survey(vocabulary, cut.tokens, cut.ends, langs))


def _own(text: str) -> str:
    text = own_words(text)
    half = MAX_POST_CHARACTERS // 2
    return text if len(text) <= MAX_POST_CHARACTERS else f"{text[: half - 1]}\n{text[-half:]}"


def _encoded(texts: Sequence[str]) -> bytes:
    """Each text's own words, followed by END. Few texts have a sign that `_own` acts on, so the rest spare the call."""
    own = [_own(t) if len(t) > MAX_POST_CHARACTERS or ">" in t or "&" in t or "@" in t else t for t in texts]
    return END.join([text.encode("utf-8", "surrogatepass") for text in own]) + END


def _decoded(text: bytes) -> str:
    return text.decode("utf-8", "surrogatepass")


def _stops(posts: bytes) -> Integers:
    return np.flatnonzero(np.frombuffer(posts, np.uint8) == END[0])


def _latest(posts: bytes) -> bytes:
    """The last of them that are within an author's limit."""
    return posts if len(posts) <= MAX_AUTHOR_BYTES else posts[posts.index(END, -MAX_AUTHOR_BYTES) + 1 :]


def _place(tag: str | None) -> int:
    lang = given(tag)
    return _UNTAGGED if lang is None else LANGUAGES.index(lang) if lang in LANGUAGES else SKIPPED


def _places(tags: Sequence[str | None]) -> Integers:
    return np.fromiter(map(cache(_place), tags), np.int64, len(tags))


def _runs(texts: Sequence[str]) -> Iterator[tuple[int, int]]:
    """Cuts texts into runs that pass _RUN_SIZE by at most one text."""
    sizes = np.minimum(np.fromiter(map(len, texts), np.int64, len(texts)), MAX_POST_CHARACTERS)
    totals = (sizes + _POST_SIZE).cumsum()
    start = 0
    while start < len(sizes):
        stop = min(len(sizes), int(totals.searchsorted(_RUN_SIZE + (totals[start - 1] if start else 0))) + 1)
        yield start, stop
        start = stop
