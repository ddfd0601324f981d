"""Part-of-speech tags from a linear-chain conditional random field (Lafferty, McCallum and Pereira, 2001)."""

from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from agewatch.profiling.compiled import compiled
from agewatch.profiling.errors import AgewatchError
from agewatch.profiling.text.tagger_features import TEMPLATES, Describer, feature_keys
from agewatch.profiling.text.tagger_lexicon import TAGS, dictionary, lexicon

FORMAT = 1
_BUCKET_SHIFT = 13  # keys are uniform hashes, so their top 19 bits lead almost straight to them


class Tagger:
    """`weights` has a row for each of the sorted feature `keys`, in the same unit as `transitions`."""

    def __init__(
        self, describer: Describer, keys: NDArray[np.uint32], weights: NDArray[np.int8], transitions: NDArray[np.int32]
    ) -> None:
        self.describer, self.keys, self.weights, self.transitions = describer, keys, weights, transitions
        self._buckets = np.searchsorted(keys >> _BUCKET_SHIFT, np.arange(2 ** (32 - _BUCKET_SHIFT) + 1)).astype(
            np.int32
        )

    def tag(self, sentences: Sequence[Sequence[str]]) -> list[list[str]]:
        """One of `TAGS` for each word of each sentence."""
        numbers: dict[str, int] = {}
        words = np.array([numbers.setdefault(word, len(numbers)) for words in sentences for word in words], np.int32)
        bounds = np.cumsum([0, *map(len, sentences)])
        tags = [TAGS[number] for number in self.tag_numbers(self.describer.hashes(list(numbers)), words, bounds)]
        return [tags[start:end] for start, end in pairwise(bounds)]

    def tag_numbers(
        self, traits: NDArray[np.uint32], words: NDArray[np.int32], bounds: NDArray[np.int64]
    ) -> NDArray[np.uint8]:
        """Indices into `TAGS` for a whole corpus: `words` index `traits`, and sentence i is bounds[i]:bounds[i + 1]."""
        return _tag(traits, words, bounds, TEMPLATES, self._buckets, self.keys, self.weights, self.transitions)


@cache
def tagger(lang: str) -> Tagger:
    """The shipped tagger of a language.

    >>> tagger("es").tag([["Tengo", "doce", "años"]])
    [['VERB', 'NUM', 'NOUN']]
    """
    with files("agewatch.resources").joinpath(f"{lang}/tagger.npz").open("rb") as file, np.load(file) as stored:
        if stored["format"] != FORMAT:
            raise AgewatchError(f"the '{lang}' tagger has format {stored['format']}, and this version reads {FORMAT}")
        describer = Describer(lexicon(lang), dictionary(lang), stored["relatives"].tolist())
        return Tagger(describer, stored["keys"], stored["weights"], stored["transitions"])


@compiled
def _tag(
    traits: NDArray[np.uint32],
    words: NDArray[np.int32],
    bounds: NDArray[np.int64],
    templates: NDArray[np.int64],
    buckets: NDArray[np.int32],
    keys: NDArray[np.uint32],
    weights: NDArray[np.int8],
    transitions: NDArray[np.int32],
) -> NDArray[np.uint8]:
    tags = np.empty(len(words), np.uint8)
    for s in range(len(bounds) - 1):
        features = feature_keys(traits, words[bounds[s] : bounds[s + 1]], templates)
        scores = np.zeros((len(features), len(TAGS)), np.int32)
        for i in range(len(features)):
            for key in features[i]:
                for row in range(buckets[key >> _BUCKET_SHIFT], buckets[(key >> _BUCKET_SHIFT) + 1]):
                    if keys[row] == key:
                        for tag in range(len(TAGS)):
                            scores[i, tag] += weights[row, tag]
        _viterbi(scores, transitions, tags[bounds[s] : bounds[s + 1]])
    return tags


@compiled
def _viterbi(scores: NDArray[np.int32], transitions: NDArray[np.int32], path: NDArray[np.uint8]) -> None:
    """Fills `path`. `scores` become those of the best path to each tag, less the word's best so as not to overflow."""
    for i in range(1, len(scores)):
        top = scores[i - 1].max()
        for tag in range(len(TAGS)):
            best = scores[i - 1, 0] + transitions[0, tag]
            for before in range(1, len(TAGS)):
                best = max(best, scores[i - 1, before] + transitions[before, tag])
            scores[i, tag] += best - top
    for i in range(len(scores) - 1, -1, -1):
        if i + 1 < len(scores):
            for tag in range(len(TAGS)):
                scores[i, tag] += transitions[tag, path[i + 1]]
        path[i] = scores[i].argmax()
