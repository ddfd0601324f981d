"""Reads the parts' changelogs: to restore a part, and to follow the registry."""

from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from typing import NamedTuple

from kafka import TopicPartition

from agewatch.daemon.kafka import bulk_reads, clients
from agewatch.daemon.kafka.layout import Gap, TopicLayout
from agewatch.daemon.settings.kafka import KafkaSettings

FETCH_BYTES = 8 << 20
FETCH_WAIT_MS = 50  # short, because look-ups of offsets queue behind a fetch
LOOKUP_MS = 3000
TRUSTED_SHARE = 0.5  # of the time for which tombstones are kept


class Changes(NamedTuple):
    latest: dict[bytes, bytes | None]
    position: int


class Changelogs:
    def __init__(self, settings: KafkaSettings, layout: TopicLayout) -> None:
        self._layout, self._accept_gaps = layout, settings.accept_gaps
        with ExitStack() as opening:
            self._reader = opening.enter_context(
                bulk_reads.consumer(
                    settings,
                    keys=True,
                    fetch_max_bytes=FETCH_BYTES,
                    max_partition_fetch_bytes=FETCH_BYTES,
                    fetch_max_wait_ms=FETCH_WAIT_MS,
                )
            )
            self._uncommitted = opening.enter_context(clients.consumer(settings, isolation_level="read_uncommitted"))
            self.close = opening.pop_all().close
        self._parts: dict[TopicPartition, int] = {}
        self._ends: dict[int, int] = {}

    def ends(self, partitions: Iterable[TopicPartition]) -> dict[TopicPartition, int]:
        """The ends with open transactions included: a former owner's may yet commit, so a reader waits for it."""
        return dict(self._uncommitted.end_offsets(list(partitions)))

    def committed_ends(self, partitions: Iterable[TopicPartition]) -> dict[TopicPartition, int]:
        return dict(self._reader.end_offsets(list(partitions), LOOKUP_MS))

    def start(self, positions: Mapping[int, int], noted: Mapping[int, int], current: set[int], now: float) -> set[int]:
        """Read these parts from the positions of their local copies. Raises Gap where Kafka has lost state.

        Returns the parts whose copies cannot be brought up to date, and which are read from the start instead.
        `noted` are positions known to have been committed. The copies of `current` parts were read moments ago.
        """
        self._parts = {self._layout.changelog(part): part for part in positions}
        self._reader.assign(list(self._parts))
        ends, firsts = self.ends(self._parts), self._uncommitted.beginning_offsets(list(self._parts))
        trusted_ms = max(0, now * 1000 - TRUSTED_SHARE * self._layout.tombstone_ms)
        recent = self._uncommitted.offsets_for_times(dict.fromkeys(self._parts, trusted_ms))
        useless = set()
        for partition, part in self._parts.items():
            position, first, end = positions[part], firsts[partition], ends[partition]
            name = f"{partition.topic} partition {partition.partition}"
            if end < (reached := max(position, noted.get(part, 0))):
                Gap(f"{name} ends at offset {end} but once reached {reached}").raise_unless(self._accept_gaps)
            # Compaction removes old tombstones, so a copy that is long behind would keep what was erased meanwhile.
            missed_nothing = end - position <= 1  # the commit marker
            missed_only_recent = part in current or (recent[partition] and recent[partition].offset <= position)
            if position > end or (position and not missed_nothing and not missed_only_recent):
                useless.add(part)
                position = 0
            if position < first:
                Gap(f"{name} has lost its records before offset {first}").raise_unless(self._accept_gaps)
            self._reader.seek(partition, max(position, first))
            self._ends[part] = end
        return useless

    def keep_to(self, parts: Iterable[int]) -> None:
        """Stop reading the other parts."""
        self._parts = {self._layout.changelog(part): part for part in parts}
        self._reader.assign(list(self._parts))

    def read(self, wait_seconds: float) -> dict[int, Changes]:
        found = {}
        for partition, fetches in self._reader.poll(wait_seconds * 1000).items():
            latest = {key: value for each in fetches for key, value in zip(each.keys, each.values, strict=True)}
            found[self._parts[partition]] = Changes(latest, int(fetches[-1].offsets[-1]) + 1)
        return found

    def remaining(self) -> int:
        """Records left before the ends that `start` saw."""
        places = bulk_reads.places(self._reader)
        return sum(max(0, self._ends[part] - places[partition].position) for partition, part in self._parts.items())

    def lag(self) -> int:
        return sum(place.lag for place in bulk_reads.places(self._reader).values())
