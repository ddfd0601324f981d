"""A worker's membership of the consumer group, and the events and parcels that it reads through it."""

import logging
import time
from collections import defaultdict
from collections.abc import Mapping
from contextlib import ExitStack, closing

from kafka import TopicPartition
from kafka.errors import OffsetOutOfRangeError

from agewatch.daemon.kafka import bulk_reads, client_patches
from agewatch.daemon.kafka.assignor import Assignor
from agewatch.daemon.kafka.bulk_reads import Records
from agewatch.daemon.kafka.layout import Gap, TopicLayout
from agewatch.daemon.kafka.positions import Positions
from agewatch.daemon.settings import Settings

log = logging.getLogger(__name__)

BATCH_EVENTS = 5_000  # larger batches are little faster, and take more memory
BATCH_PARCEL_BYTES = 16 << 20
FETCH_BYTES = 4 << 20
FETCH_WAIT_MS = 100  # for a fetch that is known to have records
LAST_LOOK_MS = 3  # for what arrived during the previous commit
HEARTBEAT_SECONDS = 1.0  # a member learns of a rebalance from its next heartbeat
METADATA_MS = 10_000  # the group's leader notices new partitions within this time
LEAVE_MS = 3000
POSTPONE_SECONDS = 2.0


class GroupReader:
    """`assignment` is None during a rebalance. It is a new object after each, and after an input topic has changed."""

    def __init__(self, settings: Settings, layout: TopicLayout, worker: str, assignor: Assignor, *, keys: bool) -> None:
        self._settings, self._layout, self._assignor = settings, layout, assignor
        with ExitStack() as opening:
            self._consumer = bulk_reads.consumer(
                settings,
                keys=keys,
                group_id=layout.topics.group,
                client_id=worker,
                partition_assignment_strategy=[assignor],
                session_timeout_ms=int(settings.session_timeout * 1000),
                heartbeat_interval_ms=int(min(HEARTBEAT_SECONDS, settings.session_timeout / 3) * 1000),
                fetch_max_bytes=FETCH_BYTES,
                metadata_max_age_ms=METADATA_MS,
            )
            opening.callback(self._consumer.close, autocommit=False, timeout_ms=LEAVE_MS)
            self.positions = opening.enter_context(closing(Positions(settings, layout, self._consumer)))
            self._membership = client_patches.Membership(self._consumer, [*layout.topics.inputs, layout.topics.parcels])
            self.close = opening.pop_all().close
        self._resumed: client_patches.Assignment | None = None
        self._backlog: dict[TopicPartition, int] = {}
        self._held_back: list[TopicPartition] = []
        self.postponed: dict[TopicPartition, float] = {}  # with the monotonic time at which to try each again

    @property
    def assignment(self) -> client_patches.Assignment | None:
        return self._membership.current

    def pause(self) -> None:
        """Read nothing until `resume`."""
        self._resumed, self.postponed = None, {}
        self._consumer.pause(*self._consumer.assignment())

    def resume(self, backlog: Mapping[TopicPartition, int]) -> None:
        """From the committed offsets, read the parcels up to these ends, and then everything.

        Events that another worker read and passed on come before those that follow them in the input.
        """
        for partition, offset in self.positions.committed.items():
            self._consumer.seek(partition, offset)
        self._resumed, self._backlog = self.assignment, dict(backlog)
        self._held_back = [each for each in self.positions.committed if each not in backlog]
        self._consumer.resume(*backlog)

    def postpone(self, offsets: Mapping[TopicPartition, int]) -> None:
        """Go back to these offsets, and leave their partitions alone for a moment."""
        for partition, offset in offsets.items():
            self._consumer.pause(partition)
            self._consumer.seek(partition, offset)
            self.postponed[partition] = time.monotonic() + POSTPONE_SECONDS

    def take(self, wait_seconds: float) -> dict[TopicPartition, list[Records]]:
        """All that is waiting, up to about one batch. It is empty if `assignment` changes, which it does only here."""
        assignment = self.assignment
        if assignment and assignment is self._resumed:
            self._resume_due()
        if assignment and self._assignor.has_waited:
            self._membership.rejoin()
        batch = self._gather(wait_seconds * 1000)
        # This comes after the fetch, so that no record of a new topic is read at an offset of the old one.
        if self.assignment and self.assignment is assignment and self.positions.have_inputs_changed():
            self._membership.renew()
        return batch if self.assignment is assignment else {}

    def places(self) -> dict[TopicPartition, bulk_reads.Place]:
        return {
            each: place for each, place in bulk_reads.places(self._consumer).items() if each in self.positions.committed
        }

    def is_behind(self) -> bool:
        """Whether records that can be read now were waiting at the last fetch."""
        return any(place.lag for partition, place in self.places().items() if partition not in self.postponed)

    def _resume_due(self) -> None:
        if self._held_back and all(self.places()[each].position >= end for each, end in self._backlog.items()):
            self._consumer.resume(*self._held_back)
            self._held_back = []
        self._consumer.resume(*(each for each, due in self.postponed.items() if due < time.monotonic()))

    def _gather(self, wait_ms: float) -> dict[TopicPartition, list[Records]]:
        batch: defaultdict[TopicPartition, list[Records]] = defaultdict(list)
        assignment, events, parcel_bytes, was_drained = self.assignment, 0, 0, False
        while events < BATCH_EVENTS and parcel_bytes < BATCH_PARCEL_BYTES and self.assignment is assignment:
            fetched = self._poll(wait_ms)
            for partition, fetches in fetched.items():
                batch[partition] += fetches
                self.postponed.pop(partition, None)
                if self._layout.part(partition) is None:
                    events += sum(map(len, fetches))
                else:
                    parcel_bytes += sum(each.size for each in fetches)
            if fetched and bulk_reads.has_fetched(self._consumer):
                wait_ms = 0
                continue
            is_drained = not self.is_behind()
            if not fetched or (is_drained and was_drained):
                break
            wait_ms, was_drained = LAST_LOOK_MS if is_drained else FETCH_WAIT_MS, is_drained
        return batch

    def _poll(self, wait_ms: float) -> dict[TopicPartition, list[Records]]:
        try:
            return dict(self._consumer.poll(wait_ms, max_records=1))
        except OffsetOutOfRangeError as error:
            if self.positions.have_inputs_changed(at_once=True):
                self._membership.renew()
            else:
                for partition, offset in error.args[0].items():
                    self._skip(partition, offset)
            return {}

    def _skip(self, partition: TopicPartition, offset: int) -> None:
        """Move from an offset that does not exist to the nearest that does."""
        first = self._consumer.beginning_offsets([partition])[partition]
        last = self._consumer.end_offsets([partition])[partition]
        if first <= offset <= last:
            return
        loss = f"{partition.topic} partition {partition.partition} holds offsets {first} to {last}, not {offset}"
        nearest = first if offset < first else last
        if self._layout.part(partition) is not None:
            Gap(f"{loss}: parcels were deleted before they were read").raise_unless(self._settings.accept_gaps)
        elif offset > last and not self.positions.has_id(partition.topic):
            log.warning("%s, so it was probably deleted and made again; reading it from its start", loss)
            nearest = first
        else:
            log.error("%s: events were deleted before they were read", loss)
        self._consumer.seek(partition, nearest)
