import logging
import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

ROOT = Path(__file__).resolve().parent.parent

pytest_plugins = ["tests.kafka.fixtures"]

settings.register_profile(
    "agewatch", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("agewatch")

# The settings of whoever runs the tests must not reach the commands under test.
for variable in [name for name in os.environ if name.upper().startswith("AGEWATCH_")]:
    del os.environ[variable]


@pytest.fixture(autouse=True)
def own_log_handlers():
    """A command run in this process points the logs at a stream that closes with its test."""
    yield
    for handler in [each for each in logging.root.handlers if type(each) is logging.StreamHandler]:
        logging.root.removeHandler(handler)


@pytest.fixture(scope="session")
def shared_data():
    """The research corpora, which may not be redistributed and so are not in the repository."""
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the research corpora are not in ../shared/data")
    return folder
