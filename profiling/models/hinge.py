"""Linear classifiers learnt by stochastic gradient descent on the hinge loss, many side by side."""

import zlib
from typing import Any, NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray
from river import base


class Rows(NamedTuple):
    """A sparse matrix: row i is `values[starts[i]:starts[i + 1]]` at those `columns`."""

    starts: NDArray[np.int64]
    columns: NDArray[np.int32]
    values: NDArray[np.float32]


class Hinge(base.Classifier):
    """SGD on the hinge loss, with the weights in an array.

    The update is that of River's `LogisticRegression(loss=Hinge())`. `heads` independent classifiers share each
    pass over the data, which costs little more than one, because a feature's weights lie side by side in memory.
    River's verbs use the first head, and hash feature names that are not integers.

    Parameters
    ----------
    width
        The number of features.
    heads
        The number of classifiers.
    step
        The learning rate.
    intercept_step
        The intercept's learning rate.
    averaged
        Predict with the mean of the weights over all steps (Polyak and Juditsky 1992), not with the last ones.

    Examples
    --------
    >>> model = Hinge(width=16)
    >>> model.learn_one({"homework": 1.0}, True)
    >>> model.learn_one({"invoice": 1.0}, False)
    >>> model.predict_one({"homework": 1.0}), model.predict_one({"invoice": 1.0})
    (True, False)
    """

    def __init__(
        self, width: int = 4096, heads: int = 1, step: float = 0.1, intercept_step: float = 0.01, averaged: bool = True
    ) -> None:
        self.width = width
        self.heads = heads
        self.step = step
        self.intercept_step = intercept_step
        self.averaged = averaged
        self.weights = _aligned(width + 1, heads)  # the last row holds the intercepts
        self._lag = _aligned(width + 1 if averaged else 0, heads)  # each update times the steps before it
        self._steps = 0

    def learn_rows(self, rows: Rows, targets: NDArray[np.float32], order: NDArray[np.int64]) -> None:
        """Take one step for each row index in `order`.

        `targets[row, head]` is positive or negative for the two classes, its size is the example's weight, and 0
        leaves the row out of that head.
        """
        lanes = (0,) * self.heads
        ratio = np.float32(self.intercept_step / self.step)
        steps = np.ascontiguousarray(targets * self.step, np.float32)
        _descend(*rows, steps, order, ratio, self.weights, self._lag, self._steps, lanes)
        self._steps += len(order)

    def coefficients(self) -> NDArray[np.float32]:
        """What predictions use: a row for each feature and a last one of intercepts, a column for each head."""
        if not self.averaged or not self._steps:
            return self.weights
        mean = self._lag * np.float32(-1 / self._steps)
        mean += self.weights
        return mean

    def learn_one(self, x: dict[Any, Any], y: Any, w: float = 1.0) -> None:
        targets = np.zeros((1, self.heads), np.float32)
        targets[0, 0] = w if y else -w
        self.learn_rows(self._row(x), targets, np.zeros(1, np.int64))

    def margin_one(self, x: dict[Any, Any]) -> float:
        return float(margins(self._row(x), self.coefficients())[0, 0])

    def predict_one(self, x: dict[Any, Any], **kwargs: Any) -> bool:
        """A margin is not a probability, so there is no `predict_proba_one`."""
        return self.margin_one(x) > 0

    def _row(self, x: dict[Any, Any]) -> Rows:
        cells = sorted(
            ((name if isinstance(name, int) else zlib.crc32(str(name).encode())) % self.width, value)
            for name, value in x.items()
        )
        columns, values = [column for column, _ in cells], [value for _, value in cells]
        return Rows(np.array([0, len(x)]), np.array(columns, np.int32), np.array(values, np.float32))


def margins(rows: Rows, coefficients: NDArray[np.float32]) -> NDArray[np.float32]:
    """A margin for each row and head."""
    found = np.empty((len(rows.starts) - 1, coefficients.shape[1]), np.float32)
    _margins(*rows, coefficients, found, (0,) * coefficients.shape[1])
    return found


def _aligned(height: int, heads: int) -> NDArray[np.float32]:
    """Zeros that start on a cache line, so that 16 heads' weights for a feature are one read from memory."""
    spare = np.zeros(height * heads + 16, np.float32)
    start = -spare.ctypes.data % 64 // 4
    return spare[start : start + height * heads].reshape(height, heads)


# `lanes` is a tuple with an item for each head: its length is known when compiling, so the inner loops become SIMD.


@njit(cache=True, nogil=True, fastmath=True, inline="always")
def _dot(columns: Any, values: Any, weights: Any, found: Any, lanes: Any) -> None:
    for head in range(len(lanes)):
        found[head] = weights[len(weights) - 1, head]
    for cell in range(len(columns)):
        column, value = np.uint32(columns[cell]), values[cell]
        for head in range(len(lanes)):
            found[head] += weights[column, head] * value


@njit(cache=True, nogil=True, fastmath=True, inline="always")
def _add(columns: Any, values: Any, ratio: Any, amounts: Any, weights: Any, lanes: Any) -> None:
    for head in range(len(lanes)):
        weights[len(weights) - 1, head] += amounts[head] * ratio
    for cell in range(len(columns)):
        column, value = np.uint32(columns[cell]), values[cell]
        for head in range(len(lanes)):
            weights[column, head] += amounts[head] * value


@njit(cache=True, nogil=True, fastmath=True)
def _margins(starts: Any, columns: Any, values: Any, weights: Any, found: Any, lanes: Any) -> None:
    margin = np.empty(len(lanes), np.float32)
    for row in range(len(found)):
        start, end = starts[row], starts[row + 1]
        _dot(columns[start:end], values[start:end], weights, margin, lanes)
        for head in range(len(lanes)):
            found[row, head] = margin[head]


@njit(cache=True, nogil=True, fastmath=True)
def _descend(
    starts: Any, columns: Any, values: Any, steps: Any, order: Any, ratio: Any, weights: Any, lag: Any, done: int,
    lanes: Any,
) -> None:  # fmt: skip
    moves = np.empty(len(lanes), np.float32)
    owed = np.zeros(steps.shape, np.float32)  # a row's updates all point one way, so `lag` gets them in one go
    for turn in range(len(order)):
        row = order[turn]
        start, end = starts[row], starts[row + 1]
        _dot(columns[start:end], values[start:end], weights, moves, lanes)
        moved = False
        for head in range(len(lanes)):
            step = steps[row, head]
            violated = step != 0 and (moves[head] if step > 0 else -moves[head]) <= 1
            moves[head] = step if violated else 0
            owed[row, head] += moves[head] * (done + turn)
            moved |= violated
        if moved:
            _add(columns[start:end], values[start:end], ratio, moves, weights, lanes)
    if len(lag):
        for row in range(len(owed)):
            start, end = starts[row], starts[row + 1]
            _add(columns[start:end], values[start:end], ratio, owed[row], lag, lanes)
