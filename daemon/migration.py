"""Reads the users, journals and parcels of format 1. A stored user is rewritten the first time that they are loaded.

The first sweep after an upgrade loads everybody. The desk's and the registry's rows need no change.
"""

from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

import msgspec
import numpy as np
from msgspec import Struct

from agewatch.daemon import messages
from agewatch.daemon.alerts import Kind
from agewatch.daemon.birth_dates import Born
from agewatch.daemon.messages import Erase, Exchange, Label, PostFacts, Profile, Retract, Signal, Statement, UserEvent
from agewatch.daemon.store import Store
from agewatch.daemon.store_keys import FORMAT_1_CONTACTS
from agewatch.daemon.users import rows
from agewatch.daemon.users.batch import Batch, PackedBatch, fact_digest, id_digests, objects
from agewatch.daemon.users.details import PROFILE_FIELDS, Details
from agewatch.daemon.users.social import Addressee, Social
from agewatch.profiling.evidence.records import Change
from agewatch.profiling.features import bags
from agewatch.profiling.ragged import Ragged
from agewatch.profiling.text.language import LANGUAGE

_MSGPACK_ARRAY = 0xDC  # a format 1 user has no format byte, and starts with this
_RENAMED = {"Lesson": "LedgerUpdate", "Grade": "Verdict"}
_GONE = ("Watch", "Sighting")  # a suspect's shard now asks about their addressees again


class Post(UserEvent, frozen=True):
    bag: bytes
    fingerprint: int
    to: bytes | None = None
    unread: str | None = None
    statement: Statement | None = None
    cues: tuple[str, ...] = ()


class Contact(Struct, array_like=True):
    last: float
    news: float
    cues: tuple[str, ...] = ()
    post_ids: tuple[str, ...] = ()


class Author(Struct, array_like=True):
    user_id: str
    erased_until: float
    last_seen: float
    touched: float
    posts: int
    judged: int
    last_post: float
    bag_time: float
    pending: list[bytes]
    event_ids: bytes
    fingerprints: bytes
    statements: tuple[Statement, ...]
    declared: Born | None
    youngest: Statement | None
    country: str | None
    consent: bool
    bio: Statement | None
    profile_times: tuple[float, ...]
    signals: tuple[Signal, ...]
    labels: tuple[Label, ...]
    retracted: tuple[str, ...]
    contacts: dict[bytes, Contact] | None
    detector: bytes
    change: tuple[float, Change] | None
    taught_at: int
    graded: bool
    sampling_rate: float | None
    flagged: tuple[Kind, ...]


_EVENTS = Post | Profile | Label | Retract | Signal | Erase


def is_old_user(stored: bytes) -> bool:
    return stored[0] == _MSGPACK_ARRAY


def user(stored: bytes) -> rows.Row:
    """The user's bag is under the same key as today, uncompressed."""
    old, columns = msgspec.msgpack.decode(stored, type=Author), rows.BLANK.copy()
    for name in ("erased_until", "last_seen", "touched", "last_post", "bag_time", "posts", "judged", "taught_at"):
        columns[name] = getattr(old, name)
    columns["applied"], columns["merged"] = old.posts, old.judged - len(old.pending)
    columns["review"] = rows.DRAWN if old.sampling_rate else rows.NOT_DRAWN
    ids, texts = np.frombuffer(old.event_ids, ">u4")[::2].tolist(), np.frombuffer(old.fingerprints, ">u4").tolist()
    latest_first = [id_ << 32 | text for id_, text in zip_longest(ids[::-1], texts[::-1], fillvalue=0)]
    window, pending = np.array(latest_first[::-1], np.uint64).tobytes(), bags.compress(bags.merge(b"", old.pending))
    head = columns.tobytes(), old.user_id, None, old.country, True
    return rows.Row(*head, window, pending if old.pending else b"", old.detector, rows.NONE_CITED, _details(old))


def _details(old: Author) -> Details:
    declared = old.declared if old.declared and old.declared.is_possible(old.profile_times[0]) else None
    youngest = old.youngest if old.youngest and old.youngest.born.is_possible(old.youngest.time) else None
    details = Details(
        country=old.country,
        consent=old.consent,
        bio=old.bio,
        statements=old.statements,
        signals=old.signals,
        labels=old.labels,
        retracted=old.retracted,
        ever_labelled=old.graded,
        change=old.change,
        sampling_rate=old.sampling_rate,
        reported=old.flagged,
    )
    for born, time in ((youngest and youngest.born, youngest and youngest.time), (declared, old.profile_times[0])):
        details.add_profile(Profile(b"", "", time or 0, None, born or None, None, None, False, None))
    details.profile_times = (*old.profile_times, *[0] * (len(PROFILE_FIELDS) - len(old.profile_times)))
    if old.contacts:
        exchanges = {
            key: Exchange(each.news, each.last, each.news, each.cues, each.post_ids)
            for key, each in old.contacts.items()
        }
        details.social = Social({key: Addressee(each) for key, each in exchanges.items()})
    return details


def journal_record(body: bytes) -> tuple[list[int], PackedBatch]:
    numbered = msgspec.msgpack.decode(body, type=list[tuple[int, Post]])
    return [ordinal for ordinal, _ in numbered], _batch([post for _, post in numbered])


def parcel(body: bytes) -> bytes:
    """The body of the same parcel in today's format."""
    events, others = [], []
    for tag, *fields in msgspec.msgpack.decode(body, type=list[list[Any]]):
        if tag in ("Post", "Profile", "Label", "Retract", "Signal", "Erase"):
            events.append(msgspec.convert([tag, *fields], _EVENTS))
        elif tag not in _GONE:
            if tag == "Report" and (contact := fields[7].get("contact_with_minors")) and contact[8]:
                del fields[7]["contact_with_minors"]  # only half a case, which the suspect's shard now decides
            others.append([_RENAMED.get(tag, tag), *fields])
    return messages.encode([_batch(events), *others] if events else others)


def open_desk(store: Store) -> None:
    for prefix in FORMAT_1_CONTACTS:
        for key, _ in store.items(prefix):
            store.delete(prefix + key)
            store.scrub()


def _batch(events: Sequence[Any]) -> PackedBatch:
    posts = [each if isinstance(each, Post) else None for each in events]
    facts = [None if isinstance(each, Post) else _possible(each) for each in events]
    ids = [(each.id or "").encode() for each in events]
    digests = id_digests(ids)
    for row, post in enumerate(posts):
        digests[row] = int(digests[row]) | post.fingerprint * bool(post.bag) if post else fact_digest(events[row])
    return Batch(
        messages.key_array(each.key for each in events),
        Ragged.of([each.user_id.encode() for each in events], np.uint8),
        np.array([each.time for each in events], np.float64),
        Ragged.of(ids, np.uint8),
        digests,
        Ragged.of([post.bag if post else b"" for post in posts]),
        np.array([(post and bags.language(post.bag)) or "" for post in posts], LANGUAGE),
        objects(post and _post_facts(post) for post in posts),
        objects(facts),
    ).packed()


def _possible(fact: Any) -> Any:
    impossible = isinstance(fact, Profile) and fact.born and not fact.born.is_possible(fact.time)
    return msgspec.structs.replace(fact, born=None) if impossible else fact


def _post_facts(post: Post) -> PostFacts | None:
    return PostFacts((post.to,) if post.to else (), post.statement, post.cues) if post.to or post.statement else None
