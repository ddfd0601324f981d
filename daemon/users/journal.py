"""The posts that their authors' stored rows do not hold yet.

Rewriting a user for each post would cost ten times the post. So a daemon appends each commit's posts to a journal, one
record a shard, and writes a user only when something other than a post reaches them, when they cause a message to the
desk, or when they leave the cache or the journal. Whatever else happened to them is computed again after a restart.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import msgspec
import numpy as np

from agewatch.daemon import migration
from agewatch.daemon.messages import encode, shard_of
from agewatch.daemon.parcels import PARCEL_FORMAT, parcels, unpack
from agewatch.daemon.store_keys import JOURNAL
from agewatch.daemon.users.batch import Batch, Indices, PackedBatch
from agewatch.daemon.users.slot_index import FREE
from agewatch.daemon.users.table import AT_COMMIT, SAVED, UserTable

MOST_BYTES = 120 << 20  # for all of a worker's shards; a restart computes this much again
MOST_RECORDS = 20_000
HEADROOM = 0.2  # the last share of the journal: while it fills, users are written a few at a time
FEW = 8  # up to this many keys, searching a record's bytes is quicker than decoding it

_RECORD = msgspec.msgpack.Decoder(tuple[list[int], PackedBatch])


class NumberedPosts(NamedTuple):
    ordinals: Indices  # each post's number among its user's
    batch: Batch


class Journal:
    def __init__(self, table: UserTable) -> None:
        self._table = table
        self._sizes: dict[tuple[int, int], int] = {}  # of each record, by its number and its shard
        self._unwritten: list[NumberedPosts] = []
        self._removed: set[bytes] = set()
        self.next_record = AT_COMMIT + 1

    def recover(self, shard: int, only: bytes = b"") -> Iterator[tuple[int, Batch]]:
        """Each record's number, and those of its posts that the table lacks. `only` keeps to one user's key."""
        for key, record in self._table.stores[shard].items(JOURNAL, page=8):
            number = int.from_bytes(key)
            self._sizes[number, shard], self.next_record = len(record), max(self.next_record, number + 1)
            if only in record:
                ordinals, batch = _decoded(record)
                wanted = np.array([each.startswith(only) for each in batch.keys.tolist()], np.bool_)
                slots = self._table.load(batch.keys[wanted], SAVED)
                yield number, batch[wanted][ordinals[wanted] > self._table.columns["applied"][slots]]

    def add(self, posts: NumberedPosts) -> None:
        self._unwritten.append(posts)

    def remove(self, key: bytes) -> None:
        """Has the user's posts struck from the stored records at the next commit."""
        self._removed.add(key)

    def drop(self, shard: int) -> None:
        self._sizes = {place: size for place, size in self._sizes.items() if place[1] != shard}

    def write(self) -> None:
        """Puts in the stores all that the coming commit must hold, and keeps the journal within its size."""
        table = self._table
        table.write(np.flatnonzero(table.unsaved_since == AT_COMMIT))
        self._strike_removed()
        added = self._append()
        size, headroom = sum(self._sizes.values()), HEADROOM * MOST_BYTES
        if size > MOST_BYTES - headroom:  # or all who came at the same time would be written in one long commit
            room = max(MOST_BYTES - size, headroom / 8)
            self.save_oldest(math.ceil(np.count_nonzero(table.unsaved_since != SAVED) * added / room))
        needed = table.unsaved_since.min(initial=SAVED)
        for number, shard in sorted(self._sizes):
            if number >= needed and (size > MOST_BYTES or len(self._sizes) > MOST_RECORDS):
                table.write(np.flatnonzero(table.unsaved_since <= number))
                needed = table.unsaved_since.min()
            if number >= needed:
                break
            size -= self._sizes.pop((number, shard))
            table.stores[shard].delete_many([JOURNAL + number.to_bytes(8)])

    def save_oldest(self, count: int) -> None:
        unsaved = np.flatnonzero(self._table.unsaved_since != SAVED)
        self._table.write(unsaved[self._table.unsaved_since[unsaved].argsort(kind="stable")[:count]])

    def _append(self) -> int:
        """Returns the bytes added."""
        if not self._unwritten:
            return 0
        ordinals = np.concatenate([each.ordinals for each in self._unwritten])
        batch, self._unwritten = Batch.joined([each.batch for each in self._unwritten]), []
        slots = self._table.find(batch.keys)
        shards = np.where(
            (slots != FREE) & (self._table.unsaved_since[slots] != SAVED), self._table.shards[slots], FREE
        )
        added = 0
        for shard in np.unique(shards[shards != FREE]).tolist():
            for record in parcels(np.flatnonzero(shards == shard), lambda rows: _body(ordinals[rows], batch[rows])):
                self._put(self.next_record, shard, record)
                self.next_record, added = self.next_record + 1, added + len(record)
        return added

    def _strike_removed(self) -> None:
        by_shard: dict[int, set[bytes]] = {}
        for key in self._removed:
            by_shard.setdefault(shard_of(key, self._table.shard_count), set()).add(key)
        self._removed = set()
        for number, shard in [place for place in self._sizes if place[1] in by_shard]:
            removed, record = by_shard[shard], self._table.stores[shard].get(JOURNAL + number.to_bytes(8)) or b""
            if len(removed) > FEW or any(key in record for key in removed):
                ordinals, batch = _decoded(record)
                kept = np.array([key not in removed for key in batch.keys.tolist()], np.bool_)
                if not kept.all():
                    self._put(number, shard, bytes([PARCEL_FORMAT]) + encode(_body(ordinals[kept], batch[kept])))

    def _put(self, number: int, shard: int, record: bytes) -> None:
        self._table.stores[shard].put(JOURNAL + number.to_bytes(8), record)
        self._sizes[number, shard] = len(record)


def _body(ordinals: Indices, batch: Batch) -> tuple[list[int], PackedBatch]:
    return ordinals.tolist(), batch.packed()


def _decoded(record: bytes) -> NumberedPosts:
    ordinals, packed = unpack(record, _RECORD, migration.journal_record)
    return NumberedPosts(np.array(ordinals, np.int64), Batch.unpacked(packed))
