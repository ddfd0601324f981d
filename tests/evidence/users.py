"""Invented users, assessed with given style likelihoods in place of a style model."""

from functools import cache
from types import SimpleNamespace

import numpy as np

from agewatch.profiling.evidence import kinds
from agewatch.profiling.evidence.odds import FIXED
from agewatch.profiling.evidence.records import Claim, Example, Subject
from agewatch.profiling.models.assessing import assess_users
from agewatch.profiling.models.scoring import Styles

# Likelihoods of the classes: 12 or under, 13, 14, 15, 16, 17, adult.
CHILDLIKE = (8, 6, 3, 1.5, 0.7, 0.4, 0.05)
TEENAGE = (0.3, 0.8, 2, 3, 2.5, 1.5, 0.2)
UNCLEAR = (1, 1, 1, 1, 1, 1, 1)
ADULT = (0.02, 0.03, 0.08, 0.15, 0.3, 0.5, 1.6)
AGES = np.array([12, 13, 14, 15, 16, 17, 30])


def priors(false=0.02):
    """Each class makes up `false` of every other declared class."""
    table = np.full((8, 7), false) + np.eye(8, 7) * (1 - 7 * false)
    table[7] = 0.01, 0.03, 0.09, 0.09, 0.09, 0.09, 0.6
    return table


def part(false=0.02, examples=1000):
    return SimpleNamespace(
        priors=priors(false),
        weights=FIXED,
        calibrated=np.zeros(6, bool),
        skilled=True,
        examples=examples,
        overstated=np.zeros(2),
    )


@cache
def learnt(alike=True, share=0.6, size=4000):
    """From a network of users aged 14 and over, whose friends are mostly within a year of them, or anybody.

    `share` of each user's friends have another friend in common with them.
    """
    random = np.random.default_rng(0)
    classes = random.choice(range(2, 7), size, p=[0.1, 0.1, 0.1, 0.1, 0.6])
    one, other = random.integers(size, size=(2, 100 * size))
    gaps = np.where((classes[one] == 6) != (classes[other] == 6), 3, abs(classes[one] - classes[other]))
    kept = random.random(len(one)) < (np.array([1, 0.4, 0.05, 0.01])[gaps] if alike else 0.3) / 8
    counts = np.zeros((size, 8), int)
    np.add.at(counts, (np.r_[one[kept], other[kept]], classes[np.r_[other[kept], one[kept]]]), 1)
    counts[:, 7] = random.binomial(counts.sum(axis=1), share)
    subjects = [Subject(0, b"", AGES[own] + 0.5, (), (), tuple(row)) for own, row in zip(classes, counts, strict=True)]
    return kinds.learn([Example(subject) for subject in subjects], priors(0.005))


def said(age, kind="age", weight=1.0, source="", years=1):
    return Claim(age, age + years, weight, kind, source)


def assess_many(declared, styles, claims=None, contacts=None, *, learnt=None, parts=None, minimum=14):
    """`declared` is in whole years or None, and a style is None where it cannot be judged."""
    size = len(declared)
    likelihoods = np.array([style or [np.nan] * 7 for style in styles], float).reshape(-1, 7)
    columns = Styles(likelihoods, likelihoods[:, 0] * 0 + 30, ["en"] * size)
    ages, contacts = np.array(declared, float) + 0.5, np.zeros((size, 7)) if contacts is None else contacts
    parts = ({"en": part()} if any(styles) else {}) if parts is None else parts
    return assess_users(parts, learnt or {}, columns, ages, np.full(size, minimum), claims or {}, contacts)


def assess(declared, *claims, style=None, contacts=None, **options):
    """With no `style` and no `parts`, there is no model at all."""
    return assess_many([declared], [style], {0: claims} if claims else {}, contacts, **options)[0]
