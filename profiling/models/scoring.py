"""Scoring the style of many users at once, each by the part for their language."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agewatch.profiling.evidence.age_classes import ADULT_CLASS, CLASSES, Flags
from agewatch.profiling.evidence.odds import Floats
from agewatch.profiling.features.bags import Counts
from agewatch.profiling.models.folds import Keys, fold
from agewatch.profiling.models.heads import HEADS
from agewatch.profiling.models.part import LEAST_WORDS, Part
from agewatch.profiling.ragged import Ragged
from agewatch.profiling.text.language import Languages

Places = NDArray[np.int64]

_CHILD_CLASS = 1  # 13-year-olds


class Styles(NamedTuple):
    """A row for each user. Where style cannot be judged, `likelihoods` and `ages` are NaN.

    `likelihoods` say how much likelier the writing is in each age class than among all users.
    """

    likelihoods: Floats
    ages: Floats
    languages: list[str | None]


def styles(parts: Mapping[str, Part], bags: Sequence[bytes], keys: Keys) -> Styles:
    bags = Ragged.of(bags)
    counts = Counts(bags)
    found = Styles(np.full((len(bags), CLASSES), np.nan), np.full(len(bags), np.nan), counts.language)
    for _, part, places, features in judged(parts, bags, keys, counts, LEAST_WORDS):
        found.likelihoods[places] = likelihoods = part.likelihoods(features)
        found.ages[places] = part.ages(features, likelihoods)
    return found


def judged(
    parts: Mapping[str, Part], bags: Ragged, keys: Keys, counts: Counts, least_words: int
) -> Iterator[tuple[str, Part, Places, Floats]]:
    """Each language that has a skilled part, with that part, the places of its bags and their features."""
    for lang, places in by_language(counts.language, counts.words >= least_words).items():
        if (part := parts.get(lang)) and part.skilled:
            yield lang, part, places, part.style.features(bags[places], np.asarray(keys)[places], counts.of(places))


def post_weights(parts: Mapping[str, Part], posts: Ragged, keys: Keys, languages: Languages) -> Floats:
    """What each post adds to its author's log odds of being a child, and an adult, up to a factor for that author."""
    found, folds = np.full((len(posts), 2), np.nan), fold(keys)
    for lang, part in parts.items():
        if part.skilled and len(places := np.flatnonzero(languages == lang)):
            products, _ = part.style.heads.products(posts[places], folds[places])
            slopes = part.slopes[:HEADS]
            others = slopes[:, _CHILD_CLASS + 1 :].mean(axis=1), slopes[:, :ADULT_CLASS].mean(axis=1)
            towards = slopes[:, [_CHILD_CLASS, ADULT_CLASS]] - np.transpose(others)
            # Not a matrix product, whose rounding would depend on the size of the batch.
            found[places] = sum(products[:, head, None] * towards[head] for head in range(HEADS))
    return found


def by_language(languages: Sequence[str | None], wanted: Flags) -> dict[str, Places]:
    """The places of the wanted bags in each language."""
    return {lang: own for lang, places in _grouped(languages).items() if len(own := places[wanted[places]])}


def _grouped(languages: Sequence[str | None]) -> dict[str, Places]:
    codes = dict.fromkeys(languages)
    if len(codes) == 1:  # as is usual, and then many times quicker
        return {lang: np.arange(len(languages)) for lang in codes if lang}
    numbers = {lang: number for number, lang in enumerate(codes)}
    column = np.fromiter(map(numbers.__getitem__, languages), np.int64, len(languages))
    return {lang: np.flatnonzero(column == number) for lang, number in numbers.items() if lang}
