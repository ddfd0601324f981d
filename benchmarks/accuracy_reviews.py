"""A replay in which reviewers answer every alert a day later, to see whether `probability` comes true."""

import itertools
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing

import msgspec

from agewatch.daemon.alerts import Alert
from agewatch.daemon.birth_dates import DAY, HOUR
from agewatch.daemon.engine import Engine
from agewatch.daemon.ingest.events import LabelEvent
from agewatch.daemon.ingest.reader import EventReader
from agewatch.daemon.settings.engine import EngineSettings
from agewatch.daemon.store import DESK, REGISTRY, REPLAY, StateFolder
from benchmarks.accuracy_streams import OLD, YOUNG, Stream

BLIND_SHARE = 0.05


def forecasts(stream: Stream, users: set[str]) -> dict[str, list[tuple[float, bool]]]:
    """For each kind of case among these users: each `probability` that was given, and whether the case was right."""
    found: dict[str, list[tuple[float, bool]]] = defaultdict(list)
    for alert in _reviewed(stream, users):
        if alert.kind in (YOUNG, OLD) and alert.probability is not None:
            found[alert.kind].append((alert.probability, stream.users[alert.user_id].deserves(alert.kind)))
    return dict(found)


def _reviewed(stream: Stream, users: set[str]) -> Iterator[Alert]:
    """The opened alerts. The labels depend on them, so this drives the engine itself, an hour at a time."""
    settings = EngineSettings(sample_rate=BLIND_SHARE)
    with stream.events.open("rb") as file:
        lines = [line for line in file if msgspec.json.decode(line)["user_id"] in users]
    events = EventReader(settings).read(None, lines, None, 2**32).events
    hours = {hour: list(own) for hour, own in itertools.groupby(events, lambda event: int(event.time // HOUR))}
    with closing(StateFolder(None, shards=1, origin=REPLAY)) as folder:
        engine = Engine(settings, folder.open(REGISTRY), 1, background=False)
        for part in 0, DESK:
            engine.adopt(part, folder.open(part))
        for hour in range(min(hours), (last := max(hours)) + 1):
            engine.accept(engine.digest([hours.get(hour, [])]), hour * HOUR)
            engine.tick(now := (hour + 1) * HOUR - 1, busy=False, final=hour == last)
            for alert in engine.drain().alerts:
                if alert.status == "open":
                    label = LabelEvent(alert.user_id, now + DAY, age=stream.users[alert.user_id].age)
                    hours.setdefault(int(label.time // HOUR), []).append(label)
                    yield alert
