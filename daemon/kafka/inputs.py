"""Turns the records of the input topics into events for the engine, and into dead letters."""

import json
import logging
import math
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from kafka import TopicPartition

from agewatch.daemon.ingest.events import Event
from agewatch.daemon.ingest.reader import EventReader, RegistryUnavailable, Rejected
from agewatch.daemon.kafka.bulk_reads import Records
from agewatch.daemon.tally import Tally

log = logging.getLogger(__name__)

REPORT_SECONDS = 60  # between two log lines about a paused input
STEP_RECORDS = 1000  # decoded at a time


@dataclass(frozen=True)
class DeadLetter:
    partition: TopicPartition
    offset: int
    why: Rejected

    def to_bytes(self) -> bytes:
        place = {"topic": self.partition.topic, "partition": self.partition.partition, "offset": self.offset}
        return json.dumps(place | {"reason": self.why.reason, "detail": self.why.detail}).encode()


@dataclass
class Remainder:
    """The records that gave no event."""

    dead_letters: list[DeadLetter] = field(default_factory=list)
    unread: dict[TopicPartition, int] = field(default_factory=dict)  # the offset from which to read again
    tally: Tally = field(default_factory=Tally)


class Inputs:
    """A topic whose schema cannot be fetched is left unread. The other topics go on, so that erasures do too."""

    def __init__(self, reader: EventReader) -> None:
        self._reader = reader
        self._reported = -math.inf

    def read(
        self, fetched: Mapping[TopicPartition, list[Records]], now: float, remainder: Remainder
    ) -> Iterator[list[Event]]:
        """The events, with each partition's in order. What gave no event is added to `remainder`."""
        for partition, records in _steps(fetched):
            if partition in remainder.unread:
                continue
            try:
                reading = self._reader.read(partition.topic, records.values, records.timestamps, now, records.keys)
            except RegistryUnavailable as error:
                remainder.unread[partition] = int(records.offsets[0])
                self._report(partition.topic, error)
                continue
            reading.count(remainder.tally)
            remainder.dead_letters += (
                DeadLetter(partition, int(records.offsets[at]), why) for at, why in reading.rejects
            )
            yield reading.events

    def _report(self, topic: str, error: RegistryUnavailable) -> None:
        if time.monotonic() - self._reported > REPORT_SECONDS:
            self._reported = time.monotonic()
            log.error("%s is paused, and nothing is lost: %s", topic, error)


def _steps(fetched: Mapping[TopicPartition, list[Records]]) -> Iterator[tuple[TopicPartition, Records]]:
    for partition, fetches in fetched.items():
        for records in fetches:
            for start in range(0, len(records), STEP_RECORDS):
                yield partition, records[start : start + STEP_RECORDS]
