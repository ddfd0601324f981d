"""What the stages tell each other, and the parcels in which that crosses between workers.

These records are stored and sent by position: add fields at the end, with defaults, or raise the format.
"""

import hashlib
from collections.abc import Iterator, Sequence
from typing import Any, Literal, TypeVar

import msgspec
from msgspec import Struct

from agewatch.daemon.alerts import Kind
from agewatch.daemon.engine.ages import Born
from agewatch.profiling.errors import AgewatchError
from agewatch.profiling.models.records import Example

PARCEL_FORMAT = 1
PARCEL_BYTES = 800_000  # under Kafka's default limit for one record
T = TypeVar("T")

encode = msgspec.msgpack.Encoder().encode


def user_key(user_id: str) -> bytes:
    """Its four quarters independently pick the user's place in the reservoir, fold, shard and blind sample."""
    return hashlib.blake2b(user_id.encode(), digest_size=16).digest()


def reservoir_draw(key: bytes) -> float:
    return int.from_bytes(key[:4]) / 2**32


def fold_draw(key: bytes) -> int:
    return int.from_bytes(key[4:8])


def shard_of(key: bytes, shards: int) -> int:
    return int.from_bytes(key[8:12]) % shards


def review_draw(key: bytes) -> float:
    return int.from_bytes(key[12:]) / 2**32


class Record(Struct, frozen=True, array_like=True, gc=False):
    pass


class Message(Record, frozen=True, tag=True):
    key: bytes


# From the intake to the authors.


class UserEvent(Message, frozen=True):
    user_id: str
    time: float
    id: str | None


class Statement(Record, frozen=True):
    """An age that a post or a bio gives."""

    born: Born
    time: float
    kind: str
    post_id: str | None = None


class Post(UserEvent, frozen=True):
    bag: bytes
    fingerprint: int
    to: bytes | None = None
    unread: Literal["repost", "other_language"] | None = None
    statement: Statement | None = None
    cues: tuple[str, ...] = ()


class Profile(UserEvent, frozen=True):
    born: Born | None
    country: str | None
    consent: bool | None
    has_bio: bool
    bio: Statement | None


class Label(UserEvent, frozen=True):
    born: Born
    source: str
    bag: bytes  # of the label's own `texts`


class Retract(UserEvent, frozen=True):
    label_id: str


class Signal(UserEvent, frozen=True):
    source: str
    born: Born | None
    risk: float | None


class Erase(UserEvent, frozen=True):
    pass


# From other stages to the authors.


class Watch(Message, frozen=True):
    """A suspect has addressed this user: tell the desk whether they are a minor, now and whenever that changes."""


class Forget(Message, frozen=True):
    """This user was erased: take them out of every contact list."""


# From the authors to the desk.


class Ground(Record, frozen=True):
    """An alert's reason."""

    code: str
    detail: str
    post_ids: tuple[str, ...] = ()
    against: bool = False


class Contact(Record, frozen=True):
    """One user's dealings with another. `news` is when it began, or last showed a new cue."""

    last: float
    news: float
    cues: tuple[str, ...] = ()
    post_ids: tuple[str, ...] = ()


class Approach(Record, frozen=True):
    """Whom a suspected adult addresses. Only the desk can know which of them are minors."""

    age: float
    contacts: dict[bytes, Contact]
    corroborated: bool  # by something other than style
    risk: float


class Suspicion(Record, frozen=True):
    """Where one kind of suspicion stands.

    It `passes` the quality floor, or only `holds` an open case; its evidence has `faded`; or a label, consent or
    birthday has `settled` it; or a label has `confirmed` it. `news` is the time of the latest evidence for it other
    than style. An `urgent` one is outside the budget.
    """

    state: Literal["passes", "holds", "faded", "settled", "confirmed"]
    score: float
    grounds: tuple[Ground, ...]
    probability: float | None = None
    news: float = 0
    urgent: bool = False
    minors: tuple[str, ...] = ()
    sampling_rate: float | None = None
    approach: Approach | None = None


class Report(Message, frozen=True):
    user_id: str
    time: float
    posts: int
    declared_age: int | None
    minimum_age: int
    model_version: str
    suspicions: dict[Kind, Suspicion]


class Sighting(Message, frozen=True):
    """The answer to `Watch`. Only a minor is named."""

    minor: tuple[str, int] | None  # their id and age


class Lesson(Message, frozen=True):
    """Replaces the user's row in one half of the ledger; without an example, removes it."""

    half: Literal["declared", "label"]
    example: Example | None
    retracts: bool = False


class Grade(Message, frozen=True):
    """A user's first label beside the scores that came before it. A truth that the label leaves open is None."""

    young_score: float
    young: bool | None
    old_score: float
    old: bool | None
    sampling_rate: float | None


class Gone(Message, frozen=True):
    time: float
    erased: bool
    taught: bool


class Rollback(Message, frozen=True):
    """An operator's order to serve this model version and hold it; without one, to follow learning again."""

    version: str | None


ToAuthors = Post | Profile | Label | Retract | Signal | Erase | Watch | Forget
ToDesk = Report | Sighting | Lesson | Grade | Gone | Rollback
MESSAGES = msgspec.msgpack.Decoder(list[ToAuthors | ToDesk])


def parcels(items: Sequence[Any]) -> Iterator[bytes]:
    """The items, in order, in as few records as will fit. The first byte is the format."""
    if not items:
        return
    body = encode(items)
    if len(body) <= PARCEL_BYTES or len(items) == 1:
        yield bytes([PARCEL_FORMAT]) + body
        return
    step = max(1, len(items) // (len(body) // PARCEL_BYTES + 2))
    for start in range(0, len(items), step):
        yield from parcels(items[start : start + step])


def unpack(parcel: bytes, decoder: "msgspec.msgpack.Decoder[T]") -> T:
    if parcel and parcel[0] > PARCEL_FORMAT:
        raise AgewatchError(f"an internal record has format {parcel[0]}, newer than {PARCEL_FORMAT}; upgrade agewatch")
    try:
        return decoder.decode(memoryview(parcel)[1:])
    except msgspec.DecodeError:
        raise AgewatchError("an internal topic holds a record that agewatch did not write") from None
