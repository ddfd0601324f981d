"""The connection, this user's rights, and the topics with their settings."""

import math
import time
from collections.abc import Iterator, Mapping
from contextlib import closing

from kafka import TopicPartition
from kafka.errors import KafkaTimeoutError

from agewatch.daemon.doctor import Check, attempt
from agewatch.daemon.doctor.records import check_records
from agewatch.daemon.kafka import clients, defences, topics
from agewatch.daemon.kafka.layout import Layout
from agewatch.daemon.kafka.topics import DAY_MS, Found, Topic, Topics
from agewatch.daemon.settings import Settings
from agewatch.daemon.store import MANIFEST, StateFolder
from agewatch.profiling.errors import AgewatchError

PATIENCE_MS = 30_000  # a new cluster makes its own topics on the first transaction and the first group
SAMPLE_SECONDS = 10
KAFKA_DEFAULT_RECORD_BYTES = 1_000_000


def check_cluster(settings: Settings, sample_size: int) -> Iterator[Check]:
    """Raises AgewatchError where there is no connection. With `sample_size` 0, no record is read."""
    names = Topics(settings)
    with clients.admin(settings) as admin, clients.explained("describe the cluster"):
        brokers = len(admin.describe_cluster()["brokers"])
        yield Check("ok", "kafka", f"connected with {admin.config['security_protocol']}; brokers: {brokers}")
        wanted = {topic.name: topic for topic in names.wanted()}
        found = topics.find(admin, {*wanted, *names.inputs})
        for name in dict.fromkeys([*wanted, *names.inputs]):
            if name not in found:
                fix = "run `agewatch topics create`" if name in wanted else "check the setting inputs"
                yield Check("fail", name, f"no such topic; {fix}")
            elif name in wanted:
                faults = list(topic_faults(wanted[name], found[name], topics.configs(admin, name), brokers))
                yield from faults or [Check("ok", name, f"partitions: {found[name].partitions}, settings as needed")]
    yield from attempt("shards", _shards(names, found))
    if found.keys() >= {*wanted, *names.inputs}:
        yield from attempt("state", _mirror(settings))
    yield from attempt("transactions", _transactions(settings))
    yield from attempt("group", _group(settings, names))
    for name in names.inputs if sample_size else ():
        if name in found:
            yield from attempt(name, _sample(settings, name, found[name], sample_size, optional=name == names.labels))


def topic_faults(wanted: Topic, found: Found, configs: Mapping[str, str], brokers: int) -> Iterator[Check]:
    name, internal = wanted.name, bool(wanted.extra_partitions)
    if not configs:
        yield Check("warn", name, "its settings are hidden; allow this user DescribeConfigs on it")
        return

    def differs(key: str, effect: str) -> str:
        fix = f"kafka-configs.sh --alter --topic {name} --add-config {key}={wanted.configs[key]}"
        return f"{key} is {configs[key]}, so {effect}; run {fix}"

    def amount(key: str) -> float:
        return math.inf if int(configs[key]) < 0 else int(configs[key])

    if configs.get("cleanup.policy", wanted.configs["cleanup.policy"]) != wanted.configs["cleanup.policy"]:
        yield Check("fail", name, differs("cleanup.policy", "Kafka will drop records that are needed"))
    for key in ("retention.ms", "max.compaction.lag.ms", "delete.retention.ms", "segment.ms"):
        if key not in wanted.configs or key not in configs:
            continue
        if amount(key) > int(wanted.configs[key]):
            yield Check("warn", name, differs(key, "personal data stays longer than the manual says"))
        elif internal and key.endswith("retention.ms") and amount(key) < DAY_MS:
            yield Check("fail", name, differs(key, "an outage of under a day loses data"))
    if "max.message.bytes" in configs and amount("max.message.bytes") < KAFKA_DEFAULT_RECORD_BYTES:
        yield Check("fail" if internal else "warn", name, differs("max.message.bytes", "large records are refused"))
    if internal and "retention.ms" in wanted.configs and int(configs.get("retention.bytes", -1)) >= 0:
        yield Check("warn", name, "retention.bytes is set, so unread records can be deleted; set it to -1")
    if int(configs.get("min.insync.replicas", 1)) > found.replicas:
        yield Check("fail", name, "min.insync.replicas exceeds its replicas, so every write fails; lower it")
    elif found.replicas < min(topics.MAX_REPLICAS, brokers):
        yield Check("warn", name, f"replicas: {found.replicas}; add more with kafka-reassign-partitions.sh")


def _shards(names: Topics, found: Mapping[str, Found]) -> Iterator[Check]:
    if shards := names.shards(found):
        yield Check("ok", "shards", f"{shards}, to be shared among the workers")


def _mirror(settings: Settings) -> Iterator[Check]:
    path = settings.state
    if path and (path / MANIFEST).exists() and StateFolder.inspect(path).origin != Layout.discover(settings).origin:
        yield Check("fail", "state", f"{path} is not a copy of these topics; give another --state, or delete this one")


def _transactions(settings: Settings) -> Iterator[Check]:
    producer = clients.producer(settings, transactional_id=f"{settings.prefix}.doctor", max_block_ms=PATIENCE_MS)
    with clients.explained(f"use transactional ids that start with {settings.prefix}."):
        try:
            producer.init_transactions()
        except KafkaTimeoutError:
            raise AgewatchError(
                "no coordinator answered; the brokers' transaction.state.log.replication.factor and "
                "transaction.state.log.min.isr may not exceed their number"
            ) from None
        finally:
            defences.abandon(producer)
    yield Check("ok", "transactions", "allowed")


def _group(settings: Settings, names: Topics) -> Iterator[Check]:
    consumer = clients.consumer(settings, group_id=names.group)
    with closing(consumer), clients.explained(f"read the offsets of the group {names.group}"):
        consumer.committed(TopicPartition(names.labels, 0), timeout_ms=PATIENCE_MS)
    yield Check("ok", "group", f"the offsets of {names.group} can be read")


def _sample(settings: Settings, name: str, found: Found, size: int, *, optional: bool) -> Iterator[Check]:
    """The newest records of each partition, read outside any group."""
    partitions = [TopicPartition(name, number) for number in range(found.partitions)]
    sample: list[tuple[bytes | None, float]] = []
    with closing(clients.consumer(settings)) as consumer, clients.explained(f"read {name}"):
        consumer.assign(partitions)
        starts, ends = (
            consumer.beginning_offsets(partitions, PATIENCE_MS),
            consumer.end_offsets(partitions, PATIENCE_MS),
        )
        for partition in partitions:
            consumer.seek(partition, max(starts[partition], ends[partition] - math.ceil(size / len(partitions))))
        deadline = time.monotonic() + SAMPLE_SECONDS
        while time.monotonic() < deadline and any(consumer.position(each) < ends[each] for each in partitions):
            for partition, records in consumer.poll(500).items():
                sample += [(each.value, each.timestamp / 1000) for each in records if each.offset < ends[partition]]
    if sample or not optional:
        yield from check_records(name, sample, settings.fields, time.time())
