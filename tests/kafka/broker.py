"""Real Apache Kafka brokers on loopback, for tests, benchmarks and trying things out.

`python -m tests.kafka.broker` runs one in the foreground. Its data goes when it stops.
"""

import argparse
import base64
import ctypes
import os
import random
import signal
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.kafka import install

START_SECONDS = 240
PORTS = range(20_000, 32_000)  # below those that the system hands to clients, so that a restart finds its own free
LISTENERS = {"PLAIN": "PLAINTEXT", "TLS": "SSL", "MUTUAL": "SSL", "SASL": "SASL_SSL", "RELAYED": "PLAINTEXT"}
USER, PASSWORD = "agewatch", "only-for-tests"
JAVA_OPTIONS = ("-Xmx768m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-Djava.net.preferIPv4Stack=true")
LOGGING = """\
rootLogger.level=INFO
rootLogger.appenderRef.out.ref=out
appender.out.type=Console
appender.out.name=out
appender.out.layout.type=PatternLayout
appender.out.layout.pattern=%d %p %m%n
"""
QUICK_AND_SMALL = {
    "auto.create.topics.enable": "false",
    "broker.heartbeat.interval.ms": 500,
    "broker.session.timeout.ms": 5000,
    "group.initial.rebalance.delay.ms": 0,
    "group.min.session.timeout.ms": 1000,
    "log.cleaner.backoff.ms": 1000,
    "log.cleaner.dedupe.buffer.size": 8 << 20,
    "log.index.size.max.bytes": 1 << 20,
    "log.segment.delete.delay.ms": 1000,
    "offsets.topic.num.partitions": 3,
    "transaction.abort.timed.out.transaction.cleanup.interval.ms": 1000,
    "transaction.state.log.num.partitions": 3,
}


class Cluster:
    """Brokers that keep their files in `folder`. `secure` adds TLS, mutual TLS and SASL listeners."""

    def __init__(self, folder: Path, nodes: int = 1, *, port: int | None = None, secure: bool = False) -> None:
        self.folder, self.nodes, self.secure = folder, range(nodes), secure
        self._listeners = list(LISTENERS) if secure else ["PLAIN", "RELAYED"]
        free = free_ports()
        self.ports = [{name: next(free) for name in [*self._listeners, "CONTROLLER", "RELAY"]} for _ in self.nodes]
        if port:
            self.ports[0]["PLAIN"] = port
        self._running: dict[int, subprocess.Popen[bytes]] = {}
        logging = folder / "log4j2.properties"
        logging.write_text(LOGGING)
        classes = f"{install.libraries()}/*"
        self._java = [install.java(), *JAVA_OPTIONS, f"-Dlog4j2.configurationFile={logging}", "-cp", classes]
        if secure:
            _make_certificates(folder)
        self._format()

    @contextmanager
    def started(self) -> Iterator[None]:
        """Run every node. An error raised meanwhile also tells how each node fared."""
        try:
            self.start()
            yield
        except Exception as error:
            for node, process in self._running.items():
                state = "is running" if process.poll() is None else f"ended with code {process.returncode}"
                error.add_note(f"Kafka node {node} {state}. Its log ends:\n{self._log(node)[-6000:]}")
            raise
        finally:
            for node in list(self._running):
                self.kill(node)

    @property
    def bootstrap(self) -> str:
        return self.address("PLAIN")

    def address(self, listener: str) -> str:
        return ",".join(f"127.0.0.1:{ports[listener]}" for ports in self.ports)

    def start(self, *, wait: bool = True) -> None:
        """Start every node that is not running."""
        for node in set(self.nodes) - self._running.keys():
            with (self.folder / f"{node}.log").open("wb") as log:
                self._running[node] = spawn([*self._java, "kafka.Kafka", self._settings_file(node)], log.fileno())
        deadline = time.monotonic() + START_SECONDS
        for node in self.nodes if wait else ():
            while not self._is_ready(node):
                if self._running[node].poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"the Kafka broker did not start:\n{self._log(node)[-3000:]}")
                time.sleep(0.2)

    def kill(self, node: int) -> None:
        process = self._running.pop(node)
        process.kill()
        process.wait()

    @contextmanager
    def frozen(self, node: int) -> Iterator[None]:
        self._running[node].send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self._running[node].send_signal(signal.SIGCONT)

    def _log(self, node: int) -> str:
        return (self.folder / f"{node}.log").read_text(errors="replace")

    def _is_ready(self, node: int) -> bool:
        """Whether the node lists every broker (Metadata, version 1). It answers well before it knows the others."""
        with (
            suppress(OSError),
            socket.create_connection(("127.0.0.1", self.ports[node]["PLAIN"]), 2) as connection,
            connection.makefile("rb") as answer,
        ):
            connection.sendall(bytes.fromhex("0000000e 0003 0001 00000001 ffff 00000000"))
            return int.from_bytes(answer.read(12)[8:]) == len(self.nodes)  # after the size and the request's id
        return False

    def _settings_file(self, node: int) -> str:
        return str(self.folder / f"{node}.properties")

    def _format(self) -> None:
        cluster_id = base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")
        users = ["--add-scram", f"SCRAM-SHA-512=[name={USER},password={PASSWORD}]"] if self.secure else []
        for node in self.nodes:
            file = self._settings_file(node)
            Path(file).write_text("".join(f"{key}={value}\n" for key, value in self._settings(node).items()))
            command = [*self._java, "kafka.tools.StorageTool", "format", f"--cluster-id={cluster_id}", "-c", file]
            done = subprocess.run([*command, *users], capture_output=True, text=True)
            if done.returncode:
                raise RuntimeError(
                    f"the broker's storage could not be formatted:\n{(done.stdout + done.stderr)[-3000:]}"
                )

    def _settings(self, node: int) -> dict[str, object]:
        listeners = {name: f"{name}://127.0.0.1:{port}" for name, port in self.ports[node].items()}
        advertised = listeners | {"RELAYED": listeners.pop("RELAY").replace("RELAY", "RELAYED")}  # see relay.py
        protocols = LISTENERS | {"CONTROLLER": "PLAINTEXT"}
        replicas = min(3, len(self.nodes))
        settings: dict[str, object] = {
            **QUICK_AND_SMALL,
            "node.id": node,
            "process.roles": "broker,controller",
            "log.dirs": self.folder / f"{node}.data",
            "listeners": ",".join(listeners.values()),
            "advertised.listeners": ",".join(advertised[name] for name in self._listeners),
            "listener.security.protocol.map": ",".join(f"{name}:{protocols[name]}" for name in listeners),
            "inter.broker.listener.name": "PLAIN",
            "controller.listener.names": "CONTROLLER",
            "controller.quorum.voters": ",".join(f"{n}@127.0.0.1:{self.ports[n]['CONTROLLER']}" for n in self.nodes),
            "offsets.topic.replication.factor": replicas,
            "transaction.state.log.replication.factor": replicas,
            "transaction.state.log.min.isr": max(1, replicas - 1),
        }
        if self.secure:
            login = "org.apache.kafka.common.security.{}LoginModule required {};"
            settings |= {
                "ssl.keystore.type": "PEM",
                "ssl.keystore.location": self.folder / "broker.pem",
                "ssl.truststore.type": "PEM",
                "ssl.truststore.location": self.folder / "ca.pem",
                "listener.name.mutual.ssl.client.auth": "required",
                "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-512,OAUTHBEARER",
                "listener.name.sasl.oauthbearer.sasl.jaas.config": login.format("oauthbearer.OAuthBearer", ""),
                "listener.name.sasl.oauthbearer.connections.max.reauth.ms": 3_600_000,  # so sessions end with tokens
                "listener.name.sasl.plain.sasl.jaas.config": login.format("plain.Plain", f'user_{USER}="{PASSWORD}"'),
                "listener.name.sasl.scram-sha-512.sasl.jaas.config": login.format("scram.Scram", ""),
            }
        return settings


@contextmanager
def running(nodes: int = 1, *, port: int | None = None, secure: bool = False) -> Iterator[Cluster]:
    """A started cluster in a temporary folder. Raises `install.NoBroker` where none can be had."""
    with tempfile.TemporaryDirectory(prefix="agewatch-kafka-") as folder:
        cluster = Cluster(Path(folder), nodes, port=port, secure=secure)
        with cluster.started():
            yield cluster


@contextmanager
def available() -> Iterator[str]:
    """The address of the running broker that KAFKA_BOOTSTRAP names, or else of a new one."""
    if bootstrap := os.environ.get("KAFKA_BOOTSTRAP"):
        yield bootstrap
    else:
        with running() as cluster:
            yield cluster.bootstrap


def free_ports() -> Iterator[int]:
    """TCP ports that nothing listens on, and that no other caller gets while this process lives.

    A server may open its port much later, or restart. So the UDP port of the same number is held as a lock.
    """
    for port in random.SystemRandom().sample(PORTS, len(PORTS)):
        with socket.socket() as probe, socket.socket(type=socket.SOCK_DGRAM) as lock:
            try:
                lock.bind(("127.0.0.1", port))
                probe.bind(("127.0.0.1", port))
            except OSError:
                continue
            lock.detach()
        yield port


def spawn(command: list[str], output: int, env: dict[str, str] | None = None) -> subprocess.Popen[bytes]:
    """Start a process that, on Linux, ends with the calling thread even when that is killed."""
    prctl = getattr(ctypes.CDLL(None), "prctl", None)
    set_parent_death_signal = 1
    tie = (lambda: prctl(set_parent_death_signal, int(signal.SIGKILL))) if prctl else None
    return subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, env=env, preexec_fn=tie)


def _make_certificates(folder: Path) -> None:
    """ca.pem signs broker.pem and client.pem, which hold their keys too. client.key is encrypted with PASSWORD."""
    import trustme
    from cryptography.hazmat.primitives import serialization as forms

    authority = trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    for name in ("broker", "client"):
        issued = authority.issue_cert("127.0.0.1")
        key = forms.load_pem_private_key(issued.private_key_pem.bytes(), None)
        plain = key.private_bytes(forms.Encoding.PEM, forms.PrivateFormat.PKCS8, forms.NoEncryption())
        (folder / f"{name}.pem").write_bytes(plain + issued.cert_chain_pems[0].bytes())
    locked = forms.BestAvailableEncryption(PASSWORD.encode())
    (folder / "client.key").write_bytes(key.private_bytes(forms.Encoding.PEM, forms.PrivateFormat.PKCS8, locked))


def main() -> None:
    parser = argparse.ArgumentParser(description="Run Apache Kafka on loopback until interrupted.")
    parser.add_argument("--port", type=int, default=9092, help="0 takes a free one (default: 9092)")
    parser.add_argument("--nodes", type=int, default=1)
    parser.add_argument("--install", action="store_true", help="only install the broker")
    arguments = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        if arguments.install:
            print(f"Kafka is in {install.libraries()}, and Java is {install.java()}")
            return
        socket.create_server(("127.0.0.1", arguments.port)).close()  # a port in use is best refused before Java starts
        with suppress(KeyboardInterrupt), running(arguments.nodes, port=arguments.port) as cluster:
            print(f"Kafka is ready at {cluster.bootstrap}; Ctrl-C stops it and deletes its data", flush=True)
            signal.pause()
    except (install.NoBroker, OSError) as error:
        sys.exit(f"No Kafka broker: {error}")


if __name__ == "__main__":
    main()
