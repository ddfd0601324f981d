"""The records in which messages cross between workers and posts enter the journal. The first byte is the format."""

from collections.abc import Callable, Iterator
from typing import Any, Protocol, Self, TypeVar

import msgspec

from agewatch.daemon.messages import encode
from agewatch.profiling.errors import AgewatchError

PARCEL_FORMAT = 2
PARCEL_BYTES = 800_000  # under Kafka's default limit for one record
FIRST_ITEMS, FILLED = 1200, 0.85  # tried in the first record, and the share of its room that each next one aims at


class Divisible(Protocol):
    def __len__(self) -> int: ...
    def __getitem__(self, rows: slice, /) -> Self: ...


T = TypeVar("T")
Items = TypeVar("Items", bound=Divisible)


def parcels(items: Items, body: Callable[[Items], Any] = lambda items: items) -> Iterator[bytes]:
    """The items, in order, in records that fit. `body` gives what to encode for some of them."""
    start, step = 0, FIRST_ITEMS
    while len(some := items[start : start + step]):
        encoded = encode(body(some))
        if len(encoded) <= PARCEL_BYTES or len(some) == 1:
            yield bytes([PARCEL_FORMAT]) + encoded
            start += len(some)
        step = max(1, int(FILLED * len(some) * PARCEL_BYTES / len(encoded)))


def unpack(parcel: bytes, decoder: "msgspec.msgpack.Decoder[T]", upgrade: Callable[[bytes], T]) -> T:
    """`upgrade` reads the body of a record in format 1."""
    if parcel and parcel[0] > PARCEL_FORMAT:
        raise AgewatchError(f"an internal record has format {parcel[0]}, newer than {PARCEL_FORMAT}; upgrade agewatch")
    try:
        return upgrade(parcel[1:]) if parcel[:1] == b"\x01" else decoder.decode(memoryview(parcel)[1:])
    except msgspec.DecodeError:
        raise AgewatchError("an internal topic holds a record that agewatch did not write") from None
