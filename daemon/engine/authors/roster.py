"""A shard's users in its store, behind a write-back cache.

Rewriting a user for each post would cost ten times the post. So posts go to a journal, one record a batch, and a user
is written when they leave the cache or the journal, or in the same commit as anything that they caused to be sent.
Whatever else happened to them can be computed again from the journal.
"""

from collections.abc import Iterable, Iterator
from itertools import islice, takewhile

import msgspec

from agewatch.daemon.engine.authors.evidence import Author
from agewatch.daemon.engine.messages import Post, encode, parcels, unpack
from agewatch.daemon.store import Store

AUTHORS, BAGS, JOURNAL = b"a", b"b", b"j"
ENTRY_BYTES = 900  # what the objects of one cached user take, beside their contents
CONTACT_BYTES = 300
WINDOW_BYTES = 12  # a post's id and fingerprint
JOURNAL_RECORDS = 2000
FEW = 8  # up to this many keys, searching a record's bytes is quicker than decoding it

_AUTHOR = msgspec.msgpack.Decoder(Author)
_JOURNAL = msgspec.msgpack.Decoder(list[tuple[int, Post]])  # each post with its number among the user's posts


class Entry(msgspec.Struct, gc=False):
    key: bytes
    author: Author
    bag: bytes | None  # None until it is needed
    bag_changed: bool = False

    def size(self) -> int:
        author = self.author
        windows = len(author.event_ids) + len(author.fingerprints) + CONTACT_BYTES * len(author.contacts or ())
        return ENTRY_BYTES + windows + len(self.bag or b"") + sum(map(len, author.pending))


class Roster:
    """Without `journalled`, the owner must call `save_all` before each commit."""

    def __init__(self, store: Store, *, journalled: bool) -> None:
        self._store = store
        self._journalled = journalled
        self.cache: dict[bytes, Entry] = {}
        self.size = 0  # a running estimate of the cache's bytes
        self._evictions = 0  # since it was last counted exactly
        self._unsaved: dict[bytes, int] = {}  # the first journal record that each user still needs, oldest first
        self._unstored: list[set[bytes]] = [set() for _ in range(256)]  # cached users with no row, by first byte
        self._pinned: dict[bytes, None] = {}
        self._posts: list[tuple[int, Post]] = []
        records = store.items(JOURNAL, page=8) if journalled else ()
        self._records = {int.from_bytes(number): len(record) for number, record in records}
        self._next = max(self._records, default=0) + 1
        self._removed: dict[bytes, int] = {}  # since the last write, each with the length of `_posts` then

    def load(self, key: bytes) -> Entry:
        """The user's entry, which is blank if they are unknown. It is valid until the next `trim`."""
        if (entry := self.cache.get(key)) is not None:
            return entry
        if stored := self._store.get(AUTHORS + key):
            entry = self.cache[key] = Entry(key, _AUTHOR.decode(stored), None)
            self.size += entry.size()
        else:
            entry = self.cache[key] = Entry(key, Author(), b"")
            self.size += ENTRY_BYTES
            self._unstored[key[0]].add(key)
        return entry

    def bag(self, entry: Entry) -> bytes:
        if entry.bag is None:
            entry.bag = self._store.get(BAGS + entry.key) or b""
            self.size += len(entry.bag)
        return entry.bag

    def replace_bag(self, entry: Entry, bag: bytes) -> None:
        """Gives the entry a bag that holds its pending posts."""
        self.size += len(bag) - len(entry.bag or b"") - sum(map(len, entry.author.pending))
        entry.bag, entry.bag_changed, entry.author.pending = bag, True, []

    def posted(self, entry: Entry, post: Post, record: int = 0) -> None:
        """Notes a post that was added to the entry; `record` is its place in the journal, if it came from there."""
        if entry.key not in self._unsaved:
            self._unsaved[entry.key] = record or self._next
        self.size += len(post.bag) + (WINDOW_BYTES if post.to is None else CONTACT_BYTES)
        if self._journalled and not record:
            self._posts.append((entry.author.posts, post))

    def pin(self, entry: Entry) -> None:
        """Has the entry written with the next commit."""
        self._unsaved.setdefault(entry.key, self._next)
        self._pinned[entry.key] = None

    def remove(self, key: bytes) -> None:
        self.cache.pop(key, None)
        self._unstored[key[0]].discard(key)
        self._unsaved.pop(key, None)
        self._pinned.pop(key, None)
        self._store.delete(AUTHORS + key)
        self._store.delete(BAGS + key)
        if self._journalled:
            self._removed[key] = len(self._posts)

    def journal(self, only: bytes = b"") -> Iterator[tuple[int, int, Post]]:
        """Each post in the journal, or one user's, after its record's number and its own."""
        for number, record in self._store.items(JOURNAL, page=8):
            if only in record:
                for ordinal, post in unpack(record, _JOURNAL):
                    if post.key.startswith(only):
                        yield int.from_bytes(number), ordinal, post

    def after(self, cursor: bytes, limit: int) -> list[bytes]:
        """The next users in key order, whether or not they have been written yet."""
        stored = self._store.keys(AUTHORS, after=cursor, limit=limit)
        unstored: list[bytes] = []
        for keys in self._unstored[cursor[0] if cursor else 0 : stored[-1][0] + 1 if len(stored) == limit else None]:
            unstored += [key for key in keys if key > cursor and key in self._unsaved]
            if len(unstored) >= limit:
                break
        return sorted([*stored, *unstored])[:limit]

    def trim(self, limit: int) -> None:
        """Brings the cache under `limit` bytes, dropping those who have been in it longest."""
        if self.size <= limit:
            return
        if self._evictions >= len(self.cache):
            self.size, self._evictions = sum(entry.size() for entry in self.cache.values()), 0
        leaving = []
        for entry in self.cache.values():
            if self.size <= 0.85 * limit:
                break
            self.size -= entry.size()
            leaving.append(entry.key)
        for key in sorted(leaving):
            self._save(key)
            del self.cache[key]
        self._evictions += len(leaving)

    def pass_over(self, keys: Iterable[bytes]) -> None:
        """Drops those of these users who have nothing to write, so that a lap does not crowd out the active ones."""
        for key in keys:
            if key not in self._unsaved and (entry := self.cache.pop(key, None)):
                self.size -= entry.size()

    def save_some(self, count: int) -> None:
        for key in list(islice(self._unsaved, count)):
            self._save(key)

    def save_all(self) -> None:
        for key in sorted(self._unsaved):
            self._save(key)

    def write(self, journal_bytes: int) -> None:
        """Puts in the store all that the coming commit must hold, and keeps the journal to about this size."""
        if not self._journalled:
            return
        for key in list(self._pinned):
            self._save(key)
        self._strike_removed()
        for record in parcels([each for each in self._posts if each[1].key in self._unsaved]):
            self._put_record(self._next, record)
            self._next += 1
        self._posts = []
        excess = sum(self._records.values()) - journal_bytes
        for number in list(self._records):
            if excess > 0 or len(self._records) > JOURNAL_RECORDS:
                self._release(number)
            if next(iter(self._unsaved.values()), self._next) <= number:
                break
            excess -= self._records.pop(number)
            self._store.delete(JOURNAL + number.to_bytes(8))

    def _release(self, number: int) -> None:
        """Writes the users who still need this journal record."""
        for key, _ in list(takewhile(lambda each: each[1] <= number, self._unsaved.items())):
            self._save(key)

    def _strike_removed(self) -> None:
        if not self._removed:
            return
        self._posts = [each for at, each in enumerate(self._posts) if at >= self._removed.get(each[1].key, 0)]
        for number, record in self._store.items(JOURNAL, page=8):
            if len(self._removed) <= FEW and not any(key in record for key in self._removed):
                continue
            posts = unpack(record, _JOURNAL)
            kept = [each for each in posts if each[1].key not in self._removed]
            if len(kept) < len(posts):
                self._put_record(int.from_bytes(number), next(parcels(kept), record[:1] + encode([])))
        self._removed.clear()

    def _put_record(self, number: int, record: bytes) -> None:
        self._store.put(JOURNAL + number.to_bytes(8), record)
        self._records[number] = len(record)

    def _save(self, key: bytes) -> None:
        self._unstored[key[0]].discard(key)
        if self._unsaved.pop(key, None) is None:
            return
        self._pinned.pop(key, None)
        entry = self.cache[key]
        self._store.put(AUTHORS + key, encode(entry.author))
        if entry.bag_changed:
            self._store.put(BAGS + key, entry.bag or b"")
            entry.bag_changed = False
