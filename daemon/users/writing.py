"""Each user's writing: the pending posts, the bag that they are merged into, and its decay in event time."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agewatch.daemon.birth_dates import DAY
from agewatch.daemon.users.batch import Indices, objects
from agewatch.daemon.users.posts import SAME_PERIOD
from agewatch.daemon.users.table import UserTable
from agewatch.profiling.evidence.age_classes import Flags
from agewatch.profiling.features import bags
from agewatch.profiling.ragged import Ragged

DECAY_STEP = 0.9  # a bag is decayed only once this much is due, since uneven weights take more space


class Merged(NamedTuple):
    bags: Ragged  # all of each user's writing
    blocks: Ragged  # the posts that were pending, as one bag


class Writing:
    def __init__(self, table: UserTable, half_life_days: float) -> None:
        self._table = table
        self._half_life = half_life_days * DAY

    def add(self, slots: Indices, times: NDArray[np.float64], terms: Ragged) -> Ragged:
        """Adds posts, which the columns already count, to their authors' pending ones, and returns them.

        A late post is decayed first.
        """
        lateness = self._table.columns["last_post"][slots] - times
        if len(late := np.flatnonzero(lateness > SAME_PERIOD)):
            posts = objects(terms)
            posts[late] = objects(_decayed(bags.collect(posts[late].tolist()), self._decay(lateness[late])))
            terms = Ragged.of(posts.tolist())
        return self._table.add_pending(slots, terms)

    def merge_pending(self, slots: Indices, kept: Flags) -> Merged:
        """Adds each user's pending posts to their bag. Only where the result is `kept` do they stop being pending."""
        table, columns = self._table, self._table.columns
        has_pending = columns["judged"][slots] > columns["merged"][slots]
        decays = self._due_decay((columns["last_post"][slots] - columns["bag_time"][slots]) * has_pending)
        merged, blocks = Ragged.of(table.bags(slots)), bags.collect(table.pending[slots])
        if has_pending.any():
            merged = bags.merge_many(merged, blocks, decays)
        table.set_bags(slots[kept], merged[kept])
        columns["merged"][slots[kept]] = columns["judged"][slots[kept]]
        if (decayed := kept & (decays < 1)).any():
            columns["bag_time"][slots[decayed]] = columns["last_post"][slots[decayed]]
            columns["cited_weights"][slots[decayed]] *= np.maximum(decays[decayed], 1e-3)[:, None, None]
        return Merged(merged, blocks)

    def with_pending(self, slots: Indices) -> Ragged:
        return self.merge_pending(slots, np.zeros(len(slots), np.bool_)).bags

    def current(self, slots: Indices, merged: Ragged) -> Ragged:
        """These users' `merged` writing, decayed to their latest event."""
        quiet = self._table.columns["last_seen"][slots] - self._table.columns["last_post"][slots]
        is_old = (quiet > SAME_PERIOD) & (merged.sizes > 0)
        return _decayed(merged, self._decay(quiet * is_old)) if is_old.any() else merged

    def _due_decay(self, seconds: NDArray[np.float64]) -> NDArray[np.float64]:
        decays = self._decay(seconds)
        return np.where(decays < DECAY_STEP, decays, 1)

    def _decay(self, seconds: NDArray[np.float64]) -> NDArray[np.float64]:
        return 0.5 ** (np.maximum(seconds, 0) / self._half_life)


def _decayed(old: Ragged, decays: NDArray[np.float64]) -> Ragged:
    return bags.merge_many(old, [b""] * len(old), decays)
