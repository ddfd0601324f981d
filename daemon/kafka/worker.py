"""A worker's life: it connects, works, starts over after trouble that may pass, and says whether it is healthy."""

import hashlib
import logging
import shutil
import socket
import time
from contextlib import closing
from pathlib import Path

from kafka.errors import InvalidMetadataError, KafkaError

from agewatch.daemon.kafka import clients, topics
from agewatch.daemon.kafka.allocator import Allocator
from agewatch.daemon.kafka.assigned_stores import AssignedStores
from agewatch.daemon.kafka.assignor import Assignor
from agewatch.daemon.kafka.clock import Clock
from agewatch.daemon.kafka.layout import TopicLayout
from agewatch.daemon.kafka.session import Member, Session
from agewatch.daemon.metrics import Metrics
from agewatch.daemon.settings import Settings
from agewatch.daemon.store import Damaged, StoreError
from agewatch.daemon.tally import Tally
from agewatch.profiling.errors import AgewatchError

log = logging.getLogger(__name__)

RETRY_SECONDS = 1.0
FOLDER_CHECK_SECONDS = 1.0
RECONNECT_SHARE = 2 / 3  # of stall_timeout: new clients get their chance before health fails
# Errors that no retry mends. The library often wraps them, so only their names are left.
LASTING = (
    "AuthorizationFailed",
    "IncompatibleBrokerVersion",
    "InvalidSessionTimeout",
    "InvalidTransactionTimeout",
    "MessageSizeTooLarge",
    "UnsupportedVersion",
)


class Worker:
    """`stop`, `is_healthy` and `is_ready` may be called from any thread or signal handler."""

    def __init__(self, settings: Settings, metrics: Metrics) -> None:
        if settings.state is None:
            raise AgewatchError("no state folder is set; give --state DIR or set AGEWATCH_STATE")
        self._settings, self._path, self._metrics = settings, settings.state, metrics
        self._allocator = Allocator()
        self._stopping = False
        self._session: Session | None = None
        self._member: Member | None = None
        self._has_connected = False
        self._progressed = time.monotonic()

    def is_healthy(self) -> bool:
        return time.monotonic() - self._progressed < self._settings.stall_timeout

    def is_ready(self) -> bool:
        session = self._session
        return session is not None and session.is_ready and self.is_healthy()

    def stop(self) -> None:
        self._stopping = True

    def run(self) -> None:
        """Work until stopped. Raises AgewatchError if Kafka cannot be used at first, and for trouble that will last."""
        layout = TopicLayout.discover(self._settings)
        with clients.admin(self._settings) as admin:
            topics.require(admin, layout.topics.inputs)
        while not self._stopping:
            try:
                self._work_on_folder(layout)
            except Damaged as error:
                self._discard(error)
            if not self._stopping:
                time.sleep(RETRY_SECONDS)  # whoever is deleting or changing the files may not have finished
        log.info("stopped")

    def _work_on_folder(self, layout: TopicLayout) -> None:
        """Returns when the worker is stopped, or files of its folder have been deleted."""
        assigned = AssignedStores(self._settings, self._path, layout)
        try:
            with closing(assigned):
                self._member = self._member or Member(
                    _name(self._settings.prefix, self._path),
                    Assignor(layout, assigned.on_disk(), self._settings.restart_seconds),
                    Clock(),
                )
                while not self._stopping and not assigned.is_deleted():
                    self._connect_and_work(layout, self._member, assigned)
        except (StoreError, OSError):
            if not assigned.is_deleted():
                raise
        if not self._stopping:
            log.warning("files of the state folder were deleted; restoring them from Kafka")

    def _discard(self, damage: Damaged) -> None:
        if not damage.path.is_dir():  # not a part's database, and so nothing that Kafka could replace
            raise damage
        log.error("%s is damaged (%s); restoring it from Kafka", damage.path, damage.cause)
        shutil.rmtree(damage.path)
        self._count("state_damaged")

    def _connect_and_work(self, layout: TopicLayout, member: Member, assigned: AssignedStores) -> None:
        try:
            if self._has_connected and TopicLayout.discover(self._settings) != layout:
                raise AgewatchError(f"{layout.topics.state} was replaced or given more partitions while in use")
            with closing(Session(self._settings, layout, member, assigned, self._metrics.record)) as self._session:
                self._has_connected = True
                self._work(self._session, assigned)
        except (KafkaError, clients.Unreachable) as error:
            self._note(error)
            time.sleep(RETRY_SECONDS)
            assigned.forget_uncommitted()
        finally:
            self._session = None

    def _work(self, session: Session, assigned: AssignedStores) -> None:
        connected = checked = time.monotonic()
        while not self._stopping:
            try:
                if session.turn():
                    self._progressed = time.monotonic()
            except KafkaError as error:
                self._note(error)
                self._count("transactions", outcome="aborted")
                session.recover()
                time.sleep(RETRY_SECONDS)
            self._allocator.release_if_due()
            now = time.monotonic()
            if (stalled := now - max(connected, self._progressed)) > RECONNECT_SHARE * self._settings.stall_timeout:
                log.warning("no progress for %.0f s; connecting to Kafka afresh", stalled)
                return
            if now - checked > FOLDER_CHECK_SECONDS:
                checked = now
                if assigned.is_deleted():
                    return
        session.save()

    def _count(self, metric: str, **labels: str) -> None:
        tally = Tally()
        tally.count(metric, 1, **labels)
        self._metrics.record(tally)

    def _note(self, error: Exception) -> None:
        """Log trouble that may pass, and raise any other."""
        cause = clients.described(error)
        if "InconsistentGroupProtocol" in cause:
            log.warning("workers of another version of agewatch are running; waiting until they have all stopped")
            return
        may_pass = self._has_connected or isinstance(error, InvalidMetadataError)  # such as one broker being down
        if not may_pass or any(name in cause for name in LASTING):
            raise AgewatchError(cause if isinstance(error, AgewatchError) else f"cannot use Kafka: {cause}") from error
        log.warning("going back to the last commit: %s", cause)


def _name(prefix: str, folder: Path) -> str:
    """The same after a restart, so that it ends the transaction that a crash left open, and unlike any other's."""
    found = folder.stat()
    identity = f"{socket.gethostname()} {folder.resolve()!r} {found.st_dev} {found.st_ino}"
    return f"{prefix}.{hashlib.sha256(identity.encode()).hexdigest()[:12]}"
