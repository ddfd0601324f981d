"""The daemon on a real broker. Only the clients' CPU time counts, for agewatch and for the peers alike."""

import json
import re
import statistics
import threading
import time
import urllib.request
import uuid
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from agewatch.daemon.kafka import clients
from agewatch.daemon.kafka.publisher import publishing
from agewatch.daemon.settings.kafka import KafkaSettings
from benchmarks.speed.inputs import Event, Inputs, Stream
from benchmarks.speed.sources import source
from benchmarks.speed.timing import AGEWATCH, PEERS, Cost, Process, show, show_limit, show_rate, show_ratio, whole
from tests.kafka.broker import available, free_ports

LATENCY_SECONDS, SETTLING_SECONDS = 20, 5  # a new worker first loads its dictionaries, which is not timed
PROBES_A_SECOND = 20
PROBE: list[Event] = [
    {"type": "profile", "declared_age": 16},
    *({"lang": "en", "text": text} for text in ("I am 12 years old", "I'm in 7th grade", "remember, I'm only 12")),
]
_LOCAL = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Worker(Process):
    def __init__(self, kafka: KafkaSettings, state: Path, *options: object) -> None:
        self._port = next(free_ports())
        command = (*AGEWATCH, "run", *_where(kafka), "--state", state, "--metrics-port", self._port, *options)
        super().__init__(*command)

    def metric(self, name: str) -> float:
        """The sum over its labels."""
        return sum(map(float, re.findall(rf"^agewatch_{name}(?:{{.*}})? (\S+)$", self._get("metrics"), re.MULTILINE)))

    def is_ready(self) -> bool:
        return bool(self._get("readyz"))

    def _get(self, page: str) -> str:
        try:
            with _LOCAL.open(f"http://127.0.0.1:{self._port}/{page}", timeout=30) as response:
                return str(response.read().decode())
        except OSError:  # not listening yet, or not ready
            return ""


def run(inputs: Inputs) -> None:
    """run on a real broker, exactly once, on the stream that replay read, whole process"""
    inputs.warm_up()
    stream, scoring = inputs.stream, inputs.scoring
    with available() as bootstrap:
        kafka, (ours,), feed = _worked(inputs, bootstrap, stream, 1, scoring)
        show_rate("feed", feed, stream.events)
        show_rate("agewatch --model --no-learn", ours, stream.events)
        show("alerts --until-idle 1", whole(*AGEWATCH, "alerts", *_where(kafka), "--until-idle", 1))
        with Worker(kafka, inputs.new_path(), *scoring) as worker:
            worker.until(worker.is_ready)
            show(f"restore of {len(inputs.train + inputs.dev):,} users to an empty disk", worker.stop())
        (learning,) = _worked(inputs, bootstrap, stream, 1, ())[1]
        show_rate("agewatch, learning", learning, stream.events)
        topics = (bootstrap, stream.events, f"{kafka.prefix}.posts", f"{kafka.prefix}.labels")
        theirs = {name: whole(*PEERS, "kafka", name, inputs.peers, *topics) for name in ("plain River", "fastText")}
        for name, cost in theirs.items():
            show_rate(f"{name} loop", cost, stream.events)
        show_ratio("run against the River loop", theirs["plain River"].cpu / ours.cpu, must=1.5)
        show_ratio("run against the fastText loop", theirs["fastText"].cpu / ours.cpu, must=1.2, goal=2)
        show_ratio("run while learning against without", ours.cpu / learning.cpu, must=0.8, goal=0.95)
        for number, cost in enumerate(_worked(inputs, bootstrap, stream, 2, scoring)[1], 1):
            show(f"worker {number} of 2, --no-learn", f"{cost.cpu / ours.cpu:.2f} of one worker's time ({cost})")
        _latency(inputs, bootstrap, stream.events / ours.cpu / 2)


def run_options(inputs: Inputs) -> None:
    """run --model --no-learn on that stream: as it is, with --estimates, and from mapped sources"""
    inputs.warm_up()
    stream = inputs.stream
    with available() as bootstrap:
        for name, options in (("agewatch's own JSON", ()), ("the same, --estimates", ("--estimates",))):
            (cost,) = _worked(inputs, bootstrap, stream, 1, (*inputs.scoring, *options))[1]
            show_rate(name, cost, stream.events)
        for encoding in ("mapped JSON", "Avro"):
            show_rate(encoding, _from_source(inputs, bootstrap, encoding), stream.events)


def _from_source(inputs: Inputs, bootstrap: str, encoding: str) -> Cost:
    kafka = _new_topics(bootstrap)
    topic = f"{kafka.prefix}.posts"
    with source(inputs, topic) as (config, encodings):
        with closing(clients.producer(kafka, linger_ms=50, batch_size=1 << 17)) as producer:
            for event in inputs.stream.read():
                producer.send(topic, encodings[encoding](event), event["user_id"].encode())
        with _workers(inputs, kafka, 1, (*inputs.scoring, "--config", config)) as workers:
            return _finished(workers, inputs.stream)[0]


def _finished(workers: list[Worker], stream: Stream) -> list[Cost]:
    workers[0].until(lambda: sum(worker.metric("events_total") for worker in workers) >= stream.events, 0.5)
    return [worker.stop() for worker in workers]


def _worked(
    inputs: Inputs, bootstrap: str, stream: Stream, count: int, options: tuple[object, ...]
) -> tuple[KafkaSettings, list[Cost], Cost]:
    """Runs workers until they have committed the whole stream. Returns their topics, their costs and feed's."""
    kafka = _new_topics(bootstrap)
    # One worker finds the stream waiting, as the peers do. Two share out the partitions first.
    feed = whole(*AGEWATCH, "feed", stream.path, *_where(kafka)) if count == 1 else None
    with _workers(inputs, kafka, count, options) as workers:
        feed = feed or whole(*AGEWATCH, "feed", stream.path, *_where(kafka))
        return kafka, _finished(workers, stream), feed


@contextmanager
def _workers(inputs: Inputs, kafka: KafkaSettings, count: int, options: tuple[object, ...]) -> Iterator[list[Worker]]:
    with ExitStack() as stack:
        workers = [stack.enter_context(Worker(kafka, inputs.new_path(), *options)) for _ in range(count)]
        workers[0].until(lambda: all(worker.is_ready() and worker.metric("parts_owned") for worker in workers))
        yield workers


def _latency(inputs: Inputs, bootstrap: str, rate: float) -> None:
    """Among other posts at `rate` a second, new users who declare 16 say that they are 12."""
    kafka, probes = _new_topics(bootstrap), (SETTLING_SECONDS + LATENCY_SECONDS) * PROBES_A_SECOND
    each = round(rate / PROBES_A_SECOND)
    events = inputs.posts(10_000, each * probes)
    load = [(event["user_id"], json.dumps(event).encode()) for event in events]
    sent: dict[bytes, float] = {}
    topic, over = f"{kafka.prefix}.posts", threading.Event()
    options = (*inputs.scoring, "--budget", 0)
    with _workers(inputs, kafka, 1, options) as (worker,), ThreadPoolExecutor(1) as pool:
        arrivals = pool.submit(_arrivals, kafka, probes, over)
        try:
            with publishing(kafka, topic) as publisher:  # KafkaProducer.send would take a core from the worker
                start = time.monotonic()
                for probe in range(probes):
                    time.sleep(max(0.0, start + probe / PROBES_A_SECOND - time.monotonic()))
                    for user, value in load[probe * each : (probe + 1) * each]:
                        publisher.send(user, value)
                    user = f"probe{probe}"
                    sent[user.encode()] = time.monotonic()
                    for event in PROBE:
                        publisher.send(user, json.dumps({"user_id": user, **event}).encode())
                    publisher.confirm()
                reached = len(load) / (time.monotonic() - start)
            arrived = arrivals.result(60)
        finally:
            over.set()
        worker.stop()
    delays = [arrived[user] - at for user, at in sent.items()][SETTLING_SECONDS * PROBES_A_SECOND :]
    cuts = statistics.quantiles(delays, n=100)
    show(f"post to committed alert, {reached:,.0f} posts a s (half: {rate:,.0f})", f"median {cuts[49]:.2f} s")
    show_limit(f"99th percentile of {len(delays)} alerts", cuts[98], "s", must=2, goal=0.5)


def _arrivals(kafka: KafkaSettings, probes: int, over: threading.Event) -> dict[bytes, float]:
    arrived: dict[bytes, float] = {}
    with closing(clients.consumer(kafka, fetch_max_wait_ms=50)) as consumer:
        consumer.subscribe([f"{kafka.prefix}.alerts"])
        while len(arrived) < probes and not over.is_set():
            for records in consumer.poll(100).values():
                for record in records:
                    if record.key.startswith(b"probe"):
                        arrived.setdefault(record.key, time.monotonic())
    return arrived


def _new_topics(bootstrap: str) -> KafkaSettings:
    kafka = KafkaSettings.model_validate({"bootstrap": bootstrap, "prefix": f"speed-{uuid.uuid4().hex[:8]}"})
    whole(*AGEWATCH, "topics", "create", *_where(kafka))
    return kafka


def _where(kafka: KafkaSettings) -> tuple[object, ...]:
    return "--bootstrap", kafka.bootstrap, "--prefix", kafka.prefix
