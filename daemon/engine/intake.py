"""The first stage, which has no state: events become messages, and text is left behind."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from agewatch.daemon.engine.ages import Born
from agewatch.daemon.engine.messages import (
    Erase,
    Label,
    Post,
    Profile,
    Retract,
    Signal,
    Statement,
    UserEvent,
    user_key,
)
from agewatch.daemon.events import MAX_AGE, Event
from agewatch.profiling.features.reader import Reader
from agewatch.profiling.text.stated_age import StatedAge


class Intake:
    def __init__(self, lexicons: Sequence[Path]) -> None:
        self._reader = Reader(lexicons)

    def messages(self, events: Sequence[Event]) -> list[UserEvent]:
        """One message for each event, in order."""
        own = [event for event in events if event["type"] == "post" and event.get("origin") != "repost"]
        columns: list[list[Any]] = [[event.get(field) for event in own] for field in ("text", "lang", "time", "to")]
        read = self._reader.read(*columns)
        bags, fingerprints, langs, remarks = read.bags, read.fingerprints, read.langs, read.remarks
        messages: list[UserEvent] = []
        at = -1
        for event in events:
            user_id, time, id_ = event["user_id"], event["time"], _text(event.get("id"))
            key = user_key(user_id)
            if event["type"] != "post":
                messages.append(self._fact(event, (key, user_id, time, id_)))
                continue
            addressee = _text(event.get("to"))
            to = user_key(addressee) if addressee and addressee != user_id else None
            if event.get("origin") == "repost":
                messages.append(Post(key, user_id, time, id_, b"", 0, to, "repost"))
                continue
            at += 1
            if langs[at] == "other":
                messages.append(Post(key, user_id, time, id_, b"", 0, to, "other_language"))
            elif remark := remarks.get(at):
                said = _statement(remark.stated, time, id_)
                messages.append(Post(key, user_id, time, id_, bags[at], fingerprints[at], to, None, said, remark.cues))
            else:
                messages.append(Post(key, user_id, time, id_, bags[at], fingerprints[at], to))
        return messages

    def _fact(self, event: Event, head: tuple[bytes, str, float, str | None]) -> UserEvent:
        key, user_id, time, id_ = head
        age = event.get("declared_age" if event["type"] == "profile" else "age")
        born = None if age is None else Born.aged(age, age, time)
        match event["type"]:
            case "profile":
                born = Born.on(event["birth_date"]) if event.get("birth_date") else born
                country = (event.get("country") or "").strip().upper() or None
                bio = event.get("bio")
                said = _statement(self._reader.bio(bio, time), time, None) if bio else None
                return Profile(*head, born, country, event.get("parental_consent"), bio is not None, said)
            case "label":
                oldest = event.get("max_age")
                born = born or Born.aged(event.get("min_age") or 0, MAX_AGE if oldest is None else oldest, time)
                source, texts = event.get("source") or "moderator", event.get("texts")
                bag = self._reader.authors([texts], [event.get("lang")]).bags[0] if texts else b""
                id_ = id_ or hashlib.blake2b(f"{time}{born}{source}".encode() + bag, digest_size=8).hexdigest()
                return Label(key, user_id, time, id_, born, source, bag)
            case "retract":
                return Retract(*head, str(event["label_id"]))
            case "signal":
                return Signal(*head, event["source"], born, event.get("risk"))
        return Erase(*head)


def _text(id_: str | int | None) -> str | None:
    return None if id_ is None else str(id_) or None


def _statement(stated: StatedAge | None, time: float, post_id: str | None) -> Statement | None:
    return Statement(Born.aged(stated.min, stated.max, time), time, stated.kind, post_id) if stated else None
