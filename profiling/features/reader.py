"""The cached, batched path from strings to bags."""

import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from agewatch.profiling.features.bagging import bagged, survey
from agewatch.profiling.features.bags import Entries, Integers
from agewatch.profiling.features.remarks import CloseReader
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

_RUN_BYTES = 1 << 17  # of text at a time: the work then stays in the processor's cache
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
    vocabulary: Vocabulary
    tokens: Entries
    ends: Integers
    langs: Integers  # places in LANGUAGES, or SKIPPED
    votes: NDArray[np.bool_]  # whether anything pointed to that language


class Reader:
    """Reads posts through bounded caches. No result depends on the batch or on what is cached; threads take turns."""

    def __init__(self, lexicons: Sequence[Path] = ()) -> None:
        self._normaliser = Normaliser(lexicons)
        self._vocabulary: Vocabulary | None = None
        self._lock = threading.Lock()
        self._close = CloseReader(self._normaliser, self._gates)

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
            for start, stop in _runs(list(map(len, encoded))):
                run = self._scan(encoded[start:stop], tagged[start:stop])
                fingerprints, gates = survey(*run[:4])
                posts.langs.extend([OUTCOMES[place] for place in run.langs.tolist()])
                posts.bags.extend(bagged(*run, np.arange(1, stop - start + 1)))
                posts.fingerprints.extend(fingerprints.tolist())
                for at, pairs in zip((gates.nonzero()[0] + start).tolist(), gates[gates != 0].tolist(), strict=True):
                    stated: StatedAge | None = None
                    cues: tuple[str, ...] = ()
                    if pairs & gate().ages:
                        time = None if times is None else times[at]
                        stated = self._close.stated(_own(texts[at]), posts.langs[at], time, pairs)
                    if pairs & gate().cues and (addressed is None or addressed[at]):
                        cues = self._close.cues(_own(texts[at]), posts.langs[at])
                    if stated or cues:
                        posts.remarks[at] = Remark(stated, cues)
        return posts

    def authors(self, texts: Sequence[Sequence[str]], langs: Sequence[str | None]) -> Authors:
        """Each author's posts, oldest first, as one bag without decay. A repeated post counts once."""
        authors, tagged = Authors(), _places(langs)
        with self._lock:
            for start, stop in _runs([sum(map(len, own)) + _POST_BYTES * len(own) for own in texts]):
                held: list[list[bytes]] = []
                size = 0
                for at in range(start, stop):
                    held.append(own := _latest(_encoded(texts[at])))
                    size += sum(map(len, own))
                    if size > _RUN_BYTES or at == stop - 1:
                        self._pool(held, tagged[at + 1 - len(held) : at + 1], authors)
                        held, size = [], 0
        return authors

    def bio(self, text: str, time: float | None) -> StatedAge | None:
        """The age that a profile's text gives."""
        text = _own(text)
        lang = likeliest if (likeliest := detect(text)) in LANGUAGES else LANGUAGES[0]
        return self._close.stated(text, lang, time, None)

    def _pool(self, held: list[list[bytes]], tagged: Integers, authors: Authors) -> None:
        sizes = np.array([len(own) for own in held])
        encoded = list(chain.from_iterable(held))
        owners = np.arange(len(authors.bags), len(authors.bags) + len(held)).repeat(sizes)
        run = self._scan(encoded, tagged.repeat(sizes))
        fingerprints, gates = survey(*run[:4])
        repeated = np.ones(len(encoded), np.bool_)
        repeated[np.unique(owners << 32 | fingerprints, return_index=True)[1]] = False
        run.langs[repeated], gates[repeated] = SKIPPED, 0
        authors.bags.extend(bagged(*run, sizes.cumsum()))
        for at in (gates & gate().ages).nonzero()[0].tolist():
            text = encoded[at].decode("utf-8", "surrogatepass")
            if stated := self._close.stated(text, LANGUAGES[run.langs[at]], None, int(gates[at])):
                authors.stated.setdefault(int(owners[at]), []).append(stated)

    def _scan(self, encoded: list[bytes], langs: Integers) -> _Run:
        for at in (langs == SKIPPED).nonzero()[0].tolist():
            encoded[at] = b""
        text = END.join([*encoded, b""])
        # Set aside until it is whole again, so that an interruption leaves no half-filled cache behind.
        vocabulary, self._vocabulary = self._vocabulary, None
        vocabulary = vocabulary or Vocabulary(self._normaliser)
        try:
            tokens, ends = vocabulary.chunks.tokens(text)
        except CacheFull:  # an empty one has room for any run
            vocabulary = Vocabulary(self._normaliser)
            tokens, ends = vocabulary.chunks.tokens(text)
        votes = langs != _UNTAGGED
        if not votes.all():
            untagged = ~votes
            sums = vocabulary.evidence(tokens, ends, untagged)
            places = decide(sums)
            langs[untagged] = np.where(places < len(LANGUAGES), places, SKIPPED)
            votes[untagged] = np.ptp(sums[:, : len(LANGUAGES)], axis=1) > 0
        vocabulary.analyse(tokens, ends, langs)
        self._vocabulary = vocabulary
        return _Run(vocabulary, tokens, ends, langs, votes)

    def _gates(self, texts: list[str], lang: str) -> list[int]:
        run = self._scan([text.encode("utf-8", "surrogatepass") for text in texts], _places([lang] * len(texts)))
        gates: list[int] = survey(*run[:4])[1].tolist()
        return gates


def _own(text: str) -> str:
    text = own_words(text)
    half = MAX_POST_CHARACTERS // 2
    return text if len(text) <= MAX_POST_CHARACTERS else f"{text[: half - 1]}\n{text[-half:]}"


def _encoded(texts: Sequence[str]) -> list[bytes]:
    own = own_words if max(map(len, texts), default=0) <= MAX_POST_CHARACTERS else _own  # spares a call a post
    return [text.encode("utf-8", "surrogatepass") for text in map(own, texts)]


def _latest(encoded: list[bytes]) -> list[bytes]:
    if sum(map(len, encoded)) + len(encoded) <= MAX_AUTHOR_BYTES:
        return encoded or [b""]
    sizes = np.array([len(text) + 1 for text in reversed(encoded)]).cumsum()
    return encoded[-int(sizes.searchsorted(MAX_AUTHOR_BYTES)) :]


def _places(tags: Sequence[str | None]) -> Integers:
    places = {}
    for tag in set(tags):
        lang = given(tag)
        places[tag] = _UNTAGGED if lang is None else LANGUAGES.index(lang) if lang in LANGUAGES else SKIPPED
    return np.fromiter(map(places.__getitem__, tags), np.int64, len(tags))


def _runs(sizes: list[int]) -> Iterator[tuple[int, int]]:
    """Cuts items into runs that pass _RUN_BYTES by at most one item."""
    totals = (np.array(sizes, np.int64) + _POST_BYTES).cumsum()
    start = 0
    while start < len(sizes):
        stop = min(len(sizes), int(totals.searchsorted(_RUN_BYTES + (totals[start - 1] if start else 0))) + 1)
        yield start, stop
        start = stop
