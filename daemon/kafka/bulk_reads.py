"""Decodes fetched records a fetch at a time, in place of kafka-python's object for each record.

It hooks into private names of the consumer, which still fetches, retries and keeps the positions.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from kafka import KafkaConsumer, TopicPartition
from kafka.consumer.fetcher import Fetcher
from kafka.errors import CorruptRecordError
from numpy.typing import NDArray

from agewatch.daemon.kafka import clients
from agewatch.daemon.settings.kafka import KafkaSettings
from agewatch.profiling.compiled import compiled, wide
from agewatch.profiling.errors import AgewatchError

_TIME, _OFFSET, _KEY, _VALUE = 0, 1, 2, 4  # the last two have a start and an end each


@dataclass(frozen=True)
class Records:
    """Consecutive records of one partition. A column is made into Python's objects each time that it is asked for."""

    _data: bytes
    _fields: NDArray[np.int64]  # as `_scan` gives them
    _with_keys: bool

    def __len__(self) -> int:
        return len(self.offsets)

    def __getitem__(self, rows: slice) -> "Records":
        return Records(self._data, self._fields[:, rows], self._with_keys)

    @property
    def timestamps(self) -> NDArray[np.float64]:
        """In seconds."""
        return np.asarray(self._fields[_TIME] / 1000)

    @property
    def offsets(self) -> NDArray[np.int64]:
        return np.asarray(self._fields[_OFFSET])

    @property
    def keys(self) -> list[bytes | None]:
        """Empty unless the consumer was made to read them."""
        return self._slices(_KEY) if self._with_keys else []

    @property
    def values(self) -> list[bytes | None]:
        return self._slices(_VALUE)

    @property
    def size(self) -> int:
        """The bytes of the whole fetch."""
        return len(self._data)

    def _slices(self, field: int) -> list[bytes | None]:
        data, spans = self._data, zip(*self._fields[field : field + 2].tolist(), strict=True)
        return [data[start:end] if start <= end else None for start, end in spans]


class Place(NamedTuple):
    position: int  # the next offset to read, which is past any marker or aborted record seen
    lag: int  # as of the last fetch


def consumer(settings: KafkaSettings, *, keys: bool, **overrides: Any) -> KafkaConsumer:
    """A consumer whose `poll` gives each partition's fetch as one `Records`, which `max_records` counts as one.

    It has no position until it is given one, and raises OffsetOutOfRangeError rather than skip records.
    """
    made = clients.consumer(settings, auto_offset_reset="none", **overrides)
    made._fetcher.PartitionRecords = _KeyedFetch if keys else _Fetch
    return made


def places(reader: KafkaConsumer) -> dict[TopicPartition, Place]:
    """Where a consumer is in each partition. Unlike `position()`, this never waits for a broker."""
    return {
        partition: Place(state.position.offset, max(0, (state.highwater or 0) - state.position.offset))
        for partition, state in list(reader._subscription.assignment.items())
        if state.position
    }


def has_fetched(reader: KafkaConsumer) -> bool:
    """Whether an answer from a broker still holds partitions that `poll` has not given out."""
    return bool(reader._fetcher._completed_fetches)


class _Fetch(Fetcher.PartitionRecords):  # type: ignore[misc]
    """What one fetch brought of one partition."""

    keys = False

    def __init__(self, fetch_offset: int, partition: TopicPartition, records: Any, **options: Any) -> None:
        super().__init__(fetch_offset, partition, records, **options)
        self._batches = records

    def take(self, n: int | None = None) -> list[Records]:
        try:
            batches = list(filter(self._counts, self._batches))
            records = _decode(batches, self.fetch_offset, self.keys) if batches else None
        finally:
            self.drain()
        return [records] if records else []

    def _counts(self, batch: Any) -> bool:
        """Moves past a batch, and says whether it holds data that was not aborted."""
        topic, partition = self.topic_partition
        if batch.magic < 2:
            raise AgewatchError(f"{topic} holds records in a format from before Kafka 0.11; choose a later start")
        if not batch.validate_crc():
            raise CorruptRecordError(f"{topic} partition {partition} fails its checksum at offset {batch.base_offset}")
        self.bytes_read += batch.size_in_bytes
        self.leader_epoch, self.next_fetch_offset = batch.leader_epoch, batch.next_offset
        self._consume_aborted_transactions_up_to(batch.last_offset)
        if self._contains_abort_marker(batch):
            self.aborted_producer_ids.discard(batch.producer_id)
        return bool(batch.records_count) and not (batch.is_control_batch or self._is_batch_aborted(batch))


class _KeyedFetch(_Fetch):
    keys = True


def _decode(batches: list[Any], first_offset: int, with_keys: bool) -> Records:
    bodies, heads = [], []
    for batch in batches:
        batch._maybe_uncompress()
        bodies.append(memoryview(batch._buffer)[batch._pos :])
        own_times = batch.timestamp_type == batch.CREATE_TIME  # or else the broker's stands for them all
        first_ms = batch.first_timestamp if own_times else batch.max_timestamp
        heads.append((batch.records_count, batch.base_offset, first_ms, own_times))
    data, table = b"".join(bodies), np.array(heads, np.int64)
    fields = np.empty((6, table[:, 0].sum()), np.int64)
    if _scan(data, table, fields) != len(data):
        raise CorruptRecordError(f"the records from offset {batches[0].base_offset} on are malformed")
    first = fields[_OFFSET].searchsorted(first_offset)  # a fetch starts with a whole batch
    return Records(data, fields[:, first:], with_keys)


@compiled
def _varint(data: bytes, at: int) -> tuple[int, int]:
    """The zigzag number that starts here, and where it ends. It reads nothing outside the data."""
    number, shift, more = 0, 0, True
    while more and 0 <= at < len(data):
        number |= (data[at] & 0x7F) << shift
        more, at, shift = data[at] >= 0x80, at + 1, shift + 7
    return (number >> 1) ^ -(number & 1), at


@compiled
def _scan(data: bytes, batches: NDArray[np.int64], fields: NDArray[np.int64]) -> int:
    """Fills in each record's time, offset, and the spans of its key and value, and returns where the last one ends.

    A null's span ends before it starts.
    """
    at = record = wide(0)
    for batch in range(len(batches)):
        for _ in range(batches[batch, 0]):
            length, start = _varint(data, at)
            later_ms, at = _varint(data, start + 1)  # after a byte of attributes
            further, at = _varint(data, at)
            fields[_TIME, record] = batches[batch, 2] + later_ms * batches[batch, 3]
            fields[_OFFSET, record] = batches[batch, 1] + further
            for row in (_KEY, _VALUE):
                size, at = _varint(data, at)
                fields[row, record], fields[row + 1, record] = at, at + size
                at += max(size, 0)
            at, record = start + length, record + 1  # past the headers
    return at
