"""The path from strings to bags.

1. `runs` takes out markup and cuts the posts into tokens.
2. `vocabulary` numbers the tokens, and `language` decides each post's language from them.
3. `vocabulary` finds each token's row in that language; `rows` works out those that are new.
4. `bagging` turns the rows into entries, and `extracting` finds what the posts say outright.
"""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain, repeat
from pathlib import Path
from typing import cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from agewatch.profiling.features import bags
from agewatch.profiling.features.bagging import bagged
from agewatch.profiling.features.bags import Entries
from agewatch.profiling.features.runs import latest, readable, runs, tokenised
from agewatch.profiling.features.texts import Texts
from agewatch.profiling.features.vocabulary import Vocabulary
from agewatch.profiling.ragged import Ragged
from agewatch.profiling.text import language
from agewatch.profiling.text.extraction import Extraction, Extractor
from agewatch.profiling.text.language import LANGUAGE, Languages, Tag
from agewatch.profiling.text.normaliser import Normaliser
from agewatch.profiling.text.stated_age import StatedAge
from agewatch.profiling.text.table import Integers


@dataclass(frozen=True)
class Posts:
    """Columns with one item a post, but for `entries`. A post with no text of its own has no entries."""

    entries: Entries  # of all the posts (see `bags`), unsorted and with repeats
    ends: Integers  # where each post's entries stop
    fingerprints: NDArray[np.uint32]  # equal for repeats of a text, whatever their case, spacing, handles and links
    words: Integers
    languages: Languages
    extractions: dict[int, Extraction]  # of the few posts that say something outright


@dataclass(frozen=True)
class Authors:
    """One bag an author, and the ages that some of them state, one for each distinct post."""

    bags: list[bytes] = field(default_factory=list)
    stated: dict[int, list[StatedAge]] = field(default_factory=dict)


class Reader:
    """Reads posts through a bounded cache. No result depends on the batch or on what is cached; threads take turns."""

    def __init__(self, lexicons: Sequence[Path] = ()) -> None:
        self._normaliser = Normaliser(lexicons)
        self._extractor = Extractor({lang: self._normaliser.listed(lang) for lang in language.FOLDERS})
        self._vocabulary: Vocabulary | None = None
        self._lock = threading.Lock()

    def read(
        self,
        texts: Sequence[str],
        langs: Sequence[Tag],
        times: ArrayLike | None = None,
        addressed: ArrayLike | None = None,
    ) -> Posts:
        """`langs` are the producers' tags. Without `times`, birth years are not read.

        What only an addressed post can say, such as a contact cue, is looked for where `addressed` is true.
        """
        posts, moments = Texts.of(texts), cast(Sequence[float], np.asarray(times))
        is_addressed = np.zeros(len(posts), np.bool_) if addressed is None else np.asarray(addressed, np.bool_)
        parts = [
            self._run(posts[run], langs[run], None if times is None else moments[run], is_addressed[run])
            for run in runs(posts.sizes)
        ]
        return parts[0] if len(parts) == 1 else _joined(parts)

    def authors(self, texts: Sequence[Sequence[str]], langs: Sequence[Tag]) -> Authors:
        """Each author's posts, oldest first, as one bag without decay. A repeated post counts once."""
        authors, read = Authors(), list(map(latest, texts))
        for run in runs(np.array([size for _, size in read], np.int64)):
            # An empty post stands in for an author with none.
            own_posts = [posts or [""] for posts, _ in read[run]]
            counts = list(map(len, own_posts))
            tags = list(chain.from_iterable(map(repeat, langs[run], counts)))
            posts = self._run(Texts.of(list(chain.from_iterable(own_posts))), tags, None, np.zeros(len(tags), np.bool_))
            _add_authors(authors, posts, np.array(counts))
        return authors

    def bio(self, text: str, time: float | None) -> StatedAge | None:
        """The age that a profile's text gives."""
        return self._extractor.bio(readable(text), time)

    def name(self, text: str, time: float | None) -> StatedAge | None:
        """The age that a user name or a display name gives."""
        return self._extractor.name(readable(text), time)

    def _run(
        self,
        texts: Texts,
        tags: Sequence[Tag],
        times: Sequence[float] | None,
        addressed: NDArray[np.bool_],
    ) -> Posts:
        texts, tokens = tokenised(texts)
        langs, codes = _numbered(tags)
        with self._lock:
            # Set aside until it is whole again, so that an interruption leaves no half-filled cache behind.
            vocabulary, self._vocabulary = self._vocabulary, None
            if vocabulary is None or not vocabulary.has_room(tokens):
                vocabulary = Vocabulary(self._normaliser, self._extractor, len(tokens.rows))
            numbers = vocabulary.numbers(tokens)
            language.decide(vocabulary.evidence, numbers, tokens.ends, langs, len(language.DETECTED))
            places = vocabulary.places(tokens, numbers, langs, codes)
            found = bagged(vocabulary.rows, places, tokens.ends, langs, codes)
            extractions = vocabulary.extractor.extract(texts, tokens, numbers, times, addressed)
            self._vocabulary = vocabulary
        return Posts(*found, np.array([code or "" for code in codes], LANGUAGE).take(langs), extractions)


def _numbered(tags: Sequence[Tag]) -> tuple[Integers, list[str | None]]:
    """Each tag's place in a list of codes that starts with `language.DETECTED` and ends with None, at place -1."""
    try:
        distinct = set(tags)
    except TypeError:  # some are lists
        distinct = set(tags := [tuple(tag) if isinstance(tag, list) else tag for tag in tags])
    given = {tag: language.given(tag) for tag in distinct}
    others = sorted({code for code in given.values() if code}.difference(language.DETECTED))
    codes = [*language.DETECTED, *others, None]
    of_code = {code: place for place, code in enumerate(codes)} | {None: -1}
    places = {tag: of_code[code] for tag, code in given.items()}
    return np.fromiter(map(places.__getitem__, tags), np.int64, len(tags)), codes


def _joined(parts: list[Posts]) -> Posts:
    entries, ends = [np.empty(0, np.uint32)], [np.empty(0, np.int64)]
    extractions: dict[int, Extraction] = {}
    posts = size = 0
    for part in parts:
        entries.append(part.entries)
        ends.append(part.ends + size)
        extractions |= {posts + at: said for at, said in part.extractions.items()}
        posts, size = posts + len(part.ends), size + len(part.entries)
    return Posts(
        np.concatenate(entries),
        np.concatenate(ends),
        np.concatenate([np.empty(0, np.uint32), *(part.fingerprints for part in parts)]),
        np.concatenate([np.empty(0, np.int64), *(part.words for part in parts)]),
        np.concatenate([np.empty(0, LANGUAGE), *(part.languages for part in parts)]),
        extractions,
    )


def _add_authors(authors: Authors, posts: Posts, counts: Integers) -> None:
    """`counts` has how many of the posts each further author wrote."""
    owners = np.arange(len(counts)).repeat(counts) + len(authors.bags)
    is_first = np.zeros(len(owners), np.bool_)
    is_first[np.unique(owners << 32 | posts.fingerprints, return_index=True)[1]] = True
    edges = np.append(0, posts.ends)
    for at in np.flatnonzero(~is_first).tolist():
        posts.entries[edges[at] : edges[at + 1]] = 0  # an entry with no weight adds nothing
    authors.bags.extend(bags.collect(Ragged.of_sizes(posts.entries, np.diff(edges[np.append(0, counts.cumsum())]))))
    for at, said in sorted(posts.extractions.items()):
        if said.stated and is_first[at]:
            authors.stated.setdefault(int(owners[at]), []).append(said.stated)
