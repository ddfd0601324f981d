import json
import tomllib

import pytest
from click.testing import CliRunner
from jsonschema import ValidationError, validate

from agewatch.daemon.cli import main
from agewatch.daemon.demo.network import events
from tests.ops.shell import ROOT, alert


def schema(*subject):
    return json.loads(CliRunner().invoke(main, ["schema", *subject]).output)


def test_each_schema_accepts_real_documents_and_refuses_wrong_ones():
    schemas = schema()
    assert schema("alerts") == schemas["alerts"]
    examples = {
        "events": ({event.get("type"): event for event in events(users=100)}.values(), {"user_id": None}),
        "alerts": ([alert().model_dump(mode="json")], {"kind": "other"}),
        "settings": ([tomllib.loads((ROOT / "deploy/kubernetes/agewatch.toml").read_text())], {"budgit": 1}),
    }
    for subject, (documents, damage) in examples.items():
        for document in documents:
            validate(document, schemas[subject])
        with pytest.raises(ValidationError):
            validate(document | damage, schemas[subject])
