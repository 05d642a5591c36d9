import base64
import json
import os
import subprocess
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator
from referencing import Registry, Resource

ROOT = Path(__file__).parents[3]
SCHEMAS = {path.name: json.loads(path.read_text()) for path in (ROOT / "vectors/schemas/v1").glob("*.json")}
REGISTRY = Registry().with_resources((name, Resource.from_contents(schema)) for name, schema in SCHEMAS.items()).crawl()
PARLEY = os.environ["PARLEY"]


def schema(name):
    return Draft202012Validator(SCHEMAS[f"{name}.json"], registry=REGISTRY)


def decoded(token):
    return json.loads(base64.urlsafe_b64decode(token.split(".", 1)[1] + "=="))


def call(op, inputs):
    lines = "".join(f"{op} {json.dumps(each)}\n" for each in inputs).encode()
    answers = subprocess.run([PARLEY, "call"], input=lines, stdout=subprocess.PIPE, check=True).stdout
    return [json.loads(answer) for answer in answers.splitlines()]


@pytest.fixture(scope="session")
def requests():
    """The vectors' requests with their cases, except those whose fault is in the JSON text itself."""
    cases = [case for path in (ROOT / "vectors").glob("*.json") for case in json.loads(path.read_text())]
    cases = [case for case in cases if case["op"] == "authorize"]
    lines = "".join(f"authorize {case['input']}\n" for case in cases).encode()
    answers = subprocess.run([PARLEY, "call"], input=lines, stdout=subprocess.PIPE, check=True).stdout.splitlines()
    answered = zip(cases, map(json.loads, answers), strict=True)
    return [
        (case, json.loads(case["input"]), answer)
        for case, answer in answered
        if "invalid JSON" not in answer.get("error", {}).get("message", "")
    ]
