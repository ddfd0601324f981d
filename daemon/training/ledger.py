"""The ledger that models are learnt from: a uniform sample of each language's users, and every labelled user.

Each change has a number. A model version notes the last number that it saw, its mark, and a row notes the number at
which the age that it teaches last changed. So a version can be learnt again from the rows that it knew, less those of
users who have since been erased.
"""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal
from zlib import crc32

import msgspec
from msgspec import Struct

from agewatch.daemon.alerts import Alert
from agewatch.daemon.messages import encode, reservoir_draw
from agewatch.daemon.store import Store
from agewatch.daemon.store_keys import LEDGER_COUNTS, LEDGER_LABELS, LEDGER_SAMPLE, LEDGER_USERS
from agewatch.daemon.training import rows
from agewatch.daemon.training.messages import LedgerUpdate
from agewatch.daemon.training.reviews import BLIND, Request, Reviews
from agewatch.daemon.training.trainer_process import Row
from agewatch.profiling.evidence.records import Example

Half = Literal["declared", "label"]

HALVES: dict[Half, bytes] = {"declared": LEDGER_SAMPLE, "label": LEDGER_LABELS}
SLACK = 0.1  # how far the sample may stray from its size before its share is set again

_SIZES = LEDGER_COUNTS + b"l"


class Place(Struct, array_like=True):
    """Where a row is, and the number of the change since which it has taught what it does."""

    lang: str
    since: int


class Entry(Struct, array_like=True):
    """What the ledger holds of one user, beside their rows. `entered` is the number of their first row's change."""

    places: dict[Half, Place] = {}
    entered: int | None = None
    declared: float | None = None
    claims: int = 0
    label: int | None = None  # a hash of its id; 0 where that is unknown
    request: Request | None = None
    under: bool | None = None  # the answer to the request


_ENTRY = msgspec.msgpack.Decoder(Entry)


def entries_of(store: Store, key: bytes) -> list[str]:
    """What the ledger in the desk's store holds of a user, in words."""
    entry = _ENTRY.decode(store.get(LEDGER_USERS + key) or encode(Entry()))
    held = {"sample": "declared" in entry.places, "labelled": "label" in entry.places, "asked": entry.request}
    return [name for name, has in held.items() if has]


class Ledger:
    """`size` is that of each language's sample."""

    def __init__(self, store: Store, size: int) -> None:
        self._store, self._size = store, size
        self.reviews = Reviews(store)
        self._sizes: dict[Half, Counter[str]] = {half: Counter() for half in HALVES}
        self._resized: set[str] = set()
        self._rehearsed: dict[str, bytes] = {}
        for lang, stored in store.items(_SIZES):
            for half, count in zip(HALVES, msgspec.msgpack.decode(stored), strict=True):
                self._sizes[half][lang.decode()] = count
        if not self._sizes["declared"]:
            self._index_format_1()

    def count(self, half: Half) -> int:
        return self._sizes[half].total()

    def languages(self) -> Counter[str]:
        """The number of rows in each language."""
        return self._sizes["declared"] + self._sizes["label"]

    def entries(self, keys: Iterable[bytes]) -> dict[bytes, Entry]:
        """An entry for each key, which is empty for a user whom the ledger does not know."""
        stored = self._store.get_many(LEDGER_USERS, keys := list(keys))
        return {key: _ENTRY.decode(stored[key]) if key in stored else Entry() for key in keys}

    def enter(self, update: LedgerUpdate, lang: str | None, entry: Entry, number: int) -> bool:
        """Changes the user's row and their `entry`. Returns whether that gives the ledger a new user or a new label."""
        half, example, before = update.half, update.example, encode(entry)
        old = entry.places.get(half)
        teaches_anew = self._relabel(entry, update) if half == "label" else _redeclare(entry, example)
        if old and old.lang != lang:
            self._drop(update.key, entry, half)
        if example and lang:
            # What a retraction uncovers is no news: an older label stands again.
            since = old.since if old and (update.retracts or not teaches_anew) else number
            self._place(entry, half, Place(lang, since))
            self._store.put(_section(half, lang) + update.key, rows.pack(example))
        if encode(entry) != before:
            self._save(update.key, entry)
        return half in entry.places and not update.retracts and (not old or (teaches_anew and half == "label"))

    def ask(self, key: bytes, alert: Alert) -> None:
        """Notes that an alert asks for an unlabelled user's age. A blind draw displaces any other request."""
        entry = self.entries([key])[key]
        if entry.label is None and (entry.request is None or (alert.kind == BLIND and entry.request.kind != BLIND)):
            entry.request = self.reviews.ask(alert)
            self._save(key, entry)

    def remove(self, key: bytes) -> int | None:
        """Keeps nothing of the user. Returns the number of their first row's change, if they had any."""
        entry = self.entries([key])[key]
        for half in list(entry.places):
            self._drop(key, entry, half)
        self._answer(entry, None)
        self._store.delete(LEDGER_USERS + key)
        return entry.entered

    def write(self) -> None:
        """Puts the counts of rows in the store."""
        for lang in sorted(self._resized):
            self._store.put(_SIZES + lang.encode(), encode([sizes[lang] for sizes in self._sizes.values()]))
        self._resized.clear()

    def resample(self, shares: dict[str, float]) -> dict[str, float]:
        """Keeps each sample to its size by keeping the lowest hashes. Returns the share of users that each takes."""
        shares = dict(shares)
        for lang in [lang for lang, count in self._sizes["declared"].items() if count > self._size * (1 + SLACK)]:
            leaving = self._store.keys(_section("declared", lang))[self._size :]
            shares[lang] = reservoir_draw(leaving[0])
            for key, entry in self.entries(leaving).items():
                self._drop(key, entry, "declared")
                self._save(key, entry)
        return shares

    def widen(self, shares: dict[str, float]) -> dict[str, float]:
        """Takes a little more of a language whose sample has shrunk, as users leave."""
        low = {lang for lang in shares if self._sizes["declared"][lang] < self._size * (1 - SLACK)}
        return {lang: min(share * (1 + SLACK), 1) if lang in low else share for lang, share in shares.items()}

    def for_refit(self, lang: str, mark: float, room: float) -> list[Row]:
        """A language's rows as of a mark, in key order and within `room` bytes. Labels displace at most half."""
        sample, labelled = (self._store.keys(_section(half, lang), limit=2 * self._size) for half in HALVES)
        found: dict[bytes, Row] = {}

        def take(keys: Sequence[bytes], most: float, most_bytes: float) -> bytes | None:
            """Adds rows until there are `most` in all, or `most_bytes`. Returns the first key that is left out."""
            used = sum(len(row.packed) for row in found.values())
            for key, row in self._rows([key for key in keys if key not in found], lang, mark):
                if len(found) >= most or used >= most_bytes:
                    return key
                found[key], used = row, used + len(row.packed)
            return None

        take(labelled, self._size // 2, room / 2)
        # The sample is taken in key order, so any first part of it is uniform too.
        end = take(sample, self._size * (1 + SLACK), room)
        if not end:
            take(labelled, self._size, room)
        return [row._replace(sampled=False) if end and key >= end else row for key, row in sorted(found.items())]

    def for_update(self, keys: Sequence[bytes], lang: str) -> list[Row]:
        return [row for _, row in self._rows(keys, lang, just_answered=True)]

    def for_rehearsal(self, lang: str, count: int) -> list[Row]:
        """The next few rows of the sample, going round."""
        keys = self._store.keys(_section("declared", lang), after=self._rehearsed.get(lang, b""), limit=count)
        self._rehearsed[lang] = keys[-1] if len(keys) == count else b""
        return self.for_update(keys, lang)

    def _rows(
        self, keys: Sequence[bytes], lang: str, mark: float = math.inf, *, just_answered: bool = False
    ) -> Iterator[tuple[bytes, Row]]:
        """One row for each user, which has their label if they have one."""
        few_labels = 2 * self._sizes["label"][lang] < self._sizes["declared"][lang]
        for key, entry in self.entries(keys).items():
            places = {half: place for half, place in entry.places.items() if place.lang == lang and place.since <= mark}
            half: Half = "label" if "label" in places else "declared"
            if half in places and (packed := self._store.get(_section(half, lang) + key)):
                request = entry.request if half == "label" and entry.under is not None else None
                selection = self.reviews.selection(request, just_answered=just_answered)
                if half == "label" and "declared" in places and few_labels and not (selection or just_answered):
                    packed = rows.with_label(self._store.get(_section("declared", lang) + key) or b"", packed)
                yield key, Row(packed, "declared" in places, selection, places[half].since)

    def _relabel(self, entry: Entry, update: LedgerUpdate) -> bool:
        """Whether the label is a new one."""
        label = crc32(update.label_id.encode("utf-8", "surrogatepass")) if update.example else None
        is_new = entry.label is None or (label != entry.label and 0 not in (label, entry.label))
        if is_new or update.retracts:
            self._answer(entry, update.example)
        entry.label = label
        return is_new

    def _answer(self, entry: Entry, example: Example | None) -> None:
        """Only those who were wronged appeal, so an appeal answers no request."""
        if not entry.request:
            return
        if entry.under is not None:
            self.reviews.count(entry.request, under=entry.under, answers=-1)
        entry.under = None
        if example and example.label and example.source != "appeal":
            entry.under = sum(example.label) / 2 < entry.request.age
            self.reviews.count(entry.request, under=entry.under, answers=1)

    def _place(self, entry: Entry, half: Half, place: Place) -> None:
        if half not in entry.places:
            self._sizes[half][place.lang] += 1
            self._resized.add(place.lang)
        entry.places[half] = place
        if entry.entered is None:
            entry.entered = place.since

    def _drop(self, key: bytes, entry: Entry, half: Half) -> None:
        lang = entry.places.pop(half).lang
        self._sizes[half][lang] -= 1
        self._resized.add(lang)
        self._store.delete(_section(half, lang) + key)

    def _save(self, key: bytes, entry: Entry) -> None:
        if entry.places or entry.request or entry.label is not None:
            self._store.put(LEDGER_USERS + key, encode(entry))
        else:
            self._store.delete(LEDGER_USERS + key)

    def _index_format_1(self) -> None:
        """Format 1 had the same rows, and no entries."""
        for half, prefix in HALVES.items():
            for name, row in self._store.items(prefix):
                lang, key = name.split(b":", 1)
                entry = self.entries([key])[key]
                self._place(entry, half, Place(lang.decode(), 0))
                if half == "label":
                    entry.label = 0
                else:
                    _redeclare(entry, rows.unpack(row))
                self._save(key, entry)


def _redeclare(entry: Entry, example: Example | None) -> bool:
    """Whether the user has made a new claim or declared another age, beyond growing older."""
    if example is None:
        return False
    declared, claims = example.subject.declared, len(example.subject.claims)
    changed = claims > entry.claims or abs((declared or 0) - (entry.declared or 0)) >= 1
    if changed:
        entry.declared, entry.claims = declared, claims
    return changed


def _section(half: Half, lang: str) -> bytes:
    return HALVES[half] + lang.encode() + b":"
