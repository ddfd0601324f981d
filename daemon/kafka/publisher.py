"""Publishes events to an input topic, keyed by user."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from kafka.errors import KafkaError

from agewatch.daemon.kafka import client_patches, clients, topics
from agewatch.daemon.kafka.batch_writer import BatchWriter, by_key
from agewatch.daemon.settings.kafka import KafkaSettings

CONFIRM_SECONDS = 0.25  # the longest that an event waits, however slowly the next one comes
DELIVERY_SECONDS = 60


class Publisher:
    def __init__(self, writer: BatchWriter, topic: str) -> None:
        self.confirmed = 0
        self._writer, self._partitions = writer, writer.partitions(topic)
        self._added = 0
        self._lock = threading.Lock()
        self._failure: KafkaError | None = None

    def send(self, user_id: str, event: bytes) -> None:
        """Blocks while earlier events are being confirmed, and raises if they could not be."""
        key = user_id.encode()
        with self._lock:
            if self._failure:
                raise self._failure
            self._writer.add(by_key(self._partitions, key), key, event)
            self._added += 1

    def confirm(self) -> KafkaError | None:
        with self._lock:
            if not self._failure:
                try:
                    self._writer.confirm(time.monotonic() + DELIVERY_SECONDS)
                    self.confirmed = self._added
                except KafkaError as error:
                    self._failure = error
            return self._failure


@contextmanager
def publishing(settings: KafkaSettings, topic: str) -> Iterator[Publisher]:
    """When the block ends, in any way, the brokers have every event sent in it, or else AgewatchError is raised."""
    with clients.admin(settings) as admin:
        topics.require(admin, [topic])
    producer = clients.producer(settings, compression_type="lz4")
    done = threading.Event()

    def confirm_regularly() -> None:
        while not done.wait(CONFIRM_SECONDS):
            publisher.confirm()

    try:
        with clients.explained(f"publish to {topic}"):
            publisher = Publisher(BatchWriter(producer), topic)
        threading.Thread(target=confirm_regularly, name="confirm", daemon=True).start()
        try:
            yield publisher
        finally:
            if failure := publisher.confirm():
                with clients.explained(f"publish to {topic} after {publisher.confirmed:,} confirmed events"):
                    raise failure
    finally:
        done.set()
        client_patches.abandon(producer)
