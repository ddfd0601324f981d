"""The events of several files as one stream in time order, with a bookmark in each file."""

from collections import deque
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agewatch.daemon.ingest.bookmarks import Bookmark
from agewatch.daemon.ingest.events import Event
from agewatch.daemon.ingest.files import RecordFile
from agewatch.daemon.ingest.reader import EventReader
from agewatch.daemon.ingest.reading import Omissions, OnReject
from agewatch.daemon.store import Store

Times = NDArray[np.float64]


class Stretch(NamedTuple):
    """Consecutive events."""

    events: list[Event]
    times: Times


class Timeline:
    """Iterate over `stretches`, and tell `applied` how many of the events have been used, so that bookmarks follow."""

    def __init__(
        self, files: Sequence[RecordFile], reader: EventReader, store: Store, reject: OnReject, now: float
    ) -> None:
        self.omissions = Omissions()
        self._files = [_File(file, reader, Bookmark(store), reject, self.omissions, now) for file in files]
        self._origins = np.empty(0, np.intp)  # the file of each event that was given out and is not applied yet

    def stretches(self) -> Iterator[Stretch]:
        """Each file keeps its own order. Between files the earlier event comes first, and then the earlier file."""
        while waiting := {number: file for number, file in enumerate(self._files) if file.has_events()}:
            # Only events up to the end of the shortest batch are safe, since that file's next batch may come first.
            horizon, shortest = min((file.reached[-1], number) for number, file in waiting.items())
            counts = [
                int(file.reached.searchsorted(horizon, "right" if number <= shortest else "left"))
                for number, file in waiting.items()
            ]
            reached = np.concatenate(
                [file.reached[:count] for file, count in zip(waiting.values(), counts, strict=True)]
            )
            origins = np.repeat(list(waiting), counts)
            parts = [file.take(count) for file, count in zip(waiting.values(), counts, strict=True) if count]
            stretch = parts[0]
            if len(parts) > 1:
                order = reached.argsort(kind="stable")
                stretch, origins = _joined(parts, order), origins[order]
            self._origins = np.concatenate([self._origins, origins])
            yield stretch

    def applied(self, count: int) -> None:
        """Notes that the next `count` events have been applied."""
        for file, its_count in zip(self._files, np.bincount(self._origins[:count]).tolist(), strict=False):
            file.applied(its_count)
        self._origins = self._origins[count:]

    def write(self, *, finished: bool) -> None:
        """A file without times happens now, and happens again if it is given again, so it keeps no bookmark."""
        for file in self._files:
            if finished and not file.has_times:
                file.bookmark.delete()
            else:
                file.bookmark.write()


def _joined(stretches: Sequence[Stretch], order: NDArray[np.intp]) -> Stretch:
    events = list(chain.from_iterable(each.events for each in stretches))
    return Stretch([events[at] for at in order.tolist()], np.concatenate([each.times for each in stretches])[order])


class _File:
    def __init__(
        self,
        file: RecordFile,
        reader: EventReader,
        bookmark: Bookmark,
        reject: OnReject,
        omissions: Omissions,
        now: float,
    ) -> None:
        self.bookmark = bookmark
        self.has_times = True
        self.reached: Times = np.empty(0)  # for each waiting event, the latest time in the file up to it
        self._waiting = Stretch([], np.empty(0))
        self._latest = 0.0
        self._unapplied: deque[tuple[NDArray[np.intp], int, list[int]]] = deque()  # what marks are made from
        self._stretches = self._read(file, reader, reject, omissions, now)

    def has_events(self) -> bool:
        if not self._waiting.events and (stretch := next(self._stretches, None)):
            self._waiting, self.reached = stretch, np.maximum.accumulate(np.maximum(stretch.times, self._latest))
            self._latest = self.reached[-1]
        return bool(self._waiting.events)

    def take(self, count: int) -> Stretch:
        events, times = self._waiting
        self._waiting, self.reached = Stretch(events[count:], times[count:]), self.reached[count:]
        return Stretch(events[:count], times[:count])

    def applied(self, count: int) -> None:
        while count:
            indexes, before, checksums = self._unapplied.popleft()
            last = int(indexes[:count][-1])
            self.bookmark.reach((before + last + 1, checksums[last]))
            if count < len(indexes):
                self._unapplied.appendleft((indexes[count:], before, checksums))
            count = max(count - len(indexes), 0)

    def _read(
        self, file: RecordFile, reader: EventReader, reject: OnReject, omissions: Omissions, now: float
    ) -> Iterator[Stretch]:
        previous = None
        for records, before, checksums in self.bookmark.unread(file.batches):
            reading = file.read(records, reader, reject, now)
            omissions.add(reading)
            events, times = reading.events, reading.times
            # A file has no timestamps, so an event without a time takes that of the one before it.
            for at in np.flatnonzero(np.isnan(times)).tolist():
                self.has_times &= bool(at or previous)
                events[at].time = times[at] = float(times[at - 1]) if at else previous or now
            if events:
                previous = float(times[-1])
                self._unapplied.append((reading.indexes, before, checksums))
                yield Stretch(events, times)
        omissions.already_read += self.bookmark.skipped
