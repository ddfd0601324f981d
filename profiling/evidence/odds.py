"""Joining the declared age, style, claims and contacts into the odds of being under each minimum age."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from agewatch.profiling.evidence import contacts, kinds
from agewatch.profiling.evidence.age_classes import CLASSES, MINIMUM_AGES, UNDECLARED, Ints, age_class
from agewatch.profiling.evidence.age_classes import Floats as Floats
from agewatch.profiling.evidence.claims import ASSUMED, CLEAR, Learnt
from agewatch.profiling.evidence.records import Claim, Subject

PARTS = ("base", "declared", "style", *(kind.name for kind in kinds.KINDS), "contacts", "intercept")
BASE, DECLARED, STYLE, CONTACTS, INTERCEPT = map(PARTS.index, ("base", "declared", "style", "contacts", "intercept"))
# The second level's weights for each minimum age until labels come: Bayes' rule, with style discounted. Slopes learnt
# from declared ages run high, because some of the model's own errors are explained away as lies.
FIXED = np.tile([1.0] * (len(PARTS) - 1) + [0.0], (len(MINIMUM_AGES), 1))
FIXED[:, STYLE] = [0.9] * (len(MINIMUM_AGES) - 1) + [0.85]


class Evidence(NamedTuple):
    """A batch of users as columns. `priors` and `style` have a chance or likelihood for each class.

    `base` is the priors of someone who declares nothing, and `declared` the declared classes.
    """

    base: Floats
    priors: Floats
    declared: Ints
    style: Floats
    claims: Mapping[int, Sequence[Claim]]
    contacts: Floats


def joined(evidence: Evidence, learnt: Learnt) -> Floats:
    """What each of PARTS adds to each user's log odds of being under each minimum age, by Bayes' rule."""
    parts = np.zeros((len(evidence.declared), len(MINIMUM_AGES), len(PARTS)))
    chances = evidence.priors * evidence.style
    base, declared, so_far = _under(np.array([evidence.base, evidence.priors, chances]))
    parts[:, :, BASE], parts[:, :, DECLARED], parts[:, :, STYLE] = base, declared - base, so_far - declared
    parts[:, :, INTERCEPT] = 1

    def add(part: int, users: Ints, updated: Floats) -> None:
        after = _under(updated)
        parts[users, :, part] = after - so_far[users]
        so_far[users] = after

    # A class that is clearly claimed gets at least its ASSUMED prior: a network where false ages seem rare must still
    # hear a child who says their age.
    priors = evidence.priors.copy()
    for kind, places, logs in kinds.weigh(evidence.claims, learnt):
        users, likelihoods = np.array(places), np.exp(logs)
        clearness, before = np.minimum((likelihoods - 1) / CLEAR, 1), priors[users]
        priors[users] = after = before + clearness * np.maximum(ASSUMED[evidence.declared[users]] - before, 0)
        chances[users] *= likelihoods * (after / before)
        add(PARTS.index(kind.name), users, chances[users])

    if len(users := np.flatnonzero(evidence.contacts.any(axis=1))):
        own = chances[users]
        add(CONTACTS, users, own * contacts.bounded(evidence.contacts[users], own, evidence.declared[users]))
    return parts


def log_odds(subjects: Sequence[Subject], priors: Floats, style: Floats | None, learnt: Learnt | None = None) -> Floats:
    """The parts that `joined` gives, for subjects. `priors` is a table such as `claims.ASSUMED`."""
    declared = np.array([age_class(subject.declared) for subject in subjects], np.int64)
    claims = {place: subject.claims for place, subject in enumerate(subjects) if subject.claims}
    rows = np.array([subject.contacts or (0.0,) * CLASSES for subject in subjects]).reshape(-1, CLASSES)
    base = priors[np.full_like(declared, UNDECLARED)]
    evidence = Evidence(base, priors[declared], declared, np.ones_like(base) if style is None else style, claims, rows)
    return joined(evidence, learnt or {})


def _under(chances: Floats) -> Floats:
    """The log odds of being under each minimum age, from numbers in proportion to the chances of the classes."""
    under, over = chances.cumsum(axis=-1)[..., :-1], chances[..., ::-1].cumsum(axis=-1)[..., -2::-1]
    odds: Floats = np.log(under / over)
    return odds
