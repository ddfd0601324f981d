"""Alerts that were read but not yet confirmed by the receiver. It knows neither Kafka nor the clock."""

import logging
import random
from collections import OrderedDict, deque
from collections.abc import Collection
from typing import NamedTuple

from pydantic import ValidationError

from agewatch.daemon.alerts import Alert
from agewatch.daemon.sinks import Sink, Undelivered
from agewatch.daemon.tally import Tally

log = logging.getLogger(__name__)

FIRST_WAIT_SECONDS = 1.0
LONGEST_WAIT_SECONDS = 60.0
LONGEST_RETRY_AFTER_SECONDS = 3600.0


class Letter(NamedTuple):
    partition: int
    offset: int
    alert: Alert


class Outbox:
    """Each user's alerts go in order. Users take turns, so an alert that the receiver refuses holds up nobody else."""

    def __init__(self, sink: Sink, skip: Collection[str] = ()) -> None:
        self._sink = sink
        self._skip = frozenset(skip)
        self._queues: OrderedDict[str, deque[Letter]] = OrderedDict()
        self._read: dict[int, int] = {}
        self._wait = 0.0
        self.due = 0.0  # the time of the next attempt

    def __len__(self) -> int:
        return sum(map(len, self._queues.values()))

    def add(self, partition: int, offset: int, value: bytes | None, tally: Tally) -> None:
        self._read[partition] = offset + 1
        try:
            alert = Alert.model_validate_json(value or b"")
        except ValidationError:
            log.error("the record at partition %d, offset %d is not an alert, and is passed over", partition, offset)
            tally.count("forwarded", outcome="unreadable")
            return
        if alert.id in self._skip:
            tally.count("forwarded", outcome="skipped")
        else:
            self._queues.setdefault(alert.user_id, deque()).append(Letter(partition, offset, alert))

    def attempt(self, now: float, tally: Tally) -> bool:
        """Offer the receiver one alert, if one is due. Returns whether it was delivered."""
        if not self._queues or now < self.due:
            return False
        user, queue = next(iter(self._queues.items()))
        alert = queue[0].alert
        try:
            self._sink.deliver(alert)
        except Undelivered as failure:
            self._queues.move_to_end(user)
            self._wait = min(2 * self._wait or FIRST_WAIT_SECONDS, LONGEST_WAIT_SECONDS)
            wait = max(self._wait * random.uniform(0.5, 1), min(failure.retry_after, LONGEST_RETRY_AFTER_SECONDS))
            self.due = now + wait
            log.warning("alert %s was not delivered: %s; next attempt in %.0f s", alert.id, failure, wait)
            tally.count("forwarded", outcome="failed")
            return False
        self._wait = 0.0
        queue.popleft()
        if not queue:
            del self._queues[user]
        tally.count("forwarded", outcome="delivered")
        return True

    def offsets(self) -> dict[int, int]:
        """By partition, the offset before which everything is delivered."""
        offsets = dict(self._read)
        for queue in self._queues.values():
            for letter in queue:
                offsets[letter.partition] = min(offsets[letter.partition], letter.offset)
        return offsets

    def clear(self) -> None:
        self._queues.clear()
        self._read.clear()
