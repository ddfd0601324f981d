"""The commit and the restore, driven one turn at a time so that a fault lands on an exact step."""

import json
import shutil
import time
import zlib

import pytest
from kafka import OffsetAndMetadata
from kafka.admin import ConfigResource, ConfigResourceType
from kafka.errors import KafkaError
from kafka.producer.transaction_manager import TransactionManager

from agewatch.daemon.kafka import changelogs, client_patches, clients, topics, transactions
from agewatch.daemon.kafka.batch_writer import BatchWriter
from agewatch.daemon.kafka.layout import Gap, TopicLayout
from agewatch.daemon.store import Store
from agewatch.profiling.errors import AgewatchError
from tests.kafka.members import BATCH, USERS, posts, settle
from tests.kafka.workers import counted_posts, delete_topics, until


class Crash(BaseException):
    pass


def assert_batch_counted_once(deployment, finished):
    assert counted_posts(finished.state, USERS) == dict.fromkeys(USERS, 1)
    assert finished.counts["ignored"] == 0
    assert sorted(alert["user_id"] for alert in deployment.alerts()) == sorted(USERS)
    assert len(deployment.records(deployment.topics.dead_letters)) == 1


def interrupt(monkeypatch, owner, name, action, *, after=0):
    """Do something once, just before a call of a function."""
    original, calls = getattr(owner, name), iter(range(after + 1))

    def interrupted(*arguments):
        if next(calls, None) == after:
            action()
        return original(*arguments)

    monkeypatch.setattr(owner, name, interrupted)


def crash():
    raise Crash


STEPS = {
    "records not confirmed": (BatchWriter, "confirm", 0),
    "offsets not added": (client_patches, "commit", 0),
    "transaction not committed": (TransactionManager, "begin_commit", 0),
    "no store committed": (Store, "commit", 0),
    "one store committed": (Store, "commit", 1),
}


@pytest.mark.parametrize("step", STEPS)
def test_a_crash_at_any_step_of_a_commit_loses_and_repeats_nothing(member, deployment, monkeypatch, step):
    first = member().drain(deployment).turn_until(lambda: True)
    deployment.send(BATCH, keyed=False)
    owner, name, after = STEPS[step]
    interrupt(monkeypatch, owner, name, crash, after=after)
    with pytest.raises(Crash):
        first.turn_until(lambda: False)
    first.close()

    assert_batch_counted_once(deployment, member().finish(deployment))


@pytest.mark.parametrize("step", ["records not confirmed", "transaction not committed"])
def test_a_frozen_worker_that_wakes_cannot_commit(member, deployment, monkeypatch, step):
    frozen = member("frozen", transaction_timeout=5).drain(deployment)
    deployment.send(BATCH, keyed=False)
    heirs = []

    def freeze():
        frozen.session._group._consumer._coordinator.maybe_leave_group()  # what its session's timeout would do
        heirs.append(member("heir").finish(deployment))

    interrupt(monkeypatch, *STEPS[step][:2], freeze)
    with pytest.raises(KafkaError):
        frozen.turn_until(lambda: heirs)
    assert_batch_counted_once(deployment, heirs[0])

    frozen.session.recover()
    assert_batch_counted_once(deployment, frozen.finish(deployment))
    assert frozen.counts["events"] == 0


def test_a_failed_commit_is_done_again_with_the_same_alert_ids(member, deployment, kafka_settings, monkeypatch):
    def fail():
        raise KafkaError

    worker = member().drain(deployment)
    deployment.send(BATCH)
    interrupt(monkeypatch, client_patches, "commit", fail)
    with pytest.raises(KafkaError):
        worker.turn_until(lambda: False)
    worker.session.recover()

    assert_batch_counted_once(deployment, worker.finish(deployment))
    assert worker.counts["events"] == len(BATCH) - 1
    attempts = deployment.records(deployment.topics.alerts, isolation_level="read_uncommitted")
    assert len(attempts) > len(USERS) == len({json.loads(record.value)["id"] for record in attempts})


def test_an_empty_disk_is_restored_from_kafka(member, deployment):
    deployment.send(BATCH)
    member("old").drain(deployment).close()
    deployment.send(posts(1))
    assert counted_posts(member("new").finish(deployment).state, USERS) == dict.fromkeys(USERS, 2)
    assert len(deployment.alerts()) == len(USERS)


@pytest.mark.parametrize("long_ago", [False, True])
def test_a_copy_that_missed_an_erasure_does_not_bring_the_user_back(member, deployment, monkeypatch, long_ago):
    deployment.send(BATCH)
    member("away").finish(deployment)
    deployment.send([{"type": "erase", "user_id": "user-3"}])
    member("other").finish(deployment)
    if long_ago:  # so long that compaction has removed the tombstones
        monkeypatch.setattr(changelogs, "TRUSTED_SHARE", -1)
        read = changelogs.Changelogs.read
        monkeypatch.setattr(changelogs.Changelogs, "read", lambda *given: compacted(read(*given)))

    state = member("away").finish(deployment).state

    assert counted_posts(state, USERS) == {user: int(user != "user-3") for user in USERS}
    assert not any(b"user-3" in file.read_bytes() for file in state.rglob("*") if file.is_file())


def compacted(fetched):
    return {
        part: changes._replace(latest={key: value for key, value in changes.latest.items() if value is not None})
        for part, changes in fetched.items()
    }


def test_erased_values_leave_a_changelog_that_has_fallen_silent(member, deployment, kafka_settings, monkeypatch):
    hours_as_seconds = {"segment.ms": "500", "max.compaction.lag.ms": "1000"}
    with clients.admin(kafka_settings) as admin:
        admin.alter_configs([ConfigResource(ConfigResourceType.TOPIC, deployment.topics.state, hours_as_seconds)])

    def in_changelog():
        return any(b"user-3" in (record.value or b"") for record in deployment.records(deployment.topics.state))

    deployment.send(BATCH)
    worker = member().drain(deployment)
    assert in_changelog()
    deployment.send([{"type": "erase", "user_id": "user-3"}])
    monkeypatch.setattr(transactions, "NUDGE_SECONDS", 1)
    worker.turn_until(lambda: not in_changelog())


def test_an_idle_worker_writes_nothing(member, deployment):
    deployment.send(BATCH)
    worker = member().drain(deployment)
    worker.session.save()
    worker.turn_until(lambda: not worker.session._just_committed)
    before = worker.counts["transactions"], deployment.ends(deployment.topics.state)
    for _ in range(3):
        worker.session.turn()
    assert (worker.counts["transactions"], deployment.ends(deployment.topics.state)) == before


def test_parcels_in_transit_come_before_later_input(member, deployment, kafka_settings):
    sender, absent = member("sender"), member("absent")
    settle(sender, absent)
    deployment.send(BATCH * 2, keyed=False)  # an odd length, so that each partition gets every record
    sender.turn_until(lambda: any(deployment.ends(deployment.topics.parcels).values()))
    deployment.send(posts(1), keyed=False)
    absent.close()

    order, engine = [], sender.assigned.engine
    read, receive = engine.accept, engine.receive
    engine.accept = lambda batches, now: read((order.append("read") or batch for batch in batches), now)
    engine.receive = lambda *given: order.append("receive") or receive(*given)
    sender.turn_until(lambda: len(sender.assigned.stores) == 4 and not order.clear())
    sender.drain(deployment)
    assert order[0] == "receive" and "receive" not in order[order.index("read") :]


def test_a_worker_with_no_share_is_ready_and_healthy(member, deployment):
    members = [member(name) for name in "abcd"]

    def spare():
        healthy = [each for each in members if each.session.turn() and each.session.is_ready]
        return any(not each.assigned.engine.parts for each in healthy)

    until(spare, pause=0)


def delete_records(settings, ends):
    with clients.admin(settings) as admin:
        admin.delete_records(ends)


def set_policy(settings, topic, policy):
    def policy_now():
        return admin.describe_configs([resource], config_filter="all")["topic"][topic]["cleanup.policy"]["value"]

    resource = ConfigResource(ConfigResourceType.TOPIC, topic, {"cleanup.policy": policy})
    with clients.admin(settings) as admin:
        admin.alter_configs([resource])
        until(lambda: policy_now() == policy)


def test_a_changelog_that_lost_its_start_is_refused(member, deployment, kafka_settings):
    deployment.send(BATCH)
    member("old").finish(deployment)
    state = deployment.topics.state
    set_policy(kafka_settings, state, "compact,delete")
    with pytest.raises(AgewatchError, match="would lose state"):
        member("new")
    delete_records(kafka_settings, deployment.ends(state))
    set_policy(kafka_settings, state, "compact")

    refused = member("new")
    with pytest.raises(Gap, match=r"has lost its records before offset .* accept_gaps"):
        refused.ready()
    refused.close()
    deployment.send(posts(1))
    assert counted_posts(member("new", accept_gaps=True).finish(deployment).state, USERS) == dict.fromkeys(USERS, 1)


def test_a_changelog_that_was_made_anew_is_refused(member, deployment, kafka_settings):
    deployment.send(BATCH)
    old = member("old").finish(deployment)
    delete_topics(kafka_settings, deployment.topics.state, deployment.topics.parcels)
    topics.create(kafka_settings, shards=2)

    with pytest.raises(AgewatchError, match="holds the state of"):
        member("old")
    shutil.rmtree(old.state)
    with pytest.raises(Gap, match="that has been deleted"):
        member("old").ready()


def test_lost_offsets_are_refused(member, deployment, kafka_settings):
    deployment.send(BATCH)
    member().finish(deployment)
    with clients.admin(kafka_settings) as admin:
        admin.delete_groups([deployment.topics.group])
    with pytest.raises(Gap, match="has state but no offsets"):
        member().ready()


def test_deleted_parcels_are_refused_and_deleted_input_is_reported(member, deployment, kafka_settings, caplog):
    member().finish(deployment)
    deployment.send(BATCH)
    delete_records(kafka_settings, deployment.ends(deployment.topics.posts))
    deployment.send(posts(1))
    assert member().finish(deployment).counts["events"] == len(USERS)
    assert "events were deleted before they were read" in caplog.text

    with clients.producer(kafka_settings) as producer:
        producer.send(deployment.topics.parcels, b"unread", partition=1)
    delete_records(kafka_settings, deployment.ends(deployment.topics.parcels))
    with pytest.raises(Gap, match="parcels were deleted"):
        member().drain(deployment)


@pytest.mark.parametrize(
    ("note", "message"),
    [("3 2 {} 0", "newer agewatch"), ("1 1 {} 0", "laid out for 1 shards"), ("1 2 {} 50", "once reached 50")],
)
def test_offsets_that_do_not_fit_the_changelog_are_refused(member, deployment, kafka_settings, note, message):
    note = note.format(zlib.crc32(TopicLayout.discover(kafka_settings).origin.encode()))
    with clients.consumer(kafka_settings, group_id=deployment.topics.group) as consumer:
        consumer.commit({each: OffsetAndMetadata(0, note) for each in deployment.partitions(deployment.topics.parcels)})
    with pytest.raises(AgewatchError, match=message):
        member().ready()


def test_a_restart_moves_nothing_and_a_stop_moves_only_that_share(member):
    patient = {"restart_timeout": 60}
    first, second = member("a", **patient), member("b", restart_timeout=8)
    shares = settle(first, second)
    first.close()
    settle(second, parts=len(shares[1]))
    first = member("a", **patient)
    assert settle(first, second) == shares

    first.close()
    assert settle(second) == [shares[0] | shares[1]]


@pytest.mark.parametrize("days", [40, 400])
def test_a_clock_that_jumps_for_a_moment_costs_no_case_no_user_and_no_budget(member, deployment, monkeypatch, days):
    deployment.send(BATCH)
    worker, real = member().drain(deployment), time.time
    with monkeypatch.context() as jumped:
        jumped.setattr(time, "time", lambda: real() + days * 86_400)
        for _ in range(10):
            worker.session.turn()
    deployment.send([{"type": "profile", "user_id": "later", "declared_age": 11}])
    worker.turn_until(lambda: len(deployment.alerts()) > len(USERS)).finish(deployment)

    assert {(alert["user_id"], alert["status"]) for alert in deployment.alerts()} == {
        (u, "open") for u in [*USERS, "later"]
    }
    assert counted_posts(worker.state, USERS) == dict.fromkeys(USERS, 1)
    assert max(record.timestamp for record in deployment.records(deployment.topics.state)) <= real() * 1000


def test_one_turn_reads_every_partition_that_a_fetch_brought(member, deployment, new_topic):
    topic = new_topic(partitions=6).topic
    with clients.producer(deployment.settings) as producer:
        for number, post in enumerate(posts(0, [f"user-{number}" for number in range(60)])):
            producer.send(topic, json.dumps(post).encode(), partition=number % 6)
    worker = member(inputs=[topic])
    worker.turn_until(lambda: worker.counts["events"])
    assert worker.counts["events"] == 60
