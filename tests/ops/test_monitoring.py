"""A worker and a forwarder with no rights but those of acls.sh, watched by a real Prometheus."""

import json
import os
import shlex
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from urllib.parse import urlencode

import pytest
import yaml

from tests.kafka import install
from tests.kafka.broker import JAVA_OPTIONS, Cluster, free_ports
from tests.kafka.fixtures import without
from tests.ops.shell import AGEWATCH, ROOT, SECRET, environment, eventually, page, run, started, tool

ROLES = ("worker", "forwarder", "publisher")
DASHBOARD = json.loads((ROOT / "deploy/grafana/dashboard.json").read_text())


class Guarded(Cluster):
    """Enforces ACLs on its SASL port, where each role is a user whose password is its name."""

    def _settings(self, node):
        users = " ".join(f'user_{role}="{role}"' for role in ROLES)
        return super()._settings(node) | {
            "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "super.users": "User:ANONYMOUS",
            "listener.name.sasl.plain.sasl.jaas.config": (
                f"org.apache.kafka.common.security.plain.PlainLoginModule required {users};"
            ),
        }


@pytest.fixture(scope="module")
def login(tmp_path_factory):
    """The environment of each role."""
    folder = tmp_path_factory.mktemp("guarded")
    try:
        cluster = Guarded(folder, secure=True)
    except install.NoBroker as error:
        without(error)
    java = [install.java(), *JAVA_OPTIONS, "-cp", f"{install.libraries()}/*"]
    (folder / "kafka-acls.sh").write_text(f'#!/bin/sh\nexec {shlex.join(map(str, java))} kafka.admin.AclCommand "$@"')
    (folder / "kafka-acls.sh").chmod(0o755)

    def grant(role):
        command = [ROOT / "deploy/kafka/acls.sh", role, f"User:{role}", "--bootstrap-server", cluster.bootstrap]
        run(*command, env=os.environ | {"PATH": f"{folder}:{os.environ['PATH']}", "PREFIX": "agewatch"})

    with cluster.started():
        with ThreadPoolExecutor() as pool:
            list(pool.map(grant, ROLES))
        secure = {"bootstrap": cluster.address("SASL"), "ssl_cafile": folder / "ca.pem"}
        logins = {role: environment(**secure, sasl_username=role, sasl_password=role) for role in ROLES}
        run(*AGEWATCH, "topics", "create", "--partitions", "2", env=logins["worker"])
        yield logins


def test_doctor_passes_with_a_workers_rights_and_names_the_acls_without_them(login, tmp_path):
    doctor = [*AGEWATCH, "doctor", "--state", tmp_path]
    assert "ok    transactions" in run(*doctor, env=login["worker"])
    refused = subprocess.run(doctor, env=login["publisher"], capture_output=True, text=True)
    assert refused.returncode == 1
    assert "ACLs" in refused.stdout


def test_every_query_of_the_dashboard_finds_data(login, receiver, tmp_path):
    free = free_ports()
    ports = {name: next(free) for name in ("agewatch", "agewatch-forward", "prometheus")}
    jobs = [{"job_name": job, "static_configs": [{"targets": [f"127.0.0.1:{ports[job]}"]}]} for job in list(ports)[:2]]
    config = {"global": {"scrape_interval": "500ms"}, "scrape_configs": jobs}
    (tmp_path / "prometheus.yml").write_text(yaml.safe_dump(config))
    forwarding = login["forwarder"] | {"AGEWATCH_WEBHOOK_URL": receiver.url, "AGEWATCH_WEBHOOK_SECRET": SECRET}
    working = login["worker"] | {"AGEWATCH_BUDGET": "0", "AGEWATCH_SAMPLE_RATE": "0.5", "AGEWATCH_ESTIMATES": "true"}

    def ask(path, **parameters):
        return json.loads(page(ports["prometheus"], f"/api/v1/{path}?{urlencode(parameters)}"))["data"]

    def empty():
        queries = [target["expr"] for panel in DASHBOARD["panels"] for target in panel.get("targets", ())]
        filled = [query.replace("$job", "agewatch").replace("$__rate_interval", "5m") for query in queries]
        return [
            query
            for query in filled
            if all(series["value"][1] == "NaN" for series in ask("query", query=query)["result"])
        ]

    with ExitStack() as stack:
        commands = [
            ([tool("prometheus"), f"--web.listen-address=127.0.0.1:{ports['prometheus']}", "--log.level=warn",
              "--config.file=prometheus.yml", "--storage.tsdb.path=data"], None),
            ([*AGEWATCH, "run", "--state", "state", "--metrics-port", str(ports["agewatch"])], working),
            ([*AGEWATCH, "forward", "webhook", "--metrics-port", str(ports["agewatch-forward"])], forwarding),
        ]  # fmt: skip
        with (tmp_path / "log").open("w") as log:
            processes = [
                stack.enter_context(started(*each, env=env, cwd=tmp_path, stderr=log)) for each, env in commands
            ]
        eventually(lambda: ask("label/job/values", **{"match[]": "agewatch_events_total"}) == ["agewatch"], *processes)
        run(*AGEWATCH, "feed", "-", input=run(*AGEWATCH, "demo", "--events"), env=login["publisher"])
        user = eventually(lambda: receiver.requests, *processes)[0].json["data"]["user_id"]
        eventually(lambda: "serving model" in (tmp_path / "log").read_text(), *processes)  # so that style is scored
        run(*AGEWATCH, "label", user, "--age", "12", env=login["publisher"])
        try:
            eventually(lambda: not empty(), *processes)
        finally:
            assert empty() == []
    assert "catalogue" not in (tmp_path / "log").read_text()
