"""Decodes fetched records a batch at a time, in place of kafka-python's object for each record.

It hooks into private names of the consumer, which still fetches, retries and keeps the positions.
"""

from collections.abc import Iterator
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from kafka import KafkaConsumer, TopicPartition
from kafka.consumer.fetcher import Fetcher
from kafka.errors import CorruptRecordError
from numba import njit
from numpy.typing import NDArray

from agewatch.daemon.kafka import clients
from agewatch.daemon.settings.kafka import KafkaSettings

Record = tuple[bytes | None, float, int, bytes | None]  # value, time in seconds, offset, key


class Place(NamedTuple):
    position: int  # the next offset to read, which is past any marker or aborted record seen
    lag: int  # as of the last fetch


def consumer(settings: KafkaSettings, *, keys: bool, **overrides: Any) -> KafkaConsumer:
    """A consumer whose `poll` gives `Record`s, all of a partition's fetch at once. Without `keys`, each is None.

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


class _Fetch(Fetcher.PartitionRecords):  # type: ignore[misc]
    """What one fetch brought of one partition."""

    keys = False

    def __init__(self, fetch_offset: int, partition: TopicPartition, records: Any, **options: Any) -> None:
        super().__init__(fetch_offset, partition, records, **options)
        self._batches = records

    def take(self, n: int | None = None) -> list[Record]:
        try:
            return list(chain.from_iterable(self._committed()))
        finally:
            self.drain()

    def _committed(self) -> Iterator[list[Record]]:
        for batch in self._batches:
            self.bytes_read += batch.size_in_bytes
            if not batch.validate_crc():
                raise CorruptRecordError(f"a batch of {self.topic_partition} fails its checksum")
            if batch.magic < 2:  # written before Kafka 0.11
                records = [(each.value, (each.timestamp or 0) / 1000, each.offset, each.key) for each in batch]
                self.next_fetch_offset = records[-1][2] + 1
            else:
                records = _decode(batch, self.keys) if self._counts(batch) else []
                self.leader_epoch, self.next_fetch_offset = batch.leader_epoch, batch.next_offset
            if records and records[0][2] < self.fetch_offset:  # a fetch starts with a whole batch
                records = [record for record in records if record[2] >= self.fetch_offset]
            yield records

    def _counts(self, batch: Any) -> bool:
        """Whether a batch holds data that was not aborted."""
        self._consume_aborted_transactions_up_to(batch.last_offset)
        if self._contains_abort_marker(batch):
            self.aborted_producer_ids.discard(batch.producer_id)
        return not (batch.is_control_batch or self._is_batch_aborted(batch))


class _KeyedFetch(_Fetch):
    keys = True


def _decode(batch: Any, with_keys: bool) -> list[Record]:
    batch._maybe_uncompress()
    data, count = bytes(batch._buffer), batch.records_count
    try:
        times, fields = _scan(data, batch._pos, count, batch.base_offset, batch.first_timestamp)
    except IndexError:
        raise CorruptRecordError(f"the batch at offset {batch.base_offset} is cut short") from None
    offsets, key_starts, key_ends, value_starts, value_ends = fields
    stamped_by_broker = batch.timestamp_type == batch.LOG_APPEND_TIME
    return list(
        zip(
            _slices(data, value_starts, value_ends),
            [batch.max_timestamp / 1000] * count if stamped_by_broker else times.tolist(),
            offsets.tolist(),
            _slices(data, key_starts, key_ends) if with_keys else [None] * count,
            strict=True,
        )
    )


def _slices(data: bytes, starts: NDArray[np.int64], ends: NDArray[np.int64]) -> list[bytes | None]:
    spans = zip(starts.tolist(), ends.tolist(), strict=True)
    return [data[start:end] if start <= end else None for start, end in spans]


@njit(cache=True, boundscheck=True)
def _varint(data: bytes, at: int) -> tuple[int, int]:
    """The zigzag number that starts here, and where it ends."""
    number = shift = 0
    while True:
        byte = data[at]
        number |= (byte & 0x7F) << shift
        at, shift = at + 1, shift + 7
        if byte < 0x80:
            return (number >> 1) ^ -(number & 1), at


@njit(cache=True, boundscheck=True)
def _scan(
    data: bytes, at: int, count: int, first_offset: int, first_ms: int
) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
    """Each record's time, and its offset and the spans of its key and value. A null's span ends before it starts."""
    times, fields = np.empty(count), np.empty((5, count), np.int64)
    for record in range(count):
        length, start = _varint(data, at)
        later_ms, at = _varint(data, start + 1)  # after a byte of attributes
        times[record] = (first_ms + later_ms) / 1000
        further, at = _varint(data, at)
        fields[0, record] = first_offset + further
        for row in range(1, 5, 2):
            size, at = _varint(data, at)
            fields[row, record], fields[row + 1, record] = at, at + size
            at += max(size, 0)
        at = start + length  # past the headers
    return times, fields
