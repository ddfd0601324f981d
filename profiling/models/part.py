"""One language's share of a model."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from agewatch.profiling.compiled import compiled
from agewatch.profiling.evidence.age_classes import ADULT_CLASS, CLASSES, MINIMUM_AGES, MINOR_AGES, UNDECLARED
from agewatch.profiling.evidence.odds import FIXED, PARTS, Floats
from agewatch.profiling.models.forest import Forest
from agewatch.profiling.models.heads import Heads
from agewatch.profiling.models.style import FEATURES, Style, adult_age

Arrays = Mapping[str, NDArray[Any]]

_FORMAT_1_PARTS = ("base", "declared", "style", "stated", "bio", "signal", "intercept")
LEAST_EXAMPLES = 30  # with an age, for a language to get a part
LEAST_WORDS = 30  # before style counts towards an alert
# A part that learnt from few users takes its own errors for false ages, most of all among its suspects. These are the
# shares of style's evidence that are then false, for being too young and for being an adult.
_OVERSTATED = np.array([0.07, 0.3])
_FEW_USERS = 2000, 5000  # between which those shares fall to nothing
_UNRELATED = 0.005  # the chance that someone's style says nothing of their age: pasted text, lyrics, a game


@dataclass(frozen=True, eq=False)
class Part:
    """`slopes`, `shares` and `priors` are a Population's; `weights` and `calibrated` are the second level's.

    A part that is not `skilled` did no better than chance: it estimates when asked to, and raises no alert.
    """

    style: Style
    slopes: Floats
    shares: Floats
    priors: Floats
    weights: Floats
    calibrated: NDArray[np.bool_]
    skilled: bool
    examples: int
    labels: int

    def __post_init__(self) -> None:
        shapes = [array.shape for array in (self.slopes, self.shares, self.priors, self.weights, self.calibrated)]
        if shapes != [(FEATURES, CLASSES), (CLASSES,), (UNDECLARED + 1, CLASSES), FIXED.shape, (len(MINIMUM_AGES),)]:
            raise ValueError("its second level is malformed")
        if not (np.all(self.priors > 0) and np.all(self.shares > 0)):
            raise ValueError("its priors are not chances")

    @property
    def overstated(self) -> Floats:
        """For each suspicion, the share of style's evidence that a probability leaves out. Labels mend the cause."""
        unlabelled = 1 - self.labels / max(self.examples, 1)
        shares: Floats = _OVERSTATED * unlabelled * np.interp(self.examples, _FEW_USERS, (1, 0))
        return shares

    def likelihoods(self, features: Floats) -> Floats:
        """How much likelier each author's style is in each class than among all users."""
        found = np.empty((len(features), CLASSES))
        _likelihoods(features, self.slopes, self.shares, found)
        return found

    def ages(self, features: Floats, likelihoods: Floats) -> Floats:
        """Each author's expected age from style alone."""
        chances = likelihoods * self.shares
        among_minors = (chances[:, :ADULT_CLASS] * MINOR_AGES).sum(axis=1)
        ages: Floats = among_minors + chances[:, ADULT_CLASS] * adult_age(features)
        return ages

    def arrays(self) -> Arrays:
        style = self.style
        own = {field.name: getattr(self, field.name) for field in fields(self)[1:]}
        own |= dict(zip([f"weights.{name}" for name in PARTS], own.pop("weights").T, strict=True))
        own["tree_folds"] = style.tree_folds
        own |= {f"forest.{name}": array for name, array in style.forest._asdict().items()}
        return {name: np.asarray(value) for name, value in own.items()} | head_arrays(style.heads)

    @classmethod
    def restore(cls, arrays: Arrays) -> Self:
        forest = Forest(*(arrays[f"forest.{name}"].copy() for name in Forest._fields))
        style = Style(restore_heads(arrays), forest, arrays["tree_folds"].copy())
        numbers = (arrays[name].copy() for name in ("slopes", "shares", "priors", "calibrated"))
        slopes, shares, priors, calibrated = numbers
        counts = bool(arrays["skilled"]), int(arrays["examples"]), int(arrays["labels"])
        return cls(style, slopes, shares, priors, _restore_weights(arrays), calibrated, *counts)


@compiled
def _likelihoods(features: Any, slopes: Any, shares: Any, found: Any) -> None:
    """Not a matrix product, whose rounding would depend on the size of the batch."""
    for row in range(len(features)):
        own, total, highest = found[row], 0.0, -np.inf
        for age in range(CLASSES):
            own[age] = 0
            for feature in range(FEATURES):
                own[age] += features[row, feature] * slopes[feature, age]
            highest = max(highest, own[age])
        for age in range(CLASSES):
            own[age] = np.exp(own[age] - highest)
            total += own[age] * shares[age]
        for age in range(CLASSES):
            own[age] = own[age] * (1 - _UNRELATED) / total + _UNRELATED


def _restore_weights(arrays: Arrays) -> Floats:
    """A kind of evidence that is newer than the file gets its fixed weight."""
    if "weights" in arrays:
        stored = dict(zip(_FORMAT_1_PARTS, arrays["weights"].T, strict=True))
    else:
        stored = {name: arrays[f"weights.{name}"] for name in PARTS if f"weights.{name}" in arrays}
    return np.stack([stored.get(name, fixed) for name, fixed in zip(PARTS, FIXED.T, strict=True)], axis=1)


def head_arrays(heads: Heads, prefix: str = "heads") -> dict[str, NDArray[Any]]:
    return {f"{prefix}.{field.name}": getattr(heads, field.name) for field in fields(heads)}


def restore_heads(arrays: Arrays, prefix: str = "heads") -> Heads:
    return Heads(*(arrays[f"{prefix}.{field.name}"] for field in fields(Heads)))
