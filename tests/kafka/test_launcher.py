import sys

import pytest

from tests.kafka.broker import free_ports
from tests.kafka.fixtures import cluster_or_skip
from tests.ops.shell import run


@pytest.mark.parametrize(("ci", "outcome"), [("", pytest.skip.Exception), ("true", pytest.fail.Exception)])
def test_no_broker_skips_except_in_ci(monkeypatch, tmp_path, ci, outcome):
    monkeypatch.setenv("KAFKA_HOME", str(tmp_path))
    monkeypatch.setenv("CI", ci)
    with pytest.raises(BaseException, match="holds no libs") as raised, cluster_or_skip():
        pass
    assert raised.type is outcome


def test_a_port_that_is_not_open_yet_goes_to_no_other_process():
    mine = next(free_ports())
    ask = f"from tests.kafka import broker; broker.PORTS = [{mine}]; print(list(broker.free_ports()))"
    assert run(sys.executable, "-c", ask) == "[]\n"


def test_an_error_beside_a_cluster_shows_the_brokers_log():
    with pytest.raises(TimeoutError) as raised, cluster_or_skip():
        raise TimeoutError
    (note,) = raised.value.__notes__
    assert note.startswith("Kafka node 0 is running. Its log ends:")
