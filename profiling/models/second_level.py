"""The second level: from labels, how much to trust each part of the evidence."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from river import base
from scipy.optimize import minimize
from scipy.special import expit

from agewatch.profiling.evidence.age_classes import CLASSES, Floats, covered
from agewatch.profiling.evidence.odds import INTERCEPT, PARTS

# How far labels may move each weight from the fixed combination, as a standard deviation.
_SPREADS = {"base": 1e-3, "stated": 0.15, "signal": 0.3, "intercept": 0.5}
_USUAL_SPREAD = 0.2
# Before scores are called probabilities, so many labels must lie on each side of an age. Those on users whose age was
# never in doubt test no score, so the labels' variances must also add up to as much as that of 16 even chances.
_LEAST_LABELS, _LEAST_VARIANCE = 10, 4.0
_SUREST = 0.01  # so a few hundred labels are enough, however clear their users were


class SecondLevel(base.Classifier):
    """Logistic regression that starts from given weights and keeps a Gaussian belief about them (Laplace's method).

    A weight whose feature never varies stays where it started, so a bio counts in a model that never saw one.

    Parameters
    ----------
    prior
        Each feature's starting weight and its standard deviation. Any other feature starts at 0, give or take 1.

    Examples
    --------
    >>> model = SecondLevel({"stated": (1.0, 0.5)})
    >>> round(model.predict_proba_one({"stated": 2.0})[True], 2)
    0.88
    >>> model.learn_one({"stated": 2.0}, False)
    >>> round(model.predict_proba_one({"stated": 2.0})[True], 2)
    0.77
    """

    def __init__(self, prior: dict[Any, tuple[float, float]] | None = None) -> None:
        self.prior = prior
        self._names = list(prior or {})
        self.weights, spreads = np.array(list((prior or {}).values())).reshape(-1, 2).T
        self._precision = np.diag(spreads**-2.0)

    def learn_many(self, rows: Floats, outcomes: NDArray[np.bool_], w: float = 1.0) -> None:
        """The columns of `rows` are the features in the order of `prior`."""

        def loss(point: Floats) -> tuple[float, Floats]:
            scores, pull = rows @ point, self._precision @ (point - self.weights)
            value = w * (np.logaddexp(0, scores) - outcomes * scores).sum() + (point - self.weights) @ pull / 2
            return value, w * rows.T @ (expit(scores) - outcomes) + pull

        def curvature(point: Floats) -> Floats:
            chances = expit(rows @ point)
            found: Floats = self._precision + w * (rows.T * (chances * (1 - chances))) @ rows
            return found

        if self.weights.size:
            weights = minimize(loss, self.weights, jac=True, hess=curvature, method="trust-exact").x
            self.weights, self._precision = weights, curvature(weights)

    def learn_one(self, x: dict[Any, Any], y: Any, w: float = 1.0) -> None:
        for name in sorted(x.keys() - self._names, key=str):
            self._names.append(name)
            self.weights = np.append(self.weights, 0)
            self._precision = np.pad(self._precision, (0, 1))
            self._precision[-1, -1] = 1
        self.learn_many(self._row(x)[None], np.array([bool(y)]), w)

    def predict_proba_one(self, x: dict[Any, Any], **kwargs: Any) -> dict[Any, float]:
        chance = float(expit(self._row(x) @ self.weights))
        return {False: 1 - chance, True: chance}

    def _row(self, x: dict[Any, Any]) -> Floats:
        return np.array([x.get(name, 0) for name in self._names], np.float64)


class Calibration:
    """A second level for each minimum age, starting from the `weights` of PARTS, which may be `calibrated` already."""

    def __init__(self, weights: Floats, calibrated: NDArray[np.bool_]) -> None:
        spreads = [_SPREADS.get(name, _USUAL_SPREAD) for name in PARTS]
        self._levels = [SecondLevel(dict(zip(PARTS, zip(row, spreads, strict=True), strict=True))) for row in weights]
        self._was_calibrated = calibrated
        self._outcomes, self._variance = np.zeros((len(weights), 2), np.int64), np.zeros(len(weights))

    def learn_many(self, labels: Sequence[tuple[float, float]], parts: Floats) -> None:
        """Labels whose selection is known, and their users' log odds from heads that never saw them."""
        classes = np.array([covered(*label) for label in labels]).reshape(-1, CLASSES)
        for edge, level in enumerate(self._levels):
            under, over = classes[:, : edge + 1].sum(axis=1) > 0, classes[:, edge + 1 :].sum(axis=1) > 0
            if (decided := under != over).any():
                level.learn_many(parts[decided, edge], under[decided])
                self._outcomes[edge] += np.bincount(under[decided], minlength=2)
                chances = expit(parts[decided, edge] @ level.weights).clip(_SUREST, 1 - _SUREST)
                self._variance[edge] += chances @ (1 - chances)

    @property
    def weights(self) -> Floats:
        weights = np.array([level.weights for level in self._levels])
        weights[:, :INTERCEPT] = np.maximum(weights[:, :INTERCEPT], 0)  # a reason never counts the opposite way
        return weights

    @property
    def calibrated(self) -> NDArray[np.bool_]:
        """For each minimum age, whether enough labels stand behind the weights to call a score a probability."""
        enough: NDArray[np.bool_] = (self._outcomes.min(axis=1) >= _LEAST_LABELS) & (self._variance >= _LEAST_VARIANCE)
        return enough | self._was_calibrated
