"""Each user's writing: the pending posts, the bag that they are merged into, and its decay in event time."""

import numpy as np
from numpy.typing import NDArray

from agewatch.daemon.birth_dates import DAY
from agewatch.daemon.users.batch import Indices
from agewatch.daemon.users.posts import SAME_PERIOD
from agewatch.daemon.users.table import UserTable
from agewatch.profiling.features import bags
from agewatch.profiling.ragged import Ragged

DECAY_STEP = 0.9  # a bag is decayed only once this much is due, since uneven weights take more space


class Writing:
    def __init__(self, table: UserTable, half_life_days: float) -> None:
        self._table = table
        self._half_life = half_life_days * DAY

    def add(self, slots: Indices, times: NDArray[np.float64], terms: Ragged) -> None:
        """Adds posts, which the columns already count, to their authors' pending ones. A late post is decayed first."""
        lateness = self._table.columns["last_post"][slots] - times
        if len(late := np.flatnonzero(lateness > SAME_PERIOD).tolist()):
            posts, nothing = list(terms), [b""] * len(late)
            _, fresh = bags.merge_many(nothing, [posts[at] for at in late], np.ones(len(late)))
            for at, decayed in zip(late, bags.merge_many(fresh, nothing, self._decay(lateness[late]))[0], strict=True):
                posts[at] = decayed
            terms = Ragged.of(posts)
        self._table.add_pending(slots, terms)

    def merge_pending(self, slots: Indices) -> list[bytes]:
        """Moves each user's pending posts into their bag, and returns those posts as one bag."""
        columns = self._table.columns
        decays = self._due_decay(columns["last_post"][slots] - columns["bag_time"][slots])
        merged, blocks = bags.merge_many(self._table.bags(slots), self._table.pending[slots].tolist(), decays)
        self._table.set_bags(slots, merged)
        decayed, decays = slots[decays < 1], decays[decays < 1]
        columns["bag_time"][decayed] = columns["last_post"][decayed]
        columns["cited_weights"][decayed] *= np.maximum(decays, 1e-3)[:, None, None]
        columns["merged"][slots] = columns["judged"][slots]
        return blocks

    def with_pending(self, slots: Indices) -> list[bytes]:
        """Each user's bag as it would be after `merge_pending`."""
        found, columns = self._table.bags(slots), self._table.columns[slots]
        if len(some := np.flatnonzero(columns["judged"] > columns["merged"])):
            decays = self._due_decay(columns["last_post"][some] - columns["bag_time"][some])
            merged, _ = bags.merge_many([found[at] for at in some], self._table.pending[slots[some]].tolist(), decays)
            for at, bag in zip(some.tolist(), merged, strict=True):
                found[at] = bag
        return found

    def current(self, slots: Indices) -> list[bytes]:
        """All of each user's writing, decayed to their latest event."""
        found, columns = self.with_pending(slots), self._table.columns
        quiet = columns["last_seen"][slots] - columns["last_post"][slots]
        for at in np.flatnonzero(quiet > SAME_PERIOD).tolist():
            found[at] = found[at] and bags.merge(found[at], (), self._decay(quiet)[at])
        return found

    def _due_decay(self, seconds: NDArray[np.float64]) -> NDArray[np.float64]:
        decays = self._decay(seconds)
        return np.where(decays < DECAY_STEP, decays, 1)

    def _decay(self, seconds: NDArray[np.float64]) -> NDArray[np.float64]:
        return 0.5 ** (np.maximum(seconds, 0) / self._half_life)
