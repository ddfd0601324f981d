"""Learning how style varies with true age, and how often declared ages are false, from the same examples.

The model is P(true class a, declared class d | style x), proportional to exp(x . slopes[a]) * joint[d, a]. A label
shows a; without one it is summed out. False ages then show at the extremes of style: if nobody lies, hardly any of the
most childlike writers declare 17 or an adult age. The prior is that they are rare, so an honest network stays quiet.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from agewatch.profiling.evidence.age_classes import (
    ADULT_CLASS,
    CLASSES,
    MINOR_AGES,
    UNDECLARED,
    Floats,
    age_class,
    covered,
    youngest_allowed,
)
from agewatch.profiling.evidence.claims import ASSUMED
from agewatch.profiling.evidence.kinds import own_words
from agewatch.profiling.evidence.records import Example
from agewatch.profiling.models.style import FEATURES, MIDDLE_MINOR, MINOR, SCORES, YOUTH

# Style moves two things: the odds of being a minor, and the odds of each year against the next.
_LOADINGS = np.array([np.arange(CLASSES) < ADULT_CLASS, np.append(MIDDLE_MINOR - MINOR_AGES, 0)])
_USUAL_SLOPES = {(MINOR, 0): 2.5, (YOUTH, 1): 0.8}
_SLOPE_SPREAD = (1.5, 0.5)

# The last two rows beside the declared classes: labelled authors from outside the sample, and all declared classes.
_TAUGHT, _ANY = CLASSES, CLASSES + 1
_RARE = 0.003  # the prior share of a class that declares a false age
_HIDDEN = 0.05  # the prior size of the first such class, against the youngest allowed one
_MOST_CLAIMED = 3.5  # the log likelihood that one user's claims count for here, so that jokes make no phantom children
_GROWN_UP = 8.0  # how much commoner it is for a minor to declare an adult age, which is the innocent explanation
_ENOUGH = 30  # examples that weigh as much as an assumption
_FEW_USERS = 700  # among so few, the model's own errors pass for false ages, so half of the estimate is believed
_YOUNG_A_USER = 1 / 25_000  # what each sampled user adds to the greatest share of under-14s among declared adults
_YOUNG_CLASSES = age_class(14)
_CAUTION = 0.2  # the share of the assumed false ages that style alone may count on


class Population(NamedTuple):
    """`features @ slopes` is each class's log likelihood; `shares` are the classes' sizes among the examples.

    `priors` has the chance of each true class (columns) for each declared class and for none (rows).
    """

    slopes: Floats
    shares: Floats
    priors: Floats


def learn_population(examples: Sequence[Example], features: Floats) -> Population:
    """A label on a `sampled` example counts towards base rates, so it must be one of a random sample of labels.

    A label on any other example shows only how style varies with age.
    """
    used = [place for place, example in enumerate(examples) if _usable(example)]
    examples, features = [examples[place] for place in used], features[used]
    declared = np.array([age_class(example.subject.declared) for example in examples], np.int64)
    sampled = np.array([example.sampled for example in examples], bool)
    allowed = np.array([covered(*e.label) if e.label else [1.0] * CLASSES for e in examples]).reshape(-1, CLASSES)
    seen = np.where(sampled, np.where(declared == UNDECLARED, _ANY, declared), _TAUGHT)
    among = np.where(sampled, _ANY, _TAUGHT)
    counts = np.bincount(declared[sampled], minlength=CLASSES + 1)
    has_label = np.array([example.label is not None for example in examples], bool)
    labelled = allowed / allowed.sum(axis=1, keepdims=True) * has_label[:, None]
    sizes = counts[:CLASSES] + labelled[seen == _ANY].sum(axis=0)
    centre, spreads = _joint_prior(sizes + 0.1, labelled[seen == _TAUGHT].sum(axis=0) + 0.1)
    said = own_words([() if example.label else example.subject.claims for example in examples])
    allowed *= np.exp(np.minimum(said, _MOST_CLAIMED))
    slopes, table = _likeliest(features, allowed + 1e-4, seen, among, centre, spreads)

    reference = _ANY if sampled.sum() >= min(10 * _ENOUGH, len(sampled) / 2) else _TAUGHT
    members = among == reference if (among == reference).any() else np.ones(len(among), bool)
    shares = (_chances(features[members] @ slopes, table[reference]).sum(axis=0) + 1e-3) / (
        members.sum() + 1e-3 * CLASSES
    )
    scale = shares / table[reference]
    slopes[-1] -= np.log(scale)
    most = sampled.sum() * _YOUNG_A_USER + (has_label & sampled).sum() / max(sampled.sum(), 1)
    joint = _with_few_young_adults(estimated := table[:CLASSES] * scale, most)
    priors = np.vstack([joint, shares * joint.sum(axis=0) / estimated.sum(axis=0)])
    priors /= priors.sum(axis=1, keepdims=True)
    counts[UNDECLARED] = sampled.sum() / 10
    trust = (counts / (counts + _ENOUGH))[:, None]
    trust[:UNDECLARED] *= sampled.sum() ** 2 / (sampled.sum() ** 2 + _FEW_USERS**2)
    return Population(slopes, shares, trust * priors + (1 - trust) * _cautious())


def steadied(slopes: Floats, shares: Floats, before: Floats, after: Floats) -> Floats:
    """Slopes under which some users' odds have the same mean and spread `after` a change of features as `before` it.

    The base rates were estimated from those odds, and would be wrong for wider or narrower ones.
    """
    both = slopes[:-1] @ np.linalg.pinv(_LOADINGS)
    minor = _chances(before @ slopes, shares)[:, :ADULT_CLASS].sum(axis=1)
    weights = np.c_[np.ones(len(minor)), minor]  # the odds of one year against the next matter only for minors
    odds = np.array([before[:, :-1] @ both, after[:, :-1] @ both])
    means = (odds * weights).sum(axis=1) / weights.sum(axis=0)
    # Suspects come from the tails: both for being a minor, and the young one for the year.
    deviations = np.maximum(odds - means[:, None], [-np.inf, 0])
    spreads = (deviations**4 * weights).sum(axis=1) ** 0.25 + 1e-9
    scale = spreads[0] / spreads[1]
    return np.vstack([both * scale @ _LOADINGS, slopes[-1] + (means[0] - scale * means[1]) @ _LOADINGS])


def _with_few_young_adults(joint: Floats, most: float) -> Floats:
    """The table, with the share of under-14s among declared adults kept to `most`.

    That share is extrapolated from the most childlike writers, so in a small sample a dozen accounts can multiply it.
    """
    young, joint = joint[ADULT_CLASS, :_YOUNG_CLASSES], joint.copy()
    joint[ADULT_CLASS, :_YOUNG_CLASSES] *= np.clip(most * joint[ADULT_CLASS].sum() / young.sum(), 1e-3, 1)
    return joint


def _usable(example: Example) -> bool:
    says_something = example.subject.declared is not None or bool(example.subject.claims)
    return example.label is not None or (example.sampled and says_something)


def _cautious() -> Floats:
    table = ASSUMED * _CAUTION + np.eye(*ASSUMED.shape) * (1 - _CAUTION)
    table[UNDECLARED] = ASSUMED[UNDECLARED]
    return table


def _joint_prior(sizes: Floats, taught: Floats) -> tuple[Floats, Floats]:
    """A Gaussian prior on the logarithm of the joint table: its centre, and one spread for each way it may vary."""
    declared, true = np.indices((CLASSES + 1, CLASSES))
    youngest = youngest_allowed(sizes)
    own = declared < CLASSES
    false, hidden, minor = own & (declared != true), own & (true < youngest), true < ADULT_CLASS
    shares = sizes / sizes.sum()
    liars = np.where(np.arange(CLASSES) < youngest, _HIDDEN * shares[youngest], _RARE * shares)
    liars[: max(youngest - 1, 0)] /= 3
    centre = np.vstack([np.outer(shares, liars), taught / taught.sum()])
    centre[ADULT_CLASS, youngest:] *= _GROWN_UP
    np.fill_diagonal(centre, shares)
    ways = [(minor, 5.0), (false, 2.0), (false & hidden, 0.6), (false & ~minor, 1.0)]
    ways += [
        (false & hidden & (declared == ADULT_CLASS), 0.7),
        (false & minor & ~hidden & (declared == ADULT_CLASS), 1.0),
    ]
    ways += [(false & minor & ~hidden & (declared < ADULT_CLASS), 0.7)]
    for place in range(CLASSES):
        members = own & (true == place)
        ways += [
            (members & false, 0.3),
            (members & (declared == ADULT_CLASS) & false, 0.2),
            (~own & (true == place), 3.0),
        ]
        ways += [(members & ~false if place < youngest else members | (hidden & false & (place == youngest)), 3.0)]
    # The last ways are the peaks: for each declared age of a minor, more children than elsewhere, or more adults.
    ways += [(false & side & (declared == place), 1.0) for side in (hidden, ~minor) for place in range(ADULT_CLASS)]
    return np.log(centre), np.array([cells * spread for cells, spread in ways])


def _likeliest(
    features: Floats,
    allowed: Floats,
    seen: NDArray[np.int64],
    among: NDArray[np.int64],
    centre: Floats,
    spreads: Floats,
) -> tuple[Floats, Floats]:
    """The most probable slopes and joint table. An example adds log P(its row `seen` and label | style, `among`)."""
    usual, spread = np.zeros((FEATURES, 2)), np.tile(_SLOPE_SPREAD, (FEATURES, 1))
    for cell, slope in _USUAL_SLOPES.items():
        usual[cell] = slope
    spread[SCORES:-1] *= 2
    spread[-1] = 0  # the joint table holds the intercepts
    ways = spreads.reshape(len(spreads), -1)
    columns, allowed = np.ascontiguousarray(features.T), np.ascontiguousarray(allowed.T)
    rows_seen, rows_among = np.eye(_ANY + 1)[seen], np.eye(_ANY + 1)[among]

    def unpacked(point: Floats) -> tuple[Floats, Floats]:
        joint = np.exp(np.clip(centre + (point[usual.size :] @ ways).reshape(centre.shape), -60, 60))
        slopes = (usual + point[: usual.size].reshape(usual.shape) * spread) @ _LOADINGS
        return slopes, np.vstack([joint, joint[:CLASSES].sum(axis=0)])

    def loss(point: Floats) -> tuple[float, Floats]:
        slopes, table = unpacked(point)
        logits = slopes.T @ columns
        likely = np.exp(logits - logits.max(axis=0))
        after, before = likely * allowed * table.T[:, seen], likely * table.T[:, among]
        after_sum, before_sum = after.sum(axis=0), before.sum(axis=0)
        after /= after_sum
        before /= before_sum
        by_cell = (before @ rows_among - after @ rows_seen).T
        by_cell[:CLASSES] += by_cell[_ANY] * table[:CLASSES] / table[_ANY]
        by_slope = columns @ (_LOADINGS @ (before - after)).T * spread
        gradient = np.concatenate([by_slope.ravel(), ways @ by_cell[:_ANY].ravel()])
        return np.log(before_sum / after_sum).sum() + point @ point / 2, gradient + point

    start = np.zeros(usual.size + len(ways))
    found: Any = minimize(
        loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 300, "maxcor": 50, "ftol": 1e-7}
    )
    # Accounts that all declare one age and write oddly for it, such as bots, make a peak. It raises nobody's prior.
    peaks = found.x[-2 * ADULT_CLASS :].reshape(2, -1)
    np.minimum(peaks, np.median(peaks, axis=1, keepdims=True), out=peaks)
    return unpacked(found.x)


def _chances(logits: Floats, prior: Floats) -> Floats:
    chances = np.exp(logits - logits.max(axis=1, keepdims=True)) * prior
    shares: Floats = chances / chances.sum(axis=1, keepdims=True)
    return shares
