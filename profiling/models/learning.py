"""Learning one language's part: a refit from all its examples, and then small steps as more come.

Labels on users whom somebody chose teach style only after the base rates have been estimated without them.
"""

import dataclasses
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from agewatch.profiling.evidence import kinds
from agewatch.profiling.evidence.age_classes import Flags, Floats, Ints
from agewatch.profiling.evidence.claims import Learnt
from agewatch.profiling.evidence.odds import FIXED, log_odds
from agewatch.profiling.evidence.records import Example
from agewatch.profiling.features.bags import Counts
from agewatch.profiling.models import beliefs as sources
from agewatch.profiling.models.beliefs import Beliefs, Targets
from agewatch.profiling.models.folds import fold
from agewatch.profiling.models.head_learning import MOST_TERMS, HeadLearner, Vocabulary
from agewatch.profiling.models.lookalikes import Lookalikes
from agewatch.profiling.models.mixtures import Mixtures
from agewatch.profiling.models.part import LEAST_EXAMPLES, LEAST_WORDS, Part
from agewatch.profiling.models.population import learn_population, steadied
from agewatch.profiling.models.quality import beats_chance
from agewatch.profiling.models.screening import Ages, Screen
from agewatch.profiling.models.second_level import Calibration
from agewatch.profiling.models.style import MINOR, YOUTH, Style
from agewatch.profiling.models.style_learning import StyleLearner

_LEAST_TO_IMPROVE = 500  # examples with an age, before a base model's first level learns from them
_FIRST_PASSES = 1  # for the heads that only screen
_TERMS, _WATCHED = 500_000, 1000  # for all languages together
_LEAST_WATCHED = 250
_UNCALIBRATED = np.zeros(len(FIXED), bool)


class PartLearner:
    """Call `fit` once, and then `learn_many` as more examples come. Learning starts from `base`, if any.

    `part` is None where style does no better than chance and there is no base. `watched` are some screened examples,
    on which the effect of small steps is measured. `share` is this language's share of the memory for all.
    """

    def __init__(self, base: Part | None = None, share: float = 1) -> None:
        self.part = base if base and base.skilled else None
        self.watched: list[Example] = []
        self._most_terms = min(int(_TERMS * share), MOST_TERMS)
        self._most_watched = max(int(_WATCHED * share), _LEAST_WATCHED)
        self._style: StyleLearner | None = None

    def fit(self, examples: Sequence[Example]) -> list[Example]:
        """A pure function of the examples and the base. Returns the examples as they passed screening."""
        base, examples = self.part, _readable(examples)
        ages = Ages.of(examples)
        known = (ages.declared.known | ages.stated.known | ages.labelled.known).sum()
        if known >= (_LEAST_TO_IMPROVE if base else LEAST_EXAMPLES):
            examples = self._fit_style(ages, base)
        if self.part:
            self.watched = self.watched or examples[: self._most_watched]
            self._calibration = Calibration(self.part.weights, self.part.calibrated)
            self._learnt = kinds.learn(examples, self.part.priors)
            self._calibrate(examples)
        return examples

    def learn_many(self, examples: Sequence[Example], rehearsed: Sequence[Example] = ()) -> None:
        """Takes in new labels and users. The heads also go over the `rehearsed` examples, which they know already."""
        examples, rehearsed = _readable(examples), _readable(rehearsed)
        if not self._style:
            self._calibrate(examples)
            return
        every = [*examples, *rehearsed]
        bags, keys = _bags(every), _keys(every)
        rows = self._vocabulary.rows(bags)
        original = self._lookalikes.are_original(rows, keys) & self._mixtures.are_single(bags, _declared(every))
        beliefs, chosen, every = self._screen.apply(Ages.of(every), self._first.margins(rows, fold(keys)))
        self._calibrate(_those(every[: len(examples)], original))
        self._style.learn_many(rows, Counts(bags), fold(keys), beliefs.only(original), chosen.only(original))
        self._serve(self._style.style)

    def _fit_style(self, ages: Ages, base: Part | None) -> list[Example]:
        bags, keys, start = _bags(ages.examples), _keys(ages.examples), base.style.heads if base else None
        self._vocabulary = Vocabulary(bags, start, self._most_terms)
        rows, folds = self._vocabulary.rows(bags), fold(keys)
        declared = _declared(ages.examples)
        self._lookalikes, self._mixtures = Lookalikes(self._vocabulary.idf), Mixtures(bags, declared)
        original = self._lookalikes.fit(rows, keys, declared) & self._mixtures.single
        ages = ages.only(original)

        self._first = HeadLearner(self._vocabulary, start)
        self._first.fit(rows, Targets(ages.reference).bounds(ages.reference), folds, _FIRST_PASSES)
        margins = self._first.margins(rows, folds)
        self._screen = Screen(ages, margins)
        beliefs, chosen, examples = self._screen.apply(ages, margins)
        if not (declared_suffice := ages.declared_suffice):
            beliefs = chosen.otherwise(beliefs)

        counts, passed = Counts(bags), _those(examples, original)
        learner = StyleLearner(self._vocabulary, rows, counts, folds, beliefs, start)
        features = learner.features[original]
        if not beats_chance(learner.features[:, MINOR], learner.features[:, YOUTH], ages.reference):
            return passed
        population = learn_population([_for_base_rates(each, declared_suffice) for each in passed], features)
        self._style, self.part = learner, Part(learner.style, *population, FIXED, _UNCALIBRATED, True, 0, 0)
        self.watched = passed[: self._most_watched]
        self._refitted = population.slopes, features[: self._most_watched].copy()
        if declared_suffice and chosen.known.any():
            self._style = learner = StyleLearner(
                self._vocabulary, rows, counts, folds, chosen.otherwise(beliefs), start
            )
            self._serve(learner.style)
        return passed

    def _serve(self, style: Style) -> None:
        """Puts a newer first level in the part. It can change who is a suspect, and hardly how many are."""
        assert self.part
        (slopes, features), users = self._refitted, self.watched
        slopes = steadied(slopes, self.part.shares, features, style.features(_bags(users), _keys(users)))
        self.part = dataclasses.replace(self.part, style=style, slopes=slopes)

    def _calibrate(self, examples: Sequence[Example]) -> None:
        """Counts the examples, and teaches the second level those whose selection is known."""
        if not (part := self.part):
            return
        if fair := [example for example in examples if example.label and example.selection]:
            labels = [example.label for example in fair if example.label]
            self._calibration.learn_many(labels, _log_odds(part, fair, part.priors, self._learnt))
        self.part = dataclasses.replace(
            part,
            weights=self._calibration.weights,
            calibrated=self._calibration.calibrated,
            examples=part.examples + len(examples),
            labels=part.labels + sum(example.label is not None for example in examples),
        )


def learn_part(examples: Sequence[Example], *, glimpses: Sequence[Example] = ()) -> Part:
    """A part from a corpus, all of whose labels are believed.

    `glimpses` are some of the same authors with fewer posts: they teach how much less those are worth.
    """
    bags, beliefs = _bags(examples), Beliefs.of(map(sources.labelled, examples))
    vocabulary = Vocabulary(bags)
    learner = StyleLearner(vocabulary, vocabulary.rows(bags), Counts(bags), fold(_keys(examples)), beliefs, None)
    features = np.vstack([learner.features, learner.style.features(_bags(glimpses), _keys(glimpses))])
    population = learn_population([*examples, *glimpses], features)
    skilled = beats_chance(learner.features[:, MINOR], learner.features[:, YOUTH], beliefs)
    part = Part(learner.style, *population, FIXED, _UNCALIBRATED, skilled, len(examples), len(examples))
    # A corpus has no declared ages, so every author starts from the corpus's own mix of ages.
    odds = _log_odds(part, examples, np.tile(part.shares, (len(part.priors), 1)), {})
    calibration = Calibration(FIXED, _UNCALIBRATED)
    calibration.learn_many([example.label for example in examples if example.label], odds)
    return dataclasses.replace(part, weights=calibration.weights, calibrated=calibration.calibrated)


def _for_base_rates(example: Example, declared_suffice: bool) -> Example:
    """The example as the population may see it. Labels that somebody chose stand in only for missing declared ages."""
    if example.subject.declared is not None and sources.declared(example) is sources.UNKNOWN:
        example = replace(example, subject=replace(example.subject, declared=None))
    if example.label is None:
        return example
    if example.selection == "random":
        return replace(example, sampled=True)
    return replace(example, label=None) if declared_suffice else replace(example, sampled=False)


def _log_odds(part: Part, examples: Sequence[Example], priors: Floats, learnt: Learnt) -> Floats:
    likelihoods = part.likelihoods(part.style.features(_bags(examples), _keys(examples)))
    return log_odds([example.subject for example in examples], priors, likelihoods, learnt)


def _readable(examples: Sequence[Example]) -> list[Example]:
    return _those(examples, Counts(_bags(examples)).words >= LEAST_WORDS)


def _those(examples: Sequence[Example], kept: Flags) -> list[Example]:
    return [example for example, keep in zip(examples, kept.tolist(), strict=False) if keep]


def _bags(examples: Sequence[Example]) -> list[bytes]:
    return [example.subject.bag for example in examples]


def _declared(examples: Sequence[Example]) -> Floats:
    return np.array([example.subject.declared for example in examples], float)


def _keys(examples: Sequence[Example]) -> Ints:
    return np.array([example.subject.key for example in examples], np.int64)
