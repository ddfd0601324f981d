"""The one engine behind `run` and `replay`. It joins the stages: intake, users, and the desk with its learner.

Messages for parts that this engine holds are applied at once; the rest leave as parcels.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import msgspec
import numpy as np

from agewatch.daemon import migration
from agewatch.daemon.alerts import Alert
from agewatch.daemon.cases.desk import Desk
from agewatch.daemon.common_values import CommonValues, ValueCounts
from agewatch.daemon.ingest.events import Event
from agewatch.daemon.messages import BetweenUsers, ContactEstimate, Forget, Gone, Repeated, ToDesk, shards_of
from agewatch.daemon.parcels import parcels, unpack
from agewatch.daemon.settings.engine import EngineSettings
from agewatch.daemon.store import DESK, Store
from agewatch.daemon.tally import Tally
from agewatch.daemon.training.learner import Learner
from agewatch.daemon.training.messages import ToLearner
from agewatch.daemon.training.registry import Registry, given_model
from agewatch.daemon.users.batch import Batch, PackedBatch
from agewatch.daemon.users.conditions import Conditions
from agewatch.daemon.users.intake import Intake
from agewatch.daemon.users.stage import Users
from agewatch.profiling.models.model import Model

AGE_SAMPLE = 500  # one event in so many is counted in the metric of events' ages
MOST_TOGETHER = 20_000  # events that are applied in one step
FINAL_ROUNDS = 6  # of estimates between contacts, when no more ticks will come

_PARCEL = msgspec.msgpack.Decoder(list[PackedBatch | BetweenUsers | ToDesk | Repeated | ToLearner])


class Output(NamedTuple):
    parcels: list[tuple[int, bytes]]
    alerts: list[Alert]
    tally: Tally
    estimates: list[tuple[str, bytes | None]]  # a user's id and their estimate as JSON, or None for one who is gone


class DeskPart(NamedTuple):
    store: Store
    desk: Desk
    learner: Learner
    counts: ValueCounts


class Engine:
    """`background` is for a daemon: it journals posts, so that commits are cheap, and does not wait for refits.

    `shadow` says that moderators do not see the alerts, so its cases are raised again once they do.
    """

    def __init__(
        self, settings: EngineSettings, registry: Store, shards: int, *, background: bool, shadow: bool = False
    ) -> None:
        self._settings, self._shards, self._background, self._shadow = settings, shards, background, shadow
        self._registry_store, self._registry = registry, Registry(registry, given_model(settings))
        self._common = CommonValues.read(registry)
        self._tally = Tally()
        self._intake = Intake(settings.lexicons, self._tally)
        self._users = Users(settings, shards, self._tally, journalled=background)
        self._desk: DeskPart | None = None
        self._stores: dict[int, Store] = {}
        self._unopened: list[int] = []
        self._now = 0.0
        self._events = 0  # since the last tick
        self._messages = self._users.out.messages  # by part, whether or not it is held here
        self._batches: list[Batch] = []  # for shards held here
        self._leaving: defaultdict[int, list[Batch]] = defaultdict(list)
        self._alerts: list[Alert] = []

    @property
    def parts(self) -> set[int]:
        return set(self._stores)

    @property
    def model(self) -> Model:
        return self._registry.serving

    def adopt(self, part: int, store: Store) -> None:
        """Takes a part on. It is opened by the next call that brings the time, since opening may score users."""
        self._stores[part] = store
        self._unopened.append(part)

    def drop(self, part: int) -> None:
        """Lets a part go, and with it whatever has not been drained."""
        self._stores.pop(part, None)
        self._unopened = [each for each in self._unopened if each != part]
        if part == DESK and self._desk:
            self._desk.learner.close()
            self._desk = None
        if part != DESK:
            self._users.drop(part)
        self._batches = []
        self._take_output()

    def refresh(self) -> None:
        """Reads the registry again, after its store was restored or rolled back."""
        self._registry.refresh()
        self._common = CommonValues.read(self._registry_store)

    def digest(self, chunks: Iterable[Sequence[Event]]) -> Iterator[Batch]:
        """The events without their text. It changes no state."""
        return self._intake.batches(chunks)

    def accept(self, batches: Iterable[Batch], now: float) -> None:
        """Applies the events together, but for those of shards that are held elsewhere."""
        self._open(now)
        for batch in batches:
            self._events += len(batch)
            for time in batch.times[::AGE_SAMPLE].tolist():
                self._tally.observe("event_age_seconds", max(now - time, 0))
            if len(self._users.table.stores) < self._shards:
                shards = shards_of(batch.keys, self._shards)
                for shard in set(shards.tolist()) - self._stores.keys():
                    self._leaving[shard].append(batch[shards == shard])
                batch = batch[np.isin(shards, list(self._stores))]
            self._batches.append(batch)
            if sum(map(len, self._batches)) >= MOST_TOGETHER:  # a fetch of well-compressed records can hold far more
                self._deliver()
        self._deliver()

    def receive(self, part: int, parcel: bytes, now: float) -> None:
        """Takes in a parcel that another worker addressed to a part held here. The next call applies it."""
        self._open(now)
        for message in unpack(parcel, _PARCEL, lambda body: _PARCEL.decode(migration.parcel(body))):
            if isinstance(message, PackedBatch):
                self._batches.append(Batch.unpacked(message))
                self._events += len(self._batches[-1])
            else:
                self._messages[part].append(message)
                self._events += 1

    def tick(self, now: float, *, busy: bool, final: bool = False) -> None:
        """Lets time pass: learning, contacts, sweeps and the budget. A `final` tick leaves none of them waiting."""
        self._open(now)
        events, self._events = self._events, 0
        if self._background and self._settings.state:
            for order in self._registry.orders(self._settings.state):
                self._messages[DESK].append(order)
        self._deliver()
        if self._desk:
            self._desk.learner.tick(now, busy=busy, final=final)
        with self._tally.timed("authors"):
            self._users.sweep(self._conditions(), events, final=final)
        self._deliver()
        self._pass_estimates(FINAL_ROUNDS if final else 1)
        if self._desk:
            self._raise(self._desk, self._desk.desk.release(now, busy=busy, final=final))
        for store in (self._registry_store, *self._stores.values()):
            store.upkeep()

    def save(self, now: float) -> None:
        """Writes every changed user, which empties the journal."""
        self._open(now)
        self._users.save()

    def drain(self) -> Output:
        """What must be committed together with the stores' changes."""
        self._deliver()
        self._users.write()
        if self._desk:
            self._desk.learner.write()
            self._desk.desk.write()
        self._tally.set("desk_owner", DESK in self._stores)
        self._registry.report(self._tally)
        return self._take_output()

    def estimates(self) -> Iterator[bytes]:
        """The estimate of every user held here, as JSON."""
        return self._users.estimates(self._conditions())

    def close(self) -> None:
        for part in self.parts:
            self.drop(part)

    def _conditions(self) -> Conditions:
        registry = self._registry
        return Conditions(self._now, registry.serving, registry.sweep_version, registry.sample_share, self._common)

    def _open(self, now: float) -> None:
        self._now = now
        if DESK in self._unopened:
            store, settings, tally = self._stores[DESK], self._settings, self._tally
            migration.open_desk(store)
            learner = Learner(store, self._registry, settings, tally, now, background=self._background)
            desk = Desk(store, settings, tally, now, shadow=self._shadow)
            self._desk = DeskPart(store, desk, learner, ValueCounts(store, self._registry_store))
        for part in self._unopened:
            if part != DESK:
                self._users.adopt(part, self._stores[part], self._conditions())
        self._unopened = []

    def _pass_estimates(self, rounds: int) -> None:
        for _ in range(rounds):
            with self._tally.timed("authors"):
                if not self._users.score_waiting(self._conditions()):
                    return
            self._deliver()

    def _deliver(self) -> None:
        """The desk goes last, so that it has every shard's news at once."""
        if batches := [batch for batch in self._batches if len(batch)]:
            with self._tally.timed("authors"):
                self._users.apply(Batch.joined(batches), self._conditions())
        self._batches = []
        while shards := sorted(self._messages.keys() & self._users.table.stores.keys()):
            arrived = [(shard, message) for shard in shards for message in self._messages.pop(shard)]
            self._tally.count("contact_messages", sum(type(message) is ContactEstimate for _, message in arrived))
            forgets = [each for each in arrived if type(each[1]) is Forget]
            with self._tally.timed("authors"):
                news = [message for _, message in arrived if type(message) is not Forget]
                self._users.receive(forgets, news, self._conditions())
        if self._desk and DESK in self._messages:
            with self._tally.timed("desk"):
                self._to_desk(self._desk, self._messages.pop(DESK))

    def _to_desk(self, part: DeskPart, messages: list[Any]) -> None:
        self._raise(part, part.desk.apply([each for each in messages if isinstance(each, ToDesk)], self._now))
        part.learner.apply([each for each in messages if isinstance(each, ToLearner | Gone)], self._now)
        for message in messages:
            if isinstance(message, Repeated):
                self._common = part.counts.add(message, self._common)
            elif isinstance(message, Gone) and message.erased:
                part.store.scrub()

    def _raise(self, part: DeskPart, alerts: list[Alert]) -> None:
        self._alerts += alerts
        part.learner.note_alerts(alerts)

    def _take_output(self) -> Output:
        leaving = [
            (shard, parcel)
            for shard, batches in self._leaving.items()
            for parcel in parcels(Batch.joined(batches), lambda batch: [batch.packed()])
        ]
        leaving += [(part, parcel) for part, messages in self._messages.items() for parcel in parcels(messages)]
        output = Output(leaving, self._alerts, self._tally.take(), self._users.out.estimates)
        self._leaving.clear()
        self._messages.clear()
        self._alerts, self._users.out.estimates = [], []
        return output
