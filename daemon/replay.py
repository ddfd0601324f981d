"""The engine on files of events, in one process and in event time."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from itertools import chain
from typing import BinaryIO

import msgspec
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from agewatch.daemon.alerts import Alert
from agewatch.daemon.birth_dates import DAY, HOUR
from agewatch.daemon.engine import Engine
from agewatch.daemon.ingest.files import RecordFile
from agewatch.daemon.ingest.reader import EventReader
from agewatch.daemon.ingest.reading import Omissions, OnReject
from agewatch.daemon.ingest.timeline import Timeline, Times
from agewatch.daemon.settings.engine import EngineSettings
from agewatch.daemon.store import DESK, REGISTRY, REPLAY, StateFolder
from agewatch.daemon.store_keys import REPLAY_CLOCK, REPLAY_EVENTS, REPLAY_OUTBOX
from agewatch.daemon.tally import Tally
from agewatch.daemon.users.batch import Batch

TICK_EVENTS = 20_000  # the most between two ticks, however little time they span
LONG_REPLAY = 30_000  # events; after so many, the hourly ticks stop, since each has a fixed cost
LOOKAHEAD = 2  # the clock follows an event only as far as this many after it agree, so one stray time moves nothing
COMMIT_SECONDS = 20.0
COMMIT_SHARE = 0.025  # of the running time, at most


class Replay:
    """Feeds the engine, ticking it at each hour of event time, or at each day once the replay is long.

    The results do not depend on how the input is batched.

    With a state folder, an alert is emitted once it is committed. A kill between emitting alerts and noting that
    emits them again, with the same ids. `observe` is given the tally of each commit, and `progress` the size of each
    batch.
    """

    def __init__(
        self,
        settings: EngineSettings,
        emit: Callable[[Sequence[Alert]], None],
        reject: OnReject,
        observe: Callable[[Tally], None] = lambda tally: None,
        progress: Callable[[int], object] = lambda events: None,
    ) -> None:
        self._settings, self._emit, self._reject, self._observe = settings, emit, reject, observe
        self._progress = progress
        with ExitStack() as opening:
            self._folder = StateFolder(settings.state, shards=1, origin=REPLAY)
            opening.callback(self._folder.close)
            self.engine = Engine(settings, self._folder.open(REGISTRY), 1, background=False)
            self._store = self._folder.open(DESK)
            self.engine.adopt(0, self._folder.open(0))
            self.engine.adopt(DESK, self._store)
            opening.pop_all()
        stored = self._store.get(REPLAY_CLOCK)
        self.clock: float = msgspec.msgpack.decode(stored) if stored else 0.0
        self._ticked = int.from_bytes(self._store.get(REPLAY_EVENTS) or b"")
        self._held: list[Batch] = []  # until the tick, so that no batch's end splits them
        self._unticked = 0
        self._commit_at = time.monotonic() + COMMIT_SECONDS

    def run(self, files: Sequence[RecordFile], estimates: BinaryIO | None = None) -> Omissions:
        """Replays the files to their end, flushes the cases that the budget allows, and closes the state.

        Each user's last estimate is written to `estimates`, as a line of JSON.
        """
        try:
            self._timeline = Timeline(files, EventReader(self._settings), self._store, self._reject, time.time())
            self._flush_outbox()
            # Verdicts on an old export are dated today, and the clock would expire its users on the way there.
            clock_stands = self.clock and all(file.source is None for file in files)
            batches = self.engine.digest(stretch.events for stretch in self._timeline.stretches())
            for batch, times in _with_reached_times(batches):
                self._apply(batch, np.zeros(len(times)) if clock_stands else times)
                self._progress(len(batch))
            if self.clock:
                self._accept()
                self.engine.tick(self.clock, busy=False, final=True)
                self._commit(finished=True)
                if estimates:
                    estimates.writelines(line + b"\n" for line in self.engine.estimates())
            return self._timeline.omissions
        finally:
            self._folder.close()

    def _apply(self, batch: Batch, times: Times) -> None:
        self.clock = self.clock or float(times[0])
        clocks = np.maximum.accumulate(np.maximum(times, self.clock))
        start = 0
        while start < len(batch):
            next_hour = int(clocks.searchsorted(_end_of(self.clock, HOUR)))
            end = min(next_hour, start + TICK_EVENTS - self._unticked)
            if end > start:
                self.clock = float(clocks[end - 1])
                self._held.append(batch[start:end])
                self._unticked += end - start
                self._timeline.applied(end - start)
            if end < len(batch):
                self._advance(float(clocks[end]))
            start = end

    def _accept(self) -> None:
        self.engine.accept([Batch.joined(self._held)] if self._held else [], self.clock // HOUR * HOUR)
        self._held, self._unticked, self._ticked = [], 0, self._ticked + self._unticked

    def _advance(self, moment: float) -> None:
        """Ticks at the end of this hour, and of each day before `moment` in which a case could still be waiting."""
        if moment < _end_of(self.clock, DAY) and self._ticked >= LONG_REPLAY and self._unticked < TICK_EVENTS:
            self.clock = moment
            return
        self._accept()
        self.engine.tick(min(_end_of(self.clock, HOUR) - 1, moment), busy=False)
        first = int(_end_of(self.clock + HOUR, DAY))
        for midnight in range(first, int(min(moment, first + self._settings.case_days * DAY)) + 1, DAY):
            self.engine.tick(midnight - 1, busy=False)
        self.clock = moment
        if not self._settings.state or self._folder.is_full or time.monotonic() >= self._commit_at:
            self._commit(finished=False)

    def _commit(self, *, finished: bool) -> None:
        if not self._settings.state:
            output = self.engine.drain()
            self._emit(output.alerts)
            self._observe(output.tally)
            return
        start = time.monotonic()
        output = self.engine.drain()
        self.engine.save(self.clock)
        self._timeline.write(finished=finished)
        self._store.put(REPLAY_CLOCK, msgspec.msgpack.encode(self.clock))
        self._store.put(REPLAY_EVENTS, self._ticked.to_bytes(8))
        for number, alert in enumerate(output.alerts):
            self._store.put(REPLAY_OUTBOX + number.to_bytes(4), alert.model_dump_json().encode())
        self._store.commit(0)
        self._flush_outbox()
        self._observe(output.tally)
        end = time.monotonic()
        self._commit_at = end + max(COMMIT_SECONDS, (end - start) / COMMIT_SHARE)

    def _flush_outbox(self) -> None:
        waiting = dict(self._store.items(REPLAY_OUTBOX))
        if not waiting:
            return
        alerts = [Alert.model_validate_json(alert) for alert in waiting.values()]
        self._emit(alerts)
        for number in waiting:
            self._store.delete(REPLAY_OUTBOX + number)
        if any(reason.code == "erased" for alert in alerts for reason in alert.reasons):
            self._store.scrub()
        self._store.commit(0)


def _end_of(moment: float, period: int) -> float:
    return (moment // period + 1) * period


def _with_reached_times(batches: Iterator[Batch]) -> Iterator[tuple[Batch, Times]]:
    """The same events, each with the time that it and the next few have all reached."""
    waiting: list[Batch] = []
    for batch in chain(batches, [None]):
        later = np.full(LOOKAHEAD, np.inf) if batch is None else batch.times[:LOOKAHEAD]
        if waiting and len(later) == LOOKAHEAD:
            ready, waiting = Batch.joined(waiting), []
            yield ready, np.minimum.reduce(sliding_window_view(np.append(ready.times, later), len(ready)))
        waiting += [batch] if batch else []
