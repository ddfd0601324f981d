"""Linear classifiers learnt by stochastic gradient descent on the hinge loss, many side by side."""

import zlib
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from river import base

from agewatch.profiling.compiled import compiled
from agewatch.profiling.intrinsics import add_scaled, prefetch

_AHEAD = np.uint64(32)  # cells: far enough for a weight to arrive from memory in time
_SUMS = np.uint64(4)  # that a row's cells are added to in turn, so that no addition waits for the one before
_ONE = np.float32(1)


class Rows(NamedTuple):
    """A sparse matrix: row i is `values[starts[i]:starts[i + 1]]` at those `columns`, times `unit`."""

    starts: NDArray[np.int64]
    columns: NDArray[np.int32]
    values: NDArray[np.float32] | NDArray[np.uint16]
    unit: np.float32 = _ONE


class Hinge(base.Classifier):
    """SGD on the hinge loss, with the weights in an array.

    The update is that of River's linear models under `optim.SGD`. `heads` independent classifiers share each
    pass over the data, which costs little more than one, because a feature's weights lie side by side in memory.
    `learn_many` takes a sparse matrix. The verbs for one example use the first head, and hash features' names.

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
    smoothing
        Within this distance of the hinge's corner, steps shrink in proportion (Rennie and Srebro 2005). Rows should
        then have unit length. With 0 the loss is the plain hinge.

    Examples
    --------
    >>> model = Hinge(width=16)
    >>> model.learn_one({"homework": 1.0}, True)
    >>> model.learn_one({"invoice": 1.0}, False)
    >>> model.predict_one({"homework": 1.0}), model.predict_one({"invoice": 1.0})
    (True, False)
    """

    def __init__(
        self,
        width: int = 4096,
        heads: int = 1,
        step: float = 0.1,
        intercept_step: float = 0.01,
        averaged: bool = True,
        smoothing: float = 0.0,
    ) -> None:
        self.width = width
        self.heads = heads
        self.step = step
        self.intercept_step = intercept_step
        self.averaged = averaged
        self.smoothing = smoothing
        self.weights = _aligned(width + 1, heads)  # the last row holds the intercepts
        self._lag = _aligned(width + 1 if averaged else 0, heads)  # each update times the steps before it
        self._steps = 0

    def learn_rows(self, rows: Rows, targets: NDArray[np.float32], order: NDArray[np.int64]) -> None:
        """`learn_many` for two classes.

        `targets[row, head]` is positive or negative for the two classes, its size is the example's weight, and 0
        leaves the row out of that head.
        """
        low, high = np.where(targets > 0, 1, -np.inf), np.where(targets < 0, -1, np.inf)
        self.learn_many(rows, np.stack([low, high, np.abs(targets)], axis=1), order)

    def learn_many(self, rows: Rows, bounds: NDArray[Any], order: NDArray[np.int64]) -> None:
        """Take one step for each row index in `order`.

        `bounds[row]` holds each head's lowest margin, its highest, and the example's weight. There is a hinge at each
        bound, so one head can learn a whole scale, such as age, from labels of any width.
        """
        bounds = np.array(bounds, np.float32)
        bounds[:, 2] *= self.step
        ratio, smoothing = np.float32(self.intercept_step / self.step), np.float32(self.smoothing)
        _descend(*rows, bounds, order, ratio, smoothing, self.weights, self._lag, self._steps, (0,) * self.heads)
        self._steps += len(order)

    def coefficients(self) -> NDArray[np.float32]:
        """What predictions use: a row for each feature and a last one of intercepts, a column for each head."""
        if not self.averaged or not self._steps:
            return self.weights
        mean = self._lag * np.float32(-1 / self._steps)
        mean += self.weights
        return mean

    def stop_averaging(self) -> None:
        """Goes on from the mean of the weights so far, and predicts with the latest ones from now on."""
        self.weights[:] = self.coefficients()
        self.averaged, self._lag = False, _aligned(0, self.heads)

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


# `lanes` is a tuple with an item for each head, because a tuple's length is known when compiling.


@compiled
def _margins(starts: Any, columns: Any, values: Any, unit: Any, weights: Any, found: Any, lanes: Any) -> None:
    sums, last = np.empty((np.int64(_SUMS), len(lanes)), np.float32), np.uint64(starts[len(found)] - 1)
    for row in range(len(found)):
        sums[:], first = 0, np.uint64(starts[row])
        for cell in range(first, np.uint64(starts[row + 1])):
            prefetch(weights, columns[min(cell + _AHEAD, last)] * len(lanes))
            add_scaled(sums, (cell - first) % _SUMS, weights, columns[cell], np.float32(values[cell]) * unit, lanes)
        for head in range(len(lanes)):
            found[row, head] = weights[len(weights) - 1, head] + sums[:, head].sum()


@compiled
def _spread(
    starts: Any, columns: Any, values: Any, unit: Any, moves: Any, ratio: Any, weights: Any, lanes: Any
) -> None:
    for row in range(len(moves)):
        add_scaled(weights, len(weights) - 1, moves, row, ratio, lanes)
        for cell in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            add_scaled(weights, columns[cell], moves, row, np.float32(values[cell]) * unit, lanes)


@compiled
def _descend(
    starts: Any,
    columns: Any,
    values: Any,
    unit: Any,
    bounds: Any,
    order: Any,
    ratio: Any,
    smoothing: Any,
    weights: Any,
    lag: Any,
    done: int,
    lanes: Any,
) -> None:
    moves = np.empty((1, len(lanes)), np.float32)
    owed = np.zeros((len(bounds), len(lanes)), np.float32)  # a row's updates are parallel, so `lag` gets them at once
    for turn in range(len(order)):
        row, moved = order[turn], False
        _margins(starts[row:], columns, values, unit, weights, moves, lanes)
        for head in range(len(lanes)):
            margin, low, high, step = moves[0, head], bounds[row, 0, head], bounds[row, 1, head], bounds[row, 2, head]
            gap = max(low - margin, margin - high)
            size = 0.0 if gap < 0 else min(step, gap * min(1.0, step / smoothing)) if smoothing else step
            moves[0, head] = size if margin <= low else -size
            owed[row, head] += moves[0, head] * (done + turn)
            moved |= size > 0
        if moved:
            _spread(starts[row:], columns, values, unit, moves, ratio, weights, lanes)
    if len(lag):
        _spread(starts, columns, values, unit, owed, ratio, lag, lanes)
