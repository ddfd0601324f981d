"""One connection of a worker to Kafka: it takes what the group assigns, restores it, and then works on it."""

import logging
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing, suppress
from functools import partial
from typing import NamedTuple

from kafka import TopicPartition
from kafka.errors import KafkaTimeoutError

from agewatch.daemon.ingest.reader import EventReader
from agewatch.daemon.kafka.assigned_stores import AssignedStores
from agewatch.daemon.kafka.assignor import Assignor
from agewatch.daemon.kafka.bulk_reads import Records
from agewatch.daemon.kafka.changelogs import Changelogs
from agewatch.daemon.kafka.client_patches import Assignment
from agewatch.daemon.kafka.clock import Clock
from agewatch.daemon.kafka.group_reader import GroupReader
from agewatch.daemon.kafka.inputs import Inputs, Remainder
from agewatch.daemon.kafka.layout import Gap, TopicLayout
from agewatch.daemon.kafka.transactions import Transactions, Work
from agewatch.daemon.settings import Settings
from agewatch.daemon.store import DESK, REGISTRY
from agewatch.daemon.tally import Tally

log = logging.getLogger(__name__)

IDLE_SECONDS = 0.5  # the longest wait for records, and so the engine's slowest tick
BUSY_SECONDS = 0.15  # the same while the engine has work of its own
COMMIT_SECONDS = 0.05  # the shortest time between transactions, each of which has a fixed cost
PROBE_SECONDS = 5.0


class Member(NamedTuple):
    """What a worker keeps from one session to the next."""

    name: str
    assignor: Assignor
    clock: Clock


class Session:
    """Call `turn` again and again. After a Kafka error, call `recover`, or close the session and make another."""

    def __init__(
        self,
        settings: Settings,
        layout: TopicLayout,
        member: Member,
        assigned: AssignedStores,
        record: Callable[[Tally], None],
    ) -> None:
        self._settings, self._layout, self._clock = settings, layout, member.clock
        self._assigned, self._record = assigned, record
        self._new_transactions = partial(Transactions, settings, layout, member.name, member.clock.now)
        reader = EventReader(settings)
        self._inputs = Inputs(reader)
        with ExitStack() as opening:
            self._transactions = self._new_transactions()
            opening.callback(lambda: self._transactions.close())
            self._changelogs = opening.enter_context(closing(Changelogs(settings, layout)))
            self._group = GroupReader(settings, layout, member.name, member.assignor, keys=reader.needs_keys)
            opening.callback(self._group.close)
            self.close = opening.pop_all().close
        self._positions = self._group.positions
        self._assignment: Assignment | None = None  # the one that the assigned stores follow
        self._restoring: set[int] = set()
        self._remaining = 0
        self._registry_changed = self._just_committed = False
        self._restore_began = self._registry_read = self._probed = self._commit_began = -PROBE_SECONDS

    @property
    def is_ready(self) -> bool:
        return self._assignment is not None and self._assignment is self._group.assignment and not self._restoring

    def turn(self) -> bool:
        """One step, which is short unless Kafka is in trouble. Returns whether it got further, or had nothing to do."""
        if self._just_committed:
            time.sleep(max(0.0, self._commit_began + COMMIT_SECONDS - time.monotonic()))
        if self._restoring and self._group.assignment:
            batch = self._group.take(0)  # nothing comes, but it keeps this worker in the group
        else:
            batch = self._group.take(BUSY_SECONDS if self._just_committed or self._registry_changed else IDLE_SECONDS)
        assignment = self._group.assignment
        if assignment is None:
            return False
        if assignment is not self._assignment:
            self._take_over(assignment)
            return False
        if self._restoring:
            return self._restore()
        self._follow_registry()
        return self._work(batch) or self._is_caught_up()

    def save(self) -> None:
        """Before a clean stop, shorten the next start."""
        if self.is_ready:
            self._assigned.engine.save(self._clock.now())
            self._commit(Remainder())

    def recover(self) -> None:
        """Go back to what Kafka has committed, while staying in the group."""
        self._assignment = None
        self._group.pause()
        self._transactions.close()
        self._assigned.forget_uncommitted()
        self._transactions = self._new_transactions()

    def _take_over(self, assignment: Assignment) -> None:
        """It does nothing lasting while the clock or a topic's start is unsettled, and the next turn tries again."""
        layout, assigned, positions, tally = self._layout, self._assigned, self._positions, Tally()
        parts, self._restore_began = layout.parts(assignment.partitions), time.monotonic()
        self._group.pause()
        positions.load(assignment.partitions)
        notes = positions.notes
        noted = {part: notes[layout.parcels(part)].position for part in parts if layout.parcels(part) in notes}
        if any(self._changelogs.ends(layout.changelog(part) for part in parts - noted.keys()).values()):
            lost = f"the group {layout.topics.group} has state but no offsets: they were deleted, or have expired"
            Gap(lost).raise_unless(self._settings.accept_gaps)
        if not (
            self._clock.set_after(max((note.time for note in notes.values()), default=0)) and positions.begin(tally)
        ):
            return
        self._record(tally)

        assigned.hold(parts)
        copies = {part: store.position for part, store in assigned.stores.items()}
        for part in self._changelogs.start(copies, noted, current=self._restoring, now=self._clock.now()):
            assigned.empty(part)
        self._assignment, self._restoring, self._remaining = assignment, set(copies), self._changelogs.remaining()

    def _restore(self) -> bool:
        assigned, before = self._assigned, self._remaining
        for part, changes in self._changelogs.read(IDLE_SECONDS if before else 0).items():
            assigned.restore(part, changes)
        self._remaining = self._changelogs.remaining()
        tally = Tally()
        tally.set("restore_remaining", self._remaining)
        tally.set("parts_owned", len(assigned.stores) - 1)
        self._record(tally)
        if self._remaining:
            return self._remaining < before

        owned = sorted(assigned.stores.keys() - {REGISTRY})
        self._changelogs.keep_to([] if DESK in owned else [REGISTRY])
        assigned.adopt()
        self._group.resume(self._changelogs.ends(map(self._layout.parcels, owned)))
        self._restoring = set()
        names = ", ".join("the desk" if part == DESK else f"shard {part}" for part in owned) or "no part"
        log.info("ready with %s, restored in %.1f s", names, time.monotonic() - self._restore_began)
        return False  # a worker whose every commit fails would otherwise look healthy

    def _follow_registry(self) -> None:
        now = time.monotonic()
        if DESK in self._assigned.stores or (now - self._registry_read < IDLE_SECONDS and not self._registry_changed):
            return
        self._registry_read = now
        for part, changes in self._changelogs.read(COMMIT_SECONDS if self._registry_changed else 0).items():
            self._assigned.restore(part, changes)
            self._registry_changed = True
        if self._registry_changed and not self._changelogs.lag():  # a model is many records
            self._assigned.engine.refresh()
            self._registry_changed = False

    def _work(self, batch: Mapping[TopicPartition, list[Records]]) -> bool:
        """Returns whether any offset was committed."""
        engine, now, inputs = self._assigned.engine, self._clock.now(), {}
        for partition, fetches in batch.items():
            if (part := self._layout.part(partition)) is None:
                inputs[partition] = fetches
            else:
                for parcel in (value for records in fetches for value in records.values):
                    engine.receive(part, parcel or b"", now)
        latest = now + max(self._clock.error(), 0)  # if the jump is real, events must not be refused as in the future
        remainder = Remainder()
        engine.accept(engine.digest(self._inputs.read(inputs, latest, remainder)), now)
        self._group.postpone(remainder.unread)
        engine.tick(now, busy=self._group.is_behind())
        return self._commit(remainder)

    def _commit(self, remainder: Remainder) -> bool:
        """Returns whether any offset moved."""
        assert self._assignment
        output, places, now = self._assigned.engine.drain(), self._group.places(), self._clock.now()
        offsets = {partition: place.position for partition, place in places.items()}
        noted = partial(self._positions.with_notes, offsets, now=now)
        work = Work(noted, output, remainder.dead_letters, self._assigned.writable)
        tally, self._commit_began, has_read = output.tally, time.monotonic(), offsets != self._positions.committed
        self._just_committed = self._transactions.commit(work, self._assignment.proof, has_read=has_read)
        self._positions.committed = offsets
        if self._just_committed:
            tally.count("transactions", outcome="committed")
            tally.count("estimates", removed := sum(value is None for _, value in output.estimates), change="removed")
            tally.count("estimates", len(output.estimates) - removed, change="updated")
            tally.observe("stage_seconds", time.monotonic() - self._commit_began, stage="commit")
        internal = sum(place.lag for each, place in places.items() if self._layout.part(each) is not None)
        tally.set("lag", internal, topic="internal")
        tally.set("lag", sum(place.lag for place in places.values()) - internal, topic="input")
        tally.set("input_paused", bool(self._group.postponed))
        tally.set("clock_error_seconds", self._clock.error())
        self._record(remainder.tally)
        self._record(tally)
        return has_read

    def _is_caught_up(self) -> bool:
        """Asks the brokers now and then, because silence may also mean that they are gone or a fetch is stuck."""
        if time.monotonic() - self._probed < min(PROBE_SECONDS, self._settings.stall_timeout / 4):
            return False
        ends, committed = None, self._positions.committed
        with suppress(KafkaTimeoutError):
            ends = self._changelogs.committed_ends(committed.keys() - self._group.postponed.keys())
        self._probed = time.monotonic()
        return ends is not None and all(end <= committed[partition] for partition, end in ends.items())
