"""The users of the shards that a worker owns: a write-back cache of columns in front of the shards' stores."""

from collections.abc import Sequence
from itertools import islice, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from agewatch.daemon import migration
from agewatch.daemon.messages import KEY, Keys, encode, fold_draws, key_array, shards_of
from agewatch.daemon.store import Store
from agewatch.daemon.store_keys import BAGS, USERS
from agewatch.daemon.users import rows
from agewatch.daemon.users.batch import Indices, Objects, lengths, objects
from agewatch.daemon.users.details import Details
from agewatch.daemon.users.lists import SPARE, Lists
from agewatch.daemon.users.rows import BLANK, CITED_POSTS, COLUMNS, ROW_FORMAT, Row, Summary
from agewatch.daemon.users.slot_index import FREE, SlotIndex
from agewatch.profiling.features import bags
from agewatch.profiling.ragged import Ragged

AT_COMMIT, SAVED = 0, np.iinfo(np.int64).max  # the two ends of `unsaved_since`
USER_BYTES = 1100  # the memory of one cached user, beside their terms and lists
LISTED_USER_BYTES = 300  # and of each other user in their lists
POST_BYTES = 75  # and of each post, beside its terms
TRIM_TO = 0.9  # of the cache's limit
WRITE_USERS = 500  # at a time, which bounds the memory that encoding takes

_ARRAYS: dict[str, tuple[Any, Any]] = {  # each per-user array, with its type and its value for an unknown user
    "columns": (COLUMNS, BLANK),
    "user_ids": (object, ""),
    "languages": (object, None),
    "cited": ((object, (2, CITED_POSTS)), None),
    "details": (object, None),
    "_bags": (object, b""),  # None until it has been read from the store
}
_BOOKKEEPING: dict[str, tuple[Any, Any]] = {
    "keys": (object, None),
    "shards": (np.int64, FREE),
    "fold_draws": (np.int64, 0),
    "unsaved_since": (np.int64, SAVED),
    "_key_array": (KEY, b""),
    "_used": (np.int64, 0),
    "_sizes": (np.int64, 0),  # in bytes, or 0 if the user may have changed since they were measured
    "_row_hashes": (np.uint64, 0),  # of the stored row, or 0
    "_bag_changed": (np.bool_, False),
}


class Page(NamedTuple):
    keys: list[bytes]
    summaries: list[Summary]


class UserTable:
    """Each array has one item for each cached user, at that user's slot. A slot is valid until the next `trim`.

    Whoever is loaded is taken to have changed, so callers have nothing to mark. A row that comes out as it was stored
    is not written again, and one that comes out blank is deleted.
    """

    columns: NDArray[Any]
    user_ids: Objects
    languages: Objects
    cited: Objects
    details: Objects
    _bags: Objects
    keys: Objects
    shards: Indices
    fold_draws: Indices
    unsaved_since: Indices  # the first journal record that the user needs, AT_COMMIT or SAVED
    _key_array: Keys  # as `keys`
    _used: Indices
    _sizes: Indices
    _row_hashes: NDArray[np.uint64]
    _bag_changed: NDArray[np.bool_]

    def __init__(self, shard_count: int) -> None:
        self.shard_count = shard_count
        self.stores: dict[int, Store] = {}
        self._index = SlotIndex()
        self._free: list[int] = []
        self._loads = 0
        self._size = 0  # an upper estimate, in bytes
        for name, (dtype, _) in (_ARRAYS | _BOOKKEEPING).items():
            setattr(self, name, np.empty(0, dtype))
        self.windows = Lists(np.uint64)  # the digests of the latest events
        self.pending = Lists(np.uint32)  # the unsorted bag entries of the posts that are not yet in the bag
        self.detectors = Lists(np.uint8)
        self._lists = self.windows, self.pending, self.detectors
        self._blank_row = _encoded(
            Row(BLANK.tobytes(), "", None, None, False, b"", b"", b"", rows.NONE_CITED, Details())
        )

    def find(self, keys: Sequence[bytes] | Objects) -> Indices:
        """The slots of those who are cached, and FREE for the others."""
        return self._index.find(key_array(keys), self._key_array)

    def load(self, keys: Sequence[bytes] | Objects, unsaved_since: int = AT_COMMIT) -> Indices:
        """The users' slots, which are blank for unknown users. They are written with the next commit, by default."""
        slots = self.find(keys := key_array(keys))
        if len(missing := keys[slots == FREE]):
            self._read(list(dict.fromkeys(missing.tolist())))
            slots[slots == FREE] = self.find(missing)
        self._loads += 1
        self._used[slots], self._sizes[slots] = self._loads, 0
        self.unsaved_since[slots] = np.minimum(self.unsaved_since[slots], unsaved_since)
        return slots

    def in_key_order(self, slots: Indices) -> Indices:
        """The places among `slots` of the users who have an id, in an order that does not depend on the cache."""
        known = np.flatnonzero(self.user_ids[slots] != "")
        return known[self._key_starts[slots[known]].argsort()]

    def bags(self, slots: Indices) -> list[bytes]:
        found: list[Any] = self._bags[slots].tolist()
        if None not in found:
            return found
        for store, own in self._by_shard(slots[[bag is None for bag in found]]):
            stored = store.get_many(BAGS, self.keys[own])
            self._bags[own] = objects(bags.expand_many([stored.get(key, b"") for key in self.keys[own]]))
            self._size += lengths(self._bags[own]).sum()
        return list(self._bags[slots])

    def set_bags(self, slots: Indices, merged: Sequence[bytes]) -> None:
        """Gives the users bags that hold their pending posts."""
        self._bags[slots], self._bag_changed[slots] = objects(merged), True
        self.pending.clear(slots)

    def add_pending(self, slots: Indices, terms: Ragged) -> Ragged:
        """As `Lists.append`."""
        self._size += int(terms.sizes.sum() * terms.items.itemsize * (1 + SPARE)) + POST_BYTES * len(slots)
        return self.pending.append(slots, terms)

    def reset(self, slots: Indices) -> None:
        """Keeps nothing of these users."""
        self._fill(slots, _ARRAYS)
        self.details[slots], self._bag_changed[slots] = objects(Details() for _ in slots), True
        self.unsaved_since[slots] = AT_COMMIT

    def page(self, shard: int, after: bytes, limit: int) -> Page:
        """A shard's next users in key order, whether or not they have been written yet. It loads none of them."""
        stored = dict(islice(self.stores[shard].items(USERS, after=after), limit))
        self.load([key for key, row in stored.items() if migration.is_old_user(row)])
        later = np.flatnonzero((self.shards == shard) & (self._key_starts >= np.uint64(int.from_bytes(after[:8]))))
        if len(later) > limit + 1:
            later = later[self._key_starts[later].argpartition(limit + 1)[: limit + 1]]
        cached = dict(zip(self.keys[later], self.summaries(later), strict=True))
        keys = sorted(key for key in stored.keys() | cached.keys() if key > after)[:limit]
        return Page(keys, [cached.get(key) or rows.SUMMARY.decode(rows.body(stored[key])) for key in keys])

    def summaries(self, slots: Indices) -> list[Summary]:
        return list(map(Summary, *self._summary_columns(slots)))

    def write(self, slots: Indices) -> None:
        for store, own in self._by_shard(slots[self.unsaved_since[slots] != SAVED]):
            for start in range(0, len(own), WRITE_USERS):
                self._write(store, own[start : start + WRITE_USERS])

    def trim(self, limit: int) -> None:
        """Brings the cache under `limit` bytes, by writing and dropping the least recently used."""
        if self._size <= limit:
            return
        held = np.flatnonzero(self.shards != FREE)
        held = held[np.argsort(-self._used[held], kind="stable")]
        self._measure(held[self._sizes[held] == 0])
        sizes = self._sizes[held]
        kept = sizes.cumsum().searchsorted(TRIM_TO * limit)
        self.write(held[kept:])
        self._release(held[kept:])
        self._size = sizes[:kept].sum()

    def _measure(self, slots: Indices) -> None:
        sizes = USER_BYTES + np.array([len(bag or b"") for bag in self._bags[slots]], np.int64)
        listed = np.array([each.social.size() if each.social else 0 for each in self.details[slots]], np.int64)
        self._sizes[slots] = sizes + LISTED_USER_BYTES * listed + sum(lists.memory(slots) for lists in self._lists)

    def evict_first(self, slots: Indices) -> None:
        """For users who were only swept, so that they do not crowd out the active ones."""
        self._used[slots] = 0

    def drop(self, shard: int) -> None:
        """Forgets a shard's cached users without writing them."""
        self.stores.pop(shard, None)
        self._release(np.flatnonzero(self.shards == shard))

    @property
    def _key_starts(self) -> NDArray[np.uint64]:
        return self._key_array.view(">u8")[::2]

    def _read(self, keys: list[bytes]) -> None:
        slots = self._allocate(keys)
        for store, own in self._by_shard(slots):
            stored = store.get_many(USERS, self.keys[own])
            known = np.fromiter(map(stored.__contains__, self.keys[own]), np.bool_, len(own))
            self.details[own[~known]] = objects(Details() for _ in own[~known])
            if stored:
                self._decode(store, own[known], [stored[key] for key in self.keys[own[known]]])
            self._size += USER_BYTES * len(own) + 3 * sum(map(len, stored.values()))

    def _decode(self, store: Store, slots: Indices, stored: list[bytes]) -> None:
        self._bags[slots], self._row_hashes[slots] = None, list(map(xxh3_64_intdigest, stored))
        found = []
        for slot, row in zip(slots.tolist(), stored, strict=True):
            if migration.is_old_user(row):
                found.append(migration.user(row))
                self._bags[slot], self._bag_changed[slot] = store.get(BAGS + self.keys[slot]) or b"", True
            else:
                found.append(rows.ROW.decode(rows.body(row)))
        self.columns[slots] = np.frombuffer(b"".join([row.columns for row in found]), COLUMNS)
        self.user_ids[slots] = objects([row.user_id for row in found])
        self.languages[slots] = objects([row.language for row in found])
        self.windows.put(slots, Ragged.of([row.window for row in found], np.uint64))
        self.pending.put(slots, bags.expand_many([row.pending for row in found]))
        self.detectors.put(slots, Ragged.of([row.detector for row in found], np.uint8))
        self.cited[slots] = objects([each for row in found for each in row.cited]).reshape(-1, 2, CITED_POSTS)
        self.details[slots] = objects([row.details for row in found])

    def _write(self, store: Store, slots: Indices) -> None:
        rest = (
            self.windows[slots],
            bags.compress_many(bags.collect(self.pending[slots])),
            self.detectors[slots],
            self.cited[slots].reshape(len(slots), -1).tolist(),
            self.details[slots],
        )
        encoded = [_encoded(row) for row in map(Row, *self._summary_columns(slots), *rest)]
        encoded = [b"" if row == self._blank_row else row for row in encoded]
        hashes = np.array([xxh3_64_intdigest(row) if row else 0 for row in encoded], np.uint64)
        changes = {
            USERS + self.keys[slots[at]]: encoded[at] for at in np.flatnonzero(hashes != self._row_hashes[slots])
        }
        changed = slots[self._bag_changed[slots]]
        compressed = bags.compress_many(self._bags[changed].tolist())
        self._bags[changed], self._sizes[changed] = None, 0  # their memory then serves the commit
        changes.update(zip([BAGS + key for key in self.keys[changed]], compressed, strict=True))
        store.put_many((key, value) for key, value in changes.items() if value)
        for key in [key for key, value in changes.items() if not value]:
            store.delete(key)
        self._row_hashes[slots], self._bag_changed[slots], self.unsaved_since[slots] = hashes, False, SAVED

    def _summary_columns(self, slots: Indices) -> tuple[Any, ...]:
        packed, details = self.columns[slots].tobytes(), self.details[slots]
        return (
            [packed[start:end] for start, end in pairwise(range(0, len(packed) + 1, COLUMNS.itemsize))],
            self.user_ids[slots],
            self.languages[slots],
            [each.country for each in details],
            map(rows.needs_visit, details),
        )

    def _by_shard(self, slots: Indices) -> list[tuple[Store, Indices]]:
        shards = self.shards[slots]
        return [(self.stores[shard], slots[shards == shard]) for shard in np.unique(shards).tolist()]

    def _allocate(self, keys: list[bytes]) -> Indices:
        if (short := len(keys) - len(self._free)) > 0:
            self._grow(max(short, len(self.keys) // 2))
        slots = np.array(self._free[-len(keys) :])
        del self._free[-len(keys) :]
        self.keys[slots], self._key_array[slots] = objects(keys), (as_array := key_array(keys))
        self.shards[slots], self.fold_draws[slots] = shards_of(as_array, self.shard_count), fold_draws(as_array)
        self._index.add(slots, self._key_array)
        return slots

    def _grow(self, more: int) -> None:
        added = np.arange(len(self.keys), len(self.keys) + more)
        for name, (dtype, _) in (_ARRAYS | _BOOKKEEPING).items():
            setattr(self, name, np.concatenate([getattr(self, name), np.empty(more, dtype)]))
        for lists in self._lists:
            lists.add_slots(more)
        self._release(added)

    def _release(self, slots: Indices) -> None:
        self._fill(slots, _ARRAYS | _BOOKKEEPING)
        self._free += slots.tolist()

    def _fill(self, slots: Indices, arrays: dict[str, tuple[Any, Any]]) -> None:
        for name, (_, blank) in arrays.items():
            getattr(self, name)[slots] = blank
        for lists in self._lists:
            lists.clear(slots)


def _encoded(row: Row) -> bytes:
    return bytes([ROW_FORMAT]) + encode(row)
