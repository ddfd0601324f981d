"""From subjects to findings, and the quality floor that a finding must pass."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from agewatch.profiling.features.bags import Counts
from agewatch.profiling.models.ages import ADULT_AGE, MINIMUM_AGES
from agewatch.profiling.models.claims import ASSUMED
from agewatch.profiling.models.evidence import FIXED, STYLE, Floats, log_odds
from agewatch.profiling.models.part import LEAST_WORDS, Part
from agewatch.profiling.models.records import Assessment, Finding, Subject
from agewatch.profiling.models.targets import BAND_EDGES, BANDS
from agewatch.profiling.text.language import LANGUAGES

# A score is the log odds that the suspicion is right. The floors are so many right in a hundred.
YOUNG_FLOOR, OLD_FLOOR, HOLDING_FLOOR = (math.log(share / (100 - share)) for share in (40, 55, 10))
_BAND_EDGES = [MINIMUM_AGES.index(age) for age in BAND_EDGES]


def assess(parts: Mapping[str, Part], subjects: Sequence[Subject], minimum_ages: Sequence[int]) -> list[Assessment]:
    """Where style cannot be judged, claims alone are weighed, by the fixed combination."""
    found: dict[int, Assessment] = {}
    counts = Counts([subject.bag for subject in subjects])
    for lang, readable in by_language(counts, parts, LEAST_WORDS).items():
        if (part := parts.get(lang)) is None or not part.skilled:
            continue
        members = [subjects[place] for place in readable]
        bags, keys = [member.bag for member in members], [member.key for member in members]
        features = part.style.features(bags, keys, counts if len(members) == len(subjects) else None)
        style, minimums = part.likelihoods(features), [minimum_ages[place] for place in readable]
        odds, ages = log_odds(members, part.priors, style) * part.weights, part.ages(features, style).tolist()
        found.update(zip(readable, _assessed(members, minimums, odds, part.calibrated.tolist(), ages), strict=True))
    if rest := [place for place in range(len(subjects)) if place not in found]:
        members, minimums = [subjects[place] for place in rest], [minimum_ages[place] for place in rest]
        odds = log_odds(members, ASSUMED, None) * FIXED
        found.update(
            zip(rest, _assessed(members, minimums, odds, [False] * len(FIXED), [None] * len(rest)), strict=True)
        )
    return [found[place] for place in range(len(subjects))]


def by_language(counts: Counts, known: Mapping[str, object], least_words: int = 0) -> dict[str, list[int]]:
    """The places of the bags in each language. One whose posts point to none goes with a language in `known`."""
    votes = counts.languages + np.array([1e-3 * (lang in known) for lang in LANGUAGES])
    places: dict[str, list[int]] = {}
    for place, (number, words) in enumerate(zip(votes.argmax(axis=1).tolist(), counts.words.tolist(), strict=True)):
        if words >= least_words:
            places.setdefault(LANGUAGES[number], []).append(place)
    return places


def bands(scores: Floats) -> list[dict[str, float]]:
    """The chances of the three bands, from each row's log odds of being under each minimum age."""
    child, minor = (1 / (1 + np.exp(-scores[:, _BAND_EDGES].clip(-100, 100)))).T
    child = np.minimum(child, minor)
    first, second, third = BANDS
    rows = zip(child.tolist(), (minor - child).tolist(), (1 - minor).tolist(), strict=True)
    return [{first: a, second: b, third: c} for a, b, c in rows]


def _assessed(
    subjects: Sequence[Subject],
    minimum_ages: Sequence[int],
    parts: Floats,
    calibrated: list[bool],
    ages: list[float | None],
) -> list[Assessment]:
    scores = parts.sum(axis=2)
    rows, edges = np.arange(len(subjects)), np.array(minimum_ages) - MINIMUM_AGES[0]
    if edges.min() < 0 or edges.max() >= len(MINIMUM_AGES):
        raise ValueError(f"a minimum age must be from {MINIMUM_AGES[0]} to {MINIMUM_AGES[-1]}")
    table = np.concatenate([scores[:, :, None], parts[:, :, STYLE:-1]], axis=2)
    found = []
    for subject, edge, young, old, p, age in zip(
        subjects,
        edges.tolist(),
        table[rows, edges].tolist(),
        (0 - table[:, -1]).tolist(),
        bands(scores),
        ages,
        strict=True,
    ):
        styled = age is not None
        posing = subject.declared is not None and subject.declared < ADULT_AGE
        # The declared age alone is no finding: the policy deals with one that is under the minimum.
        evidence = styled or bool(subject.claims)
        found.append(
            Assessment(
                young=_finding(young, YOUNG_FLOOR, evidence, styled, calibrated[edge]),
                old=_finding(old, OLD_FLOOR, evidence and posing, styled, calibrated[-1]),
                p=p if styled else None,
                style_age=age,
                minor=old[0] < 0 and (evidence or posing),
            )
        )
    return found


def _finding(row: list[float], floor: float, possible: bool, styled: bool, calibrated: bool) -> Finding:
    score, style, stated, bio, signal = row
    probability = 0.5 + 0.5 * math.tanh(score / 2) if calibrated else None
    passes = possible and score >= floor and style + stated + bio + signal > 0
    holds = possible and score >= HOLDING_FLOOR
    return Finding(score, probability, passes, holds, style if styled else None, stated, bio, signal)
