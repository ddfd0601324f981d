"""A batch of events as columns, with no text left in it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
from msgspec import Struct
from numpy.typing import DTypeLike, NDArray
from xxhash import xxh3_64_intdigest

from agewatch.daemon.messages import KEY, Fact, Keys, PostFacts, Profile, Signal, encode
from agewatch.profiling.ragged import Ragged
from agewatch.profiling.text.language import LANGUAGE, Languages

Objects = NDArray[Any]  # a column of Python objects
Indices = NDArray[np.int64]


def objects(items: Iterable[Any]) -> Objects:
    return np.fromiter(items, object)


def lengths(items: Objects | list[bytes]) -> Indices:
    return np.fromiter(map(len, items), np.int64, len(items))


def id_digests(ids: Sequence[bytes]) -> NDArray[np.uint64]:
    """The upper halves of posts' digests."""
    hashes = np.fromiter(map(xxh3_64_intdigest, ids), np.uint64, len(ids))
    return np.where(hashes == xxh3_64_intdigest(b""), 0, hashes >> 32 << 32)


def fact_digest(fact: Fact) -> int:
    """A profile or a signal is a duplicate only if all of it is the same. Other events are harmless to repeat."""
    return xxh3_64_intdigest(encode(fact)) if fact.id and isinstance(fact, Profile | Signal) else 0


class PackedRows(Struct, frozen=True, array_like=True):
    items: bytes
    sizes: bytes

    @staticmethod
    def of(rows: Ragged) -> "PackedRows":
        return PackedRows(Ragged.joined([rows]).items.tobytes(), rows.sizes.astype(np.uint32).tobytes())

    def unpacked(self, dtype: DTypeLike) -> Ragged:
        sizes = np.frombuffer(self.sizes, np.uint32).astype(np.int64)
        return Ragged.of_sizes(np.frombuffer(bytearray(self.items), dtype), sizes)


class PackedBatch(Struct, frozen=True, array_like=True, tag=True):
    """A batch as it is sent and stored."""

    keys: bytes
    user_ids: PackedRows
    times: bytes
    ids: PackedRows
    digests: bytes
    terms: PackedRows
    languages: bytes
    post_facts: list[PostFacts | None]
    facts: list[Fact | None]


@dataclass(frozen=True)
class Batch:
    """One row for each event.

    Ids are in UTF-8, and an event without one has an empty row. A digest is a hash of the event's id above a hash of
    its content, 32 bits each, and 0 for whichever is missing. `terms` are a post's bag entries, with repeats. `facts`
    is None for a post, and holds any other event whole.
    """

    keys: Keys
    user_ids: Ragged
    times: NDArray[np.float64]
    ids: Ragged
    digests: NDArray[np.uint64]
    terms: Ragged
    languages: Languages
    post_facts: Objects
    facts: Objects

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, rows: slice | NDArray[Any]) -> "Batch":
        return Batch(*(column[rows] for column in vars(self).values()))

    @staticmethod
    def joined(batches: Sequence["Batch"]) -> "Batch":
        if len(batches) == 1:
            return batches[0]
        columns: Iterable[Any] = zip(*(vars(batch).values() for batch in batches), strict=True)
        return Batch(*map(joined_column, columns))

    def packed(self) -> PackedBatch:
        self.terms.sort()  # so that nothing which leaves this process shows the order of a post's words
        return PackedBatch(
            self.keys.tobytes(),
            PackedRows.of(self.user_ids),
            self.times.tobytes(),
            PackedRows.of(self.ids),
            self.digests.tobytes(),
            PackedRows.of(self.terms),
            self.languages.tobytes(),
            self.post_facts.tolist(),
            self.facts.tolist(),
        )

    @staticmethod
    def unpacked(packed: PackedBatch) -> "Batch":
        return Batch(
            np.frombuffer(bytearray(packed.keys), KEY),
            packed.user_ids.unpacked(np.uint8),
            np.frombuffer(packed.times, np.float64),
            packed.ids.unpacked(np.uint8),
            np.frombuffer(packed.digests, np.uint64),
            packed.terms.unpacked(np.uint32),
            np.frombuffer(packed.languages, LANGUAGE),
            objects(packed.post_facts),
            objects(packed.facts),
        )


def joined_column(parts: Sequence[Any]) -> Any:
    if isinstance(parts[0], list):
        return list(chain.from_iterable(parts))
    return np.concatenate(parts) if isinstance(parts[0], np.ndarray) else type(parts[0]).joined(parts)
