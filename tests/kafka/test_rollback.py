import json

from click.testing import CliRunner

from agewatch.daemon.cli import main
from agewatch.daemon.demo import network
from tests.kafka.workers import WorkerProcess, until


def models(*arguments, state):
    result = CliRunner().invoke(main, ["models", *arguments, "--state", str(state)])
    assert result.exit_code == 0, result.output
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_a_running_worker_rolls_back_and_resumes(deployment, tmp_path):
    events = list(network.events(users=400))
    with WorkerProcess(deployment.settings, tmp_path / "state") as worker:
        worker.wait_until_ready()
        for count, half in enumerate((events[:5000], events[5000:]), 1):
            deployment.send(half)
            until(lambda count=count: len(models("list", "--json", state=worker.state)) >= count)
        models("rollback", first := models("list", "--json", state=worker.state)[-1]["version"], state=worker.state)
        assert until(lambda: worker.metric("model_info", version=first)) == 1
        assert models("list", "--json", state=worker.state)[-1]["status"] == "held"
        models("resume", state=worker.state)
        assert "held" not in [each["status"] for each in models("list", "--json", state=worker.state)]
