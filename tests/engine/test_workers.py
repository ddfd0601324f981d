"""Engines as the daemon runs them, joined by hand instead of by Kafka."""

import json
from contextlib import closing
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path

import msgspec
import pytest

from agewatch.daemon.demo import network
from agewatch.daemon.engine import Engine
from agewatch.daemon.explanation import explain
from agewatch.daemon.ingest.reader import EventReader
from agewatch.daemon.settings.engine import EngineSettings
from agewatch.daemon.store import DESK, REGISTRY, StateFolder
from agewatch.daemon.store_keys import JOURNAL, USERS
from agewatch.daemon.users import journal
from agewatch.daemon.users.batch import PackedBatch
from agewatch.profiling.errors import AgewatchError
from tests.engine.streams import START, chatter, event, lines, replay, says, stored_bytes

SHARDS = 2
STREAM = list(network.events(users=100, start=datetime.fromtimestamp(START - 30 * 86_400, UTC)))
NOW = START + 86_400
SETTINGS = EngineSettings(budget=0, learn=False)


def accept(engine, events):
    reading = EventReader(EngineSettings()).read(None, lines(events), [NOW] * len(events), NOW)
    engine.accept(engine.digest([reading.events]), NOW)


class Worker:
    def __init__(self, path, parts=(0, 1, DESK), shadow=False):
        self.folder = StateFolder(path, shards=SHARDS, origin="test")
        self.stores = {part: self.folder.open(part) for part in (REGISTRY, *parts)}
        self.engine = Engine(SETTINGS, self.stores[REGISTRY], SHARDS, background=True, shadow=shadow)
        for part in parts:
            self.engine.adopt(part, self.stores[part])

    def step(self, events=(), parcels=()):
        for part, parcel in parcels:
            self.engine.receive(part, parcel, NOW)
        accept(self.engine, events)
        self.engine.tick(NOW, busy=False)
        output = self.engine.drain()
        for store in self.stores.values():
            store.commit(0)
        return output

    def close(self):
        self.folder.close()


def opened(alerts):
    return sorted((alert.user_id, alert.kind) for alert in alerts if alert.status == "open")


def posts(path, user):
    with closing(StateFolder.inspect(path)) as folder:
        return explain(folder, user, SETTINGS)["posts"]


@pytest.mark.parametrize("journal_bytes", [20_000, journal.MOST_BYTES])
def test_a_worker_that_crashes_after_every_batch_loses_and_repeats_nothing(tmp_path, monkeypatch, journal_bytes):
    monkeypatch.setattr(journal, "MOST_BYTES", journal_bytes)
    alerts, counted = [], 0
    for start in range(0, len(STREAM), 300):
        with closing(Worker(tmp_path)) as worker:
            for batch in (STREAM[start : start + 150], STREAM[start + 150 : start + 300]):
                output = worker.step(batch)
                alerts += output.alerts
                counted += output.tally.total("events")
            accept(worker.engine, STREAM[start + 300 : start + 400])
            assert sum(len(record) for _, record in worker.stores[0].items(JOURNAL)) <= journal_bytes
    assert counted == len(STREAM)
    assert opened(alerts) == opened(replay(STREAM).alerts)
    assert len({alert.id for alert in alerts}) == len(alerts)
    assert all(posts(tmp_path, each.user_id) == each.posts for each in network.people(100))


def test_a_full_journal_spreads_its_users_over_many_commits(tmp_path, monkeypatch):
    monkeypatch.setattr(journal, "MOST_BYTES", 2_000_000)
    with closing(Worker(tmp_path)) as worker:
        worker.step([each for n in range(300) for each in chatter(f"u{n}", 1)])
        written = [0]
        while written[-1] < 300:
            worker.step([each for n in range(20) for each in chatter(f"busy{n}", 5, first=5 * len(written))])
            written.append(sum(worker.stores[part].count(USERS) for part in range(SHARDS)))
    assert max(after - before for before, after in pairwise(written)) < 50


def test_a_restart_does_not_count_ignored_posts_again(tmp_path):
    with closing(Worker(tmp_path)) as worker:
        reposts = [each | {"origin": "repost"} for each in chatter("u", 300)]
        assert worker.step(reposts).tally.total("ignored") == 300
    with closing(Worker(tmp_path)) as worker:
        assert worker.step().tally.total("ignored") == 0


def test_two_workers_raise_what_one_does(tmp_path):
    with closing(Worker(tmp_path / "a", (0, DESK))) as a, closing(Worker(tmp_path / "b", (1,))) as b:
        alerts, for_a = [], []
        for start in range(0, len(STREAM) + 2000, 500):
            output = a.step(STREAM[start : start + 500], for_a)
            for_a = b.step((), output.parcels).parcels
            alerts += output.alerts
    assert opened(alerts) == opened(replay(STREAM).alerts)


def test_parcels_and_the_journal_do_not_show_the_order_of_a_posts_words(tmp_path):
    def kept(text):
        with closing(Worker(tmp_path / text, parts=(0,))) as worker:
            output = worker.step([event("post", f"u{n}", text=text, id="p") for n in range(9)])
            records = [record for _, record in worker.stores[0].items(JOURNAL)]
        (_, journalled), (sent,) = (msgspec.msgpack.decode(each[1:]) for each in (records[0], output.parcels[0][1]))
        return [msgspec.convert(batch, PackedBatch).terms for batch in (journalled, sent)]

    # Both have the same words, and the same pairs of words.
    assert kept("the cat the dog the bird") == kept("the dog the cat the bird")


def test_erasure_reaches_the_journal_at_once(tmp_path):
    with closing(Worker(tmp_path)) as worker:
        worker.step([*chatter("erase-me-7731", 3), *(each for n in range(9) for each in chatter(f"u{n}", 3))])
        assert posts(tmp_path, "erase-me-7731") == 3
        worker.step([event("erase", "erase-me-7731", 1)])
        assert b"erase-me-7731" not in stored_bytes(tmp_path)
    assert [posts(tmp_path, f"u{n}") for n in range(9)] == [3] * 9


def test_cases_opened_in_shadow_mode_are_raised_again_once_it_ends(tmp_path):
    raised = []
    for shadow, events in ((False, says("live", 12)), (True, says("unseen", 12)), (True, ()), (False, ()), (False, ())):
        with closing(Worker(tmp_path, shadow=shadow)) as worker:
            raised.append([user for user, _ in opened(worker.step(events).alerts)])
    assert raised == [["live"], ["unseen"], [], ["unseen"], []]


def test_an_idle_worker_writes_nothing(tmp_path):
    with closing(Worker(tmp_path)) as worker:
        for events in (STREAM[:500], (), ()):
            worker.step(events)
        worker.engine.tick(NOW + 1, busy=False)
        worker.engine.drain()
        assert not any(store.changes() for store in worker.stores.values())


def test_stored_parcels_of_format_1_are_read_and_newer_ones_refused(tmp_path):
    samples = json.loads((Path(__file__).parent / "format-1" / "parcels.json").read_text())
    parcels = [(part, bytes.fromhex(parcel)) for part, parcel in samples]
    with closing(Worker(tmp_path)) as worker:
        assert ("child", "under_minimum_age") in opened(worker.step(parcels=parcels).alerts)
        with pytest.raises(AgewatchError, match="format 3, newer"):
            worker.step(parcels=[(0, b"\x03" + parcels[0][1][1:])])
