"""One part's table: the committed rows in a database, and the changes that wait in memory for the next commit."""

import heapq
from bisect import bisect_left, bisect_right, insort
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Protocol

from agewatch.daemon.store.database import OWN, Change, Database, Row

PAGE_ROWS = 256
ROW_BYTES = 150  # what a waiting change takes beside its value
FEW_KEYS = 64
# This key is deleted in every commit that erases, which tells whoever restores the changelog to scrub too.
SCRUB_KEY = b"\xff scrub"


class Backing(Protocol):
    """Where a table's committed rows are. Tables that share one are committed together."""

    @property
    def database(self) -> Database | None: ...
    def commit(self) -> None: ...
    def rollback(self) -> None: ...
    def upkeep(self) -> None: ...
    def make_room(self) -> None: ...


class Store:
    """Writes show at once to this process, and to others after `commit`. Keys that start with 0xff are reserved.

    Any method may raise StoreError, or its subclass Damaged.
    """

    def __init__(self, backing: Backing, number: int) -> None:
        self._backing = backing
        self._space = bytes([number])  # what its keys start with in the database
        self._changes: dict[bytes, bytes | None] = {}
        self._order: list[bytes] = []  # the keys of `_changes`, sorted, less the newest
        self.waiting_bytes = 0
        saved = backing.database.get(position_key(number)) if backing.database else None
        self.position = self._next_position = int.from_bytes(saved or b"")  # in the changelog

    def get(self, key: bytes) -> bytes | None:
        return self._changes[key] if key in self._changes else self._committed(key)

    def get_many(self, prefix: bytes, keys: Iterable[bytes]) -> dict[bytes, bytes]:
        """The rows that these keys have under the prefix, less the prefix."""
        changes, database, start = self._changes, self._backing.database, self._space + prefix
        found: dict[bytes, bytes] = {}
        unchanged = []
        for key in sorted(keys):
            if (whole := prefix + key) not in changes:
                unchanged.append(key)
            elif (value := changes[whole]) is not None:
                found[key] = value
        if database and unchanged:
            values = database.get_many([start + key for key in unchanged])
            found.update((key, value) for key, value in zip(unchanged, values, strict=True) if value is not None)
        return found

    def items(self, prefix: bytes, page: int = PAGE_ROWS, *, after: bytes = b"") -> Iterator[Row]:
        """Every row under the prefix, in key order and less the prefix. The caller may write meanwhile."""
        while rows := list(islice(self._rows(prefix, after), page)):
            yield from rows
            after = rows[-1][0]

    def keys(self, prefix: bytes, *, after: bytes = b"", limit: int | None = None) -> list[bytes]:
        """Keys under the prefix, in order and less the prefix."""
        return [key for key, _ in islice(self._rows(prefix, after), limit)]

    def count(self, prefix: bytes) -> int:
        """It reads every row."""
        return sum(1 for _ in self._rows(prefix, b""))

    def put(self, key: bytes, value: bytes) -> None:
        self.waiting_bytes += ROW_BYTES + len(value) - len(self._changes.get(key) or b"")
        self._changes[key] = value
        self._backing.make_room()

    def put_many(self, rows: Iterable[Row]) -> None:
        new = dict(rows)
        self._changes.update(new)
        self.waiting_bytes += ROW_BYTES * len(new) + sum(map(len, new.values()))
        self._backing.make_room()

    def delete(self, key: bytes) -> bool:
        """Whether the key was there."""
        if self._committed(key) is not None:
            found = self._changes.get(key, b"") is not None
            self.delete_many([key])
            return found
        if key not in self._changes:
            return False
        order = self._sorted_keys()
        del order[bisect_left(order, key)]
        return self._changes.pop(key) is not None

    def delete_many(self, keys: Iterable[bytes]) -> None:
        """Quicker than `delete` for keys that are known to be there, since it reads nothing."""
        gone = dict.fromkeys(keys)
        self._changes.update(gone)
        self.waiting_bytes += ROW_BYTES * len(gone)

    def scrub(self) -> None:
        """Has what this commit and earlier ones deleted or overwrote removed from every file, in the background."""
        self.delete_many([SCRUB_KEY])

    def upkeep(self) -> None:
        """Carries on the background work. Call it now and then, since an idle worker does not commit."""
        self._backing.upkeep()

    def changes(self) -> Mapping[bytes, bytes | None]:
        """The puts and deletes since the last commit."""
        return self._changes

    def commit(self, position: int) -> None:
        self.restore((), position)
        self.upkeep()

    def restore(self, changes: Iterable[Change], position: int) -> None:
        """Applies changelog records and commits, but starts no background work."""
        self._changes.update(changes)
        self._next_position = position
        self._backing.commit()

    def rollback(self) -> None:
        self._backing.rollback()

    def database_changes(self) -> list[Change]:
        """For the backing: what a commit must write."""
        rows = [(self._space + key, value) for key, value in self._changes.items()]
        if self._next_position != self.position:
            rows.append((position_key(self._space[0]), self._next_position.to_bytes(8)))
        return rows

    def end_changes(self, *, committed: bool) -> None:
        """For the backing: they were written, or are given up."""
        self.position = self._next_position = self._next_position if committed else self.position
        self._changes, self._order, self.waiting_bytes = {}, [], 0

    def _committed(self, key: bytes) -> bytes | None:
        database = self._backing.database
        return database.get(self._space + key) if database else None

    def _sorted_keys(self) -> list[bytes]:
        newest = list(islice(reversed(self._changes), len(self._changes) - len(self._order)))
        if len(newest) > FEW_KEYS:
            self._order += newest
            self._order.sort()
        else:
            for key in newest:
                insort(self._order, key)
        return self._order

    def _rows(self, prefix: bytes, after: bytes) -> Iterator[Row]:
        """Valid only until the next write."""
        changes, order, database = self._changes, self._sorted_keys(), self._backing.database
        last, cut = prefix + after, len(prefix)
        stem = prefix.rstrip(b"\xff")
        end = stem[:-1] + bytes([stem[-1] + 1]) if stem else b"\xff"
        changed = map(order.__getitem__, range(bisect_right(order, last), bisect_left(order, end)))
        waiting = ((key[cut:], value) for key in changed if (value := changes[key]) is not None)
        if not database:
            return waiting
        stored = database.rows(self._space + last + b"\0", self._space + end)
        return heapq.merge(waiting, ((key[1 + cut :], value) for key, value in stored if key[1:] not in changes))


def position_key(number: int) -> bytes:
    return OWN + b"position" + bytes([number])
