"""The first stage, which has no state: events become a batch, and their text is left behind."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from agewatch.daemon.birth_dates import Born
from agewatch.daemon.ingest.events import (
    MAX_AGE,
    ConnectionEvent,
    Event,
    LabelEvent,
    PostEvent,
    ProfileEvent,
    RetractEvent,
    SignalEvent,
)
from agewatch.daemon.messages import (
    Connection,
    Erase,
    Fact,
    Keys,
    Label,
    PostFacts,
    Profile,
    Retract,
    Signal,
    Statement,
    user_key,
)
from agewatch.daemon.tally import Tally
from agewatch.daemon.users.batch import Batch, Objects, fact_digest, id_digests, joined_column
from agewatch.daemon.users.keys import KeyCache
from agewatch.profiling.features.reader import Reader
from agewatch.profiling.features.runs import RUN_CHARACTERS
from agewatch.profiling.features.texts import Texts
from agewatch.profiling.ragged import Ragged
from agewatch.profiling.text.extraction import Extraction
from agewatch.profiling.text.language import Tag
from agewatch.profiling.text.stated_age import StatedAge

BATCH = 10_000  # events that are read together, unless their texts are long

_NO_POST = PostEvent("")


class EventColumns(NamedTuple):
    """Events whose texts are still to be read. The text of any event but a user's own post is empty."""

    keys: Keys
    user_ids: Ragged
    times: NDArray[np.float64]
    ids: Ragged
    digests: NDArray[np.uint64]  # of a post, the upper half
    texts: Texts
    languages: list[Tag]  # as the producers give them
    addressees: Objects  # their keys, or None
    facts: Objects


class Intake:
    def __init__(self, lexicons: Sequence[Path], tally: Tally) -> None:
        self._reader, self._tally = Reader(lexicons), tally
        self._keys = KeyCache()

    def batches(self, chunks: Iterable[Sequence[Event]]) -> Iterator[Batch]:
        """One row for each event, in order.

        Python's objects are quickest a few at a time, and arrays many at a time. So give it chunks of about a thousand
        events as they are decoded. Each becomes columns while it is still in the processor's cache.
        """
        parts: list[EventColumns] = []
        events = characters = 0
        for chunk in filter(None, chunks):
            with self._tally.timed("read"):
                part = self._columns(chunk)
            if parts and (events >= BATCH or characters + len(part.texts.text) > RUN_CHARACTERS):
                yield self._batch(parts)
                parts, events, characters = [], 0, 0
            parts.append(part)
            events, characters = events + len(chunk), characters + len(part.texts.text)
        if parts:
            yield self._batch(parts)

    def _columns(self, events: Sequence[Event]) -> EventColumns:
        user_ids = [f"{event.user_id}".encode() for event in events]
        ids = [b"" if event.id is None else f"{event.id}".encode() for event in events]
        keys, times = self._keys.keys(user_ids), np.array([event.time for event in events], np.float64)
        digests, addressees, facts = id_digests(ids), np.full(len(events), None), np.full(len(events), None)
        posts = cast(list[PostEvent], list(events))
        for row in [row for row, event in enumerate(events) if type(event) is not PostEvent]:
            facts[row] = self._fact(events[row], keys[row].tobytes(), ids[row].decode() or None)
            posts[row], digests[row] = _NO_POST, fact_digest(facts[row])
        for row in [row for row, post in enumerate(posts) if post.to is not None]:
            addressees[row] = self._addressees(posts[row])
        return EventColumns(
            keys,
            Ragged.of(user_ids, np.uint8),
            times,
            Ragged.of(ids, np.uint8),
            digests,
            Texts.of(["" if post.origin == "repost" else post.text for post in posts]),
            [post.lang for post in posts],
            addressees,
            facts,
        )

    def _batch(self, parts: Sequence[EventColumns]) -> Batch:
        events = EventColumns._make(map(joined_column, zip(*parts, strict=True)))
        is_addressed = events.addressees.astype(np.bool_)
        with self._tally.timed("read"):
            read = self._reader.read(events.texts, events.languages, events.times, is_addressed)
        post_facts = np.full(len(events.keys), None)
        for row in read.extractions.keys() | np.flatnonzero(is_addressed).tolist():
            to = tuple(each for each in events.addressees[row] or () if each != events.keys[row].tobytes())
            post = float(events.times[row]), events.ids[row].decode() or None
            post_facts[row] = _post_facts(to, read.extractions.get(row), *post)
        return Batch(
            events.keys,
            events.user_ids,
            events.times,
            events.ids,
            events.digests | read.fingerprints,
            Ragged.of_sizes(read.entries, np.diff(read.ends, prepend=0)),
            read.languages,
            post_facts,
            events.facts,
        )

    def _addressees(self, post: PostEvent) -> tuple[bytes, ...]:
        ids = post.to if isinstance(post.to, list) else [] if post.to == "" else [post.to]
        return tuple(dict.fromkeys(user_key(f"{each}") for each in ids))

    def _fact(self, event: Event, key: bytes, id_: str | None) -> Fact:
        user_id, time = f"{event.user_id}", event.time
        head = key, user_id, time, id_
        match event:
            case ProfileEvent():
                born = Born.on(event.birth_date) if event.birth_date else None
                possible = (each for each in (born, _born(event.declared_age, time)) if each and each.is_possible(time))
                country = (event.country or "").strip().upper() or None
                bio = _statement(self._reader.bio(event.bio, time), time) if event.bio else None
                given = {"username": event.username, "display_name": event.display_name}
                names = {
                    field: _statement(self._reader.name(name, time), time)
                    for field, name in given.items()
                    if name is not None
                }
                has_bio = event.bio is not None
                return Profile(*head, next(possible, None), country, event.parental_consent, has_bio, bio, names)
            case ConnectionEvent():
                return Connection(*head, user_key(f"{event.to}"), f"{event.to}", bool(event.removed))
            case LabelEvent():
                oldest = MAX_AGE if event.max_age is None else event.max_age
                born = _born(event.age, time) or Born.aged(event.min_age or 0, oldest, time)
                source = event.source or "moderator"
                bag = self._reader.authors([event.texts], [event.lang]).bags[0] if event.texts else b""
                id_ = id_ or hashlib.blake2b(f"{time}{born}{source}".encode() + bag, digest_size=8).hexdigest()
                reviewer = None if event.reviewer is None else f"{event.reviewer}"
                return Label(key, user_id, time, id_, born, source, bag, reviewer)
            case RetractEvent():
                return Retract(*head, str(event.label_id))
            case SignalEvent():
                return Signal(*head, event.source, _born(event.age, time), event.risk)
        return Erase(*head)


def _post_facts(to: tuple[bytes, ...], said: Extraction | None, time: float, post_id: str | None) -> PostFacts:
    if not said:
        return PostFacts(to)
    stated, wish = _statement(said.stated, time, post_id), _statement(said.wish, time, post_id)
    answer = None
    if said.number is not None and not stated:
        answer = Statement(Born.aged(said.number, said.number, time), time, "answer", post_id)
    if len(to) > 1:  # nothing says which of several a wish or a question is for
        return PostFacts(to, stated, said.cues)
    return PostFacts(to, stated, said.cues, wish, said.asks_age, answer)


def _born(age: float | None, time: float) -> Born | None:
    return None if age is None else Born.aged(age, age, time)


def _statement(stated: StatedAge | None, time: float, post_id: str | None = None) -> Statement | None:
    if not stated:
        return None
    born = Born.aged(stated.min, stated.max, time)
    return Statement(born, time, stated.kind, post_id, stated.by_country, stated.wording, stated.bare)
