"""The schemas accept what the engine accepts, and refuse what it refuses."""

import json

from conftest import SCHEMAS, call, decoded, schema
from jsonschema import Draft202012Validator


def verified_grants(requests):
    for _, request, answer in requests:
        grant = answer.get("ok", {}).get("grant") or {}
        if "id" in grant:
            yield decoded(request["grants"][grant["index"]])


def test_each_is_a_schema():
    for each in SCHEMAS.values():
        Draft202012Validator.check_schema(each)


def test_a_request_is_valid_exactly_when_it_gets_a_decision(requests):
    validator = schema("authorize-request")
    assert [case["name"] for case, request, _ in requests if validator.is_valid(request) != ("ok" in case)] == []
    assert sum("error" in case for case, _, _ in requests) > 30


def test_decisions(requests):
    validator = schema("decision")
    decisions = [answer["ok"] for _, _, answer in requests if "ok" in answer]
    for decision in decisions:
        validator.validate(decision)
    reasons = {decision["reason"] for decision in decisions}
    waived = {
        word for decision in decisions for word in (decision["approval"] or {}).get("waives", []) if ":" not in word
    }
    assert reasons | waived == set(validator.schema["properties"]["reason"]["enum"])


def test_verified_grants_and_proofs(requests):
    validator = schema("grant")
    for blocks in verified_grants(requests):
        validator.validate(blocks)
    assert not validator.is_valid(blocks + blocks)

    allowed = [request for _, request, answer in requests if answer.get("ok", {}).get("decision") == "ALLOW"]
    proofs = [request["proof"] for request in allowed if request.get("proof")]
    assert proofs and all(map(schema("proof").is_valid, proofs))


def test_a_caveat_is_valid_exactly_when_it_is_well_formed(requests):
    written = {json.dumps(c) for blocks in verified_grants(requests) for block in blocks for c in block["p"]["caveats"]}
    caveats = [json.loads(caveat) for caveat in sorted(written)]
    answers = call("check_caveats", ([caveat] for caveat in caveats))
    validator = schema("caveat")
    differing = [
        answer for c, answer in zip(caveats, answers, strict=True) if validator.is_valid(c) != ("ok" in answer)
    ]

    beyond_json_schema = ("must differ", "ascend", "twice")
    assert [
        a for a in differing if not any(rule in a.get("error", {}).get("message", "") for rule in beyond_json_schema)
    ] == []
    assert sum("error" in answer for answer in answers) > 50


def test_statements_that_authorize_reads(requests):
    tokens = sorted(
        {token for case, request, _ in requests if "ok" in case for token in request.get("statements") or []}
    )
    validator, seen = schema("statement"), set()
    for token, answer in zip(tokens, call("read_statement", tokens), strict=True):
        typ = answer.get("ok", {}).get("typ")
        if typ in ("approval", "approver", "signer", "standing", "clearance"):
            validator.validate(decoded(token))
            seen.add(typ)
        elif "statement: body" in answer.get("error", {}).get("message", ""):
            assert not validator.is_valid(decoded(token))
            seen.add("malformed")
    assert len(seen) == 6
