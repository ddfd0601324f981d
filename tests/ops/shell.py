"""What an operator does: run commands, read pages, and wait."""

import base64
import os
import shutil
import signal
import subprocess
import sys
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from agewatch.daemon.alerts import Alert
from tests.kafka.workers import until

ROOT = Path(__file__).resolve().parents[2]
BIN = Path(sys.executable).parent
AGEWATCH = [sys.executable, "-m", "agewatch.daemon"]
KEY = b"a signing key that is only for tests"
SECRET = "whsec_" + base64.b64encode(KEY).decode()
PATIENCE = 240


def alert(id="a1", user_id="u1", **changes):
    reasons = [
        {"code": "stated_age", "detail": "says they are 12", "post_ids": ["u1-7"]},
        {"code": "style", "detail": "writes like an adult", "against": True},
    ]
    fields = {
        "case_id": "c1", "status": "open", "kind": "under_minimum_age", "time": "2026-03-04T10:00:00Z", "score": 2.1,
        "probability": 0.62, "declared_age": 16, "minimum_age": 14, "reasons": reasons, "model_version": "m1",
    }  # fmt: skip
    return Alert(id=id, user_id=user_id, **fields | changes)


def tool(name):
    """The path of a checking tool. Where it is missing the test skips, or fails in CI."""
    path = shutil.which(name, path=os.pathsep.join([str(BIN), str(ROOT / ".cache/tools/bin"), os.environ["PATH"]]))
    if not path and os.environ.get("CI", "").lower() in ("true", "1"):
        pytest.fail(f"CI needs {name}")
    return path or pytest.skip(f"{name} is not installed")


def environment(**settings):
    return os.environ | {f"AGEWATCH_{name.upper()}": str(value) for name, value in settings.items()}


def run(*command, cwd=ROOT, **options):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=3 * PATIENCE, **options)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


@contextmanager
def started(*command, **options):
    """A process that is killed at the end, with all that it started."""
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, start_new_session=True, **options) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def page(port, path):
    with urllib.request.urlopen(f"http://127.0.0.1:{port}{path}", timeout=PATIENCE) as answer:
        return answer.read().decode()


def eventually(condition, *processes):
    """The first true result. A server that does not answer yet counts as false; a process that ends is a failure."""

    def look():
        assert all(process.poll() is None for process in processes), "a process ended early"
        with suppress(OSError):
            return condition()

    return until(look, PATIENCE, pause=0.3)
