import pytest

from tests.kafka.fixtures import cluster_or_skip


@pytest.mark.parametrize(("ci", "outcome"), [("", pytest.skip.Exception), ("true", pytest.fail.Exception)])
def test_no_broker_skips_except_in_ci(monkeypatch, tmp_path, ci, outcome):
    monkeypatch.setenv("KAFKA_HOME", str(tmp_path))
    monkeypatch.setenv("CI", ci)
    with pytest.raises(BaseException, match="holds no libs") as raised, cluster_or_skip():
        pass
    assert raised.type is outcome
