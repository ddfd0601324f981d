"""From a batch of users' evidence to findings, and the quality floors that a finding must pass."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

import numpy as np

from agewatch.profiling.evidence import age_ranges, homophily, kinds
from agewatch.profiling.evidence.age_classes import (
    ADULT_CLASS,
    CLASSES,
    MINIMUM_AGES,
    UNDECLARED,
    Flags,
    Floats,
    Ints,
    age_classes,
)
from agewatch.profiling.evidence.claims import ASSUMED, Learnt
from agewatch.profiling.evidence.odds import CONTACTS, FIXED, INTERCEPT, PARTS, STYLE, Evidence, joined
from agewatch.profiling.evidence.records import Assessment, Claim, Finding
from agewatch.profiling.models.part import Part
from agewatch.profiling.models.scoring import Styles
from agewatch.profiling.models.targets import BAND_EDGES, BANDS

# A score is the log odds that the suspicion is right. Pairs of floors are for being too young and for being an adult.
HOLDING_FLOOR = math.log(10 / 90)
_FLOORS = np.log([40 / 60, 55 / 45])
_UNDECLARED_FLOORS = np.log([20 / 80, 55 / 45])  # for style with no declared age to contradict, until calibrated
# Where most minors have informative contacts, a right suspicion goes on rising, so a case can wait until it is surer.
_CONNECTED_FLOORS = np.log([60 / 40, 80 / 20])
_CONNECTED = 0.5, 0.85  # the shares of such minors between which the floors rise
SUPPORTED_FLOOR = math.log(55 / 45)  # the highest where claims support the suspicion, so that a clear statement passes
_SUPPORT = 1.0  # what those claims must add to its score
_SURELY_ADULT = math.log(80 / 20)  # without contacts
_SLIGHT = 0.05  # a part of a score that is too small to be a reason
_SIGNS = np.array([1, -1])
_BAND_EDGES = [MINIMUM_AGES.index(age) for age in BAND_EDGES]
_OTHER_PARTS = PARTS[STYLE + 1 : INTERCEPT]
_ADULT_EDGE = len(MINIMUM_AGES) - 1
_LEAST_CHANCE = 1e-7


class Assessments:
    """What was found for a batch of users, as arrays. An item is made into an Assessment when it is asked for.

    `scores` and `passes` have a column for being under the minimum age and one for being an adult. `styled` says
    whose style could be judged. The other arrays are worked out when they are first read.
    """

    def __init__(
        self,
        evidence: Evidence,
        parts: Floats,
        floors: Floats,
        minimum_ages: Ints,
        calibrated: Flags,
        overstated: Floats,
        declared: Floats,
        ages: Floats,
    ) -> None:
        edges = np.full((len(parts), 2), _ADULT_EDGE)
        edges[:, 0] = minimum_ages - MINIMUM_AGES[0]
        if len(edges) and not 0 <= edges.min() <= edges.max() <= _ADULT_EDGE:
            raise ValueError(f"a minimum age must be from {MINIMUM_AGES[0]} to {MINIMUM_AGES[-1]}")
        rows = np.arange(len(parts))[:, None]
        self._claims, self._declared, self._ages, self._parts = evidence.claims, declared, ages, parts
        self._calibrated, self._overstated = calibrated[rows, edges], overstated
        signed = parts[rows, edges] * _SIGNS[:, None] + 0.0  # the sum turns -0.0 into 0.0
        self.scores: Floats = signed.sum(axis=2)
        self.styled: Flags = ~np.isnan(ages)
        self._reasons = signed[:, :, STYLE:INTERCEPT]

        # The declared age alone is no finding: the rules deal with one that is under the minimum.
        has_own = self.styled.copy()
        for user, claims in evidence.claims.items():
            if not has_own[user]:
                has_own[user] = any(claim.kind not in kinds.WEAK for claim in claims)
        known, declares_minor = has_own | evidence.contacts.any(axis=1), evidence.declared < ADULT_CLASS
        # Contacts alone can find a child. They accuse nobody of posing.
        self._possible = np.array([known, has_own & declares_minor]).T
        self._minor = (self.scores[:, 1] < 0) & (known | declares_minor)
        claimed = signed[:, :, STYLE + 1 : CONTACTS].sum(axis=2) > _SUPPORT
        floors = np.where(claimed, np.minimum(floors, SUPPORTED_FLOOR), floors)
        self.passes: Flags = self._possible & (self.scores >= floors) & (self._reasons.sum(axis=2) > 0)
        # Teachers and parents have children for contacts, so a user's own evidence must leave room for a minor.
        self.passes[:, 0] &= self.scores[:, 1] - signed[:, 1, CONTACTS] <= _SURELY_ADULT

    def __len__(self) -> int:
        return len(self.scores)

    def __iter__(self) -> Iterator[Assessment]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, at: int) -> Assessment:
        styled = bool(self.styled[at])
        columns = (
            each[at].tolist() for each in (self.scores, self._probabilities, self.passes, self._possible, self._reasons)
        )
        young, old = (
            Finding(
                score,
                None if math.isnan(probability) else probability,
                passes,
                possible and score >= HOLDING_FLOOR,
                style if styled else None,
                {name: added for name, added in zip(_OTHER_PARTS, others, strict=True) if abs(added) > _SLIGHT},
            )
            for score, probability, passes, possible, (style, *others) in zip(*columns, strict=True)
        )
        p, age = (bands(self._by_age[at, None])[0], float(self._ages[at])) if styled else (None, None)
        return Assessment(young, old, p, age, bool(self._minor[at]))

    @cached_property
    def chances(self) -> Floats:
        """Each user's chance of each age class."""
        return _class_chances(self._by_age)

    @cached_property
    def own(self) -> Floats:
        """The `chances` without what their contacts add."""
        return _class_chances(self._by_age - self._parts[:, :, CONTACTS])

    @cached_property
    def p_under(self) -> Floats:
        """Each user's chance of being under their minimum age."""
        return np.minimum(_logistic(self.scores[:, 0]), self.p_minor)

    @cached_property
    def p_minor(self) -> Floats:
        return _logistic(-self.scores[:, 1])

    @cached_property
    def estimated_ages(self) -> Ints:
        """Each user's youngest and oldest likely age, in whole years."""
        return age_ranges.likely(self.chances, self._declared, self._ages, self._claims)

    @cached_property
    def _probabilities(self) -> Floats:
        return np.where(self._calibrated, _logistic(self.scores - self._overstated * self._reasons[:, :, 0]), np.nan)

    @cached_property
    def _by_age(self) -> Floats:
        scores: Floats = self._parts.sum(axis=2)
        return scores


def assess_users(
    parts: Mapping[str, Part],
    learnt: Learnt,
    styles: Styles,
    declared: Floats,
    minimum_ages: Ints,
    claims: Mapping[int, Sequence[Claim]],
    contacts: Floats,
) -> Assessments:
    """Weighs each user against their minimum age. No result depends on the rest of the batch.

    `declared` is the middle of each declared age, or NaN. `claims` are by place in the batch, and `contacts` has rows
    from `contacts.likelihoods`, zeros for a user with none. Where style cannot be judged, the priors are those of the
    language with the most examples, and the other evidence is joined by the fixed combination.
    """
    skilled = _skilled(parts)
    used = [parts[lang] for lang in skilled]
    # Entry 0 of each table serves the users without style.
    priors = np.array([used[0].priors if used else ASSUMED, *(part.priors for part in used)])
    weights = np.array([FIXED, *(part.weights for part in used)])
    calibrated = np.array([np.zeros(len(FIXED), bool), *(part.calibrated for part in used)])
    overstated = np.array([np.zeros(2), *(part.overstated for part in used)])
    numbers = {lang: number for number, lang in enumerate(skilled, 1)}
    styled = ~np.isnan(styles.likelihoods[:, 0])
    which = np.array([numbers.get(lang or "", 0) for lang in styles.languages], np.int64) * styled

    classes, style = age_classes(declared), np.where(styled[:, None], styles.likelihoods, 1)
    evidence = Evidence(priors[which, UNDECLARED], priors[which, classes], classes, style, claims, contacts)
    odds, ages = joined(evidence, learnt) * weights[which], np.where(styled, styles.ages, np.nan)
    lower = styled & (classes == UNDECLARED) & ~calibrated[which].any(axis=1)
    floors = np.where(lower[:, None], _UNDECLARED_FLOORS, _FLOORS)
    floors += (_CONNECTED_FLOORS - floors) * np.interp(homophily.informed_share(learnt), _CONNECTED, (0, 1))
    return Assessments(
        evidence, odds, floors, np.asarray(minimum_ages), calibrated[which], overstated[which], declared, ages
    )


def network_priors(parts: Mapping[str, Part]) -> Floats | None:
    """The priors of the language with the most examples, which stand for the whole network's."""
    return parts[skilled[0]].priors if (skilled := _skilled(parts)) else None


def _skilled(parts: Mapping[str, Part]) -> list[str]:
    return sorted((lang for lang in parts if parts[lang].skilled), key=lambda lang: (-parts[lang].examples, lang))


def bands(scores: Floats) -> list[dict[str, float]]:
    """The chances of the three bands, from each row's log odds of being under each minimum age."""
    child, minor = _logistic(scores[:, _BAND_EDGES]).T
    child = np.minimum(child, minor)
    first, second, third = BANDS
    rows = zip(child.tolist(), (minor - child).tolist(), (1 - minor).tolist(), strict=True)
    return [{first: a, second: b, third: c} for a, b, c in rows]


def _class_chances(scores: Floats) -> Floats:
    """Each minimum age has weights of its own, so the chances of being under them are first put in order."""
    under = np.zeros((len(scores), CLASSES + 1))
    under[:, 1:-1], under[:, -1] = np.maximum.accumulate(_logistic(scores), axis=1), 1
    return np.maximum(under[:, 1:] - under[:, :-1], _LEAST_CHANCE)


def _logistic(scores: Floats) -> Floats:
    chances: Floats = 1 / (1 + np.exp(np.minimum(-scores, 100)))
    return chances
