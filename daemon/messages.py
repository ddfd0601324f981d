"""What the stages tell each other.

These records are stored and sent by position: add fields at the end, with defaults, or raise the format.
"""

from collections.abc import Iterable
from typing import Any, Literal

import msgspec
import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from agewatch.daemon.alerts import Kind
from agewatch.daemon.birth_dates import Born
from agewatch.profiling.models.folds import user_key as user_key

CENSUS_STEP = 0.25

KEY = np.dtype("V16")  # a `user_key` as an item of an array
Keys = NDArray[np.void]

encode = msgspec.msgpack.Encoder().encode


def key_array(keys: Iterable[Any]) -> Keys:
    return keys if isinstance(keys, np.ndarray) and keys.dtype == KEY else np.frombuffer(bytearray().join(keys), KEY)


# The four quarters of a `user_key` pick the user's place in the reservoir, their fold, shard and blind sample.


def reservoir_draw(key: bytes) -> float:
    return int.from_bytes(key[:4]) / 2**32


def shard_of(key: bytes, shards: int) -> int:
    return int.from_bytes(key[8:12]) % shards


def shards_of(keys: Keys, shards: int) -> NDArray[np.int64]:
    return _quarters(keys)[:, 2] % shards


def fold_draws(keys: Keys) -> NDArray[np.int64]:
    return _quarters(keys)[:, 1]


def _quarters(keys: Keys) -> NDArray[np.int64]:
    return keys.view(">u4").reshape(-1, 4).astype(np.int64)


def review_draw(key: bytes) -> float:
    return int.from_bytes(key[12:]) / 2**32


class Record(Struct, frozen=True, array_like=True, gc=False):
    pass


class Message(Record, frozen=True, tag=True):
    key: bytes


# From the intake to the users. Posts travel as the columns of a `users.batch.Batch`.


class UserEvent(Message, frozen=True):
    user_id: str
    time: float
    id: str | None


class Statement(Record, frozen=True):
    """An age that a post, a bio or a name gives.

    A school year means other ages in other countries: `born` spans them all, and `by_country` has each one's range.
    `wording` is a hash of the sentence, and `bare` says that the sentence held nothing but the age.
    """

    born: Born
    time: float
    kind: str
    post_id: str | None = None
    by_country: tuple[tuple[str, int, int], ...] = ()
    wording: int = 0
    bare: bool = False


class PostFacts(Record, frozen=True):
    """Whom a post addresses, by their keys, and what it says outright. Most posts have neither."""

    to: tuple[bytes, ...] = ()
    statement: Statement | None = None
    cues: tuple[str, ...] = ()
    wish: Statement | None = None  # a birthday wish that gives the addressee's age
    asks_age: bool = False
    answer: Statement | None = None  # the age that the post gives if it answers that question


class Profile(UserEvent, frozen=True):
    """None leaves a field as it was. `names` has each name field that was sent, with the age in it if any."""

    born: Born | None
    country: str | None
    consent: bool | None
    has_bio: bool
    bio: Statement | None
    names: dict[str, Statement | None] = {}


class Connection(UserEvent, frozen=True):
    other: bytes
    other_id: str
    removed: bool


class Label(UserEvent, frozen=True):
    born: Born
    source: str
    bag: bytes  # of the label's own `texts`
    reviewer: str | None = None
    minimum_age: int = 0  # the user's when the label arrived


class Retract(UserEvent, frozen=True):
    label_id: str


class Signal(UserEvent, frozen=True):
    source: str
    born: Born | None
    risk: float | None


class Erase(UserEvent, frozen=True):
    pass


# From one user to another. `key` is the receiver's.


class Exchange(Record, frozen=True):
    """One user's posts to another. `news` is when they began, or last showed a new cue."""

    first: float
    last: float
    news: float
    cues: tuple[str, ...] = ()
    post_ids: tuple[str, ...] = ()


class Addressed(Message, frozen=True):
    """The sender has written to this user for the first time, or has said something that concerns them.

    With `ask`, the sender wants an `AgeReply`: "once" if this user is a minor now, or "always", which also names the
    minor and is repeated whenever the answer changes.
    """

    sender: bytes
    exchange: Exchange
    ask: Literal["once", "always"] | None = None
    wish: Statement | None = None
    asks_age: bool = False


class AgeReply(Message, frozen=True):
    """`age` is None for anyone who is not known to be a minor. The exchange comes back, as it may have been dropped."""

    sender: bytes
    exchange: Exchange
    age: int | None
    user_id: str | None
    always: bool


class Link(Message, frozen=True):
    """The sender is now this user's contact. `user_id` introduces a user who has had no event of their own."""

    sender: bytes
    time: float
    user_id: str = ""


class Unlink(Message, frozen=True):
    """The sender is no longer this user's contact."""

    sender: bytes


class ContactEstimate(Message, frozen=True):
    """A contact's estimate of their own age, as `evidence.contacts` packs it, and at times `Social.fingerprints`."""

    sender: bytes
    estimate: int
    fingerprints: bytes = b""


class Forget(Message, frozen=True):
    """Sent to every shard: the user of this key was erased, and must leave everybody's lists."""


# From the users to the desk.


class Reason(Record, frozen=True):
    """One piece of evidence, for a suspicion or `against` it, in words for a moderator."""

    code: str
    detail: str
    post_ids: tuple[str, ...] = ()
    against: bool = False


class Suspicion(Record, frozen=True):
    """Where one kind of suspicion stands.

    It `passes` the quality floor, or only `holds` an open case; its evidence has `faded`; or a label, consent or
    birthday has `settled` it; or a label has `confirmed` it. `news` is the time of the latest evidence for it other
    than style. An `urgent` one is outside the budget.
    """

    state: Literal["passes", "holds", "faded", "settled", "confirmed"]
    score: float
    reasons: tuple[Reason, ...]
    probability: float | None = None
    news: float = 0
    urgent: bool = False
    minors: tuple[str, ...] = ()
    sampling_rate: float | None = None


class Report(Message, frozen=True):
    user_id: str
    time: float
    posts: int
    declared_age: int | None
    minimum_age: int
    model_version: str
    suspicions: dict[Kind, Suspicion]
    country: str | None = None
    lang: str | None = None
    estimated_age: tuple[int, int] | None = None


class Verdict(Message, frozen=True):
    """A label, beside the scores that its user had before it. A truth that the label leaves open is None."""

    young_score: float
    young: bool | None
    old_score: float
    old: bool | None
    sampling_rate: float | None
    first: bool = True  # whether it is the user's first label
    label_id: str = ""
    time: float = 0
    age: str = ""  # in words, such as "13" or "18 or older"
    source: str = ""
    reviewer: str | None = None
    country: str | None = None
    lang: str | None = None


class Retraction(Message, frozen=True):
    """One of the user's labels was taken back."""

    label_id: str
    time: float


class CensusRow(Record, frozen=True):
    """The users of one language and country whose log odds of being under the minimum age round to `score`."""

    lang: str | None
    country: str | None
    score: float  # a multiple of CENSUS_STEP
    in_frame: bool  # whether they have written enough to be drawn for the blind sample
    users: int
    drawn: int = 0  # of those, the ones drawn for the blind sample
    reviewed: int = 0  # of those, the ones with a label that says on which side of their minimum age they are
    under: int = 0  # of those, the ones under it


class Census(Message, frozen=True):
    """Counts of one shard's users, sent at the end of each sweep. It replaces that shard's last; its key is empty."""

    shard: int
    time: float
    rows: tuple[CensusRow, ...]
    shards: int = 1  # in the deployment


class Gone(Message, frozen=True):
    """The user was erased, or forgotten for being idle. `taught` says that a model may have learnt from them."""

    time: float
    erased: bool
    taught: bool


class Repeated(Message, frozen=True):
    """Values that users have just given, for the desk to notice any that too many share. Its key is empty."""

    birth_dates: list[int]
    statements: list[tuple[int, bool, float]]  # each one's wording, whether it is bare, and its time


Fact = Profile | Connection | Label | Retract | Signal | Erase
BetweenUsers = Addressed | AgeReply | Link | Unlink | ContactEstimate | Forget
ToDesk = Report | Verdict | Retraction | Census | Gone
