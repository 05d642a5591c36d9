"""The request's shape, its proof, and the choice among several grants."""

from .decisions import (
    ASK,
    COMMIT,
    EVERY_VERB,
    GRANTED,
    HASH,
    SERVICE,
    Decisions,
    action,
    buy,
    cap,
    commit,
    forbidden,
    request,
    unauthorized,
    waiting,
)
from .suite import MAX_SAFE, Json, Object, Raw, spell, without
from .wire import AGENT, NOW, PRINCIPAL, STRANGER, SUBAGENT, grant, spare_bit

suite = Decisions()
OPEN = grant()
GOOD = request([], COMMIT)
PROOF = AGENT.prove(SERVICE, "COMMIT", HASH)


def bad(field: str, name: str, given: Json) -> None:
    suite.bad(f"{field}: {name}", "authorize", given, field)


suite.bad("not an object", "authorize", [GOOD])
suite.bad("a repeated key", "authorize", Raw(spell(GOOD)[:-1] + f',"now":{NOW}}}'))
suite.bad(
    "a repeated key in args", "authorize", Raw(spell(request([], commit(args={"a": 1, "b": 2}))).replace('"b"', '"a"'))
)
for field in ["now", "trust", "grants", "action", "holder", "usage"]:
    bad(field, "absent", without(GOOD, field))
for field in ["service", "verb", "capability", "hash", "risk"]:
    bad(f"action.{field}", "absent", GOOD | {"action": without(COMMIT, field)})
bad("proof", "beside holder", GOOD | {"proof": PROOF})
bad("proof", "not an object", without(GOOD, "holder") | {"proof": "x"})
bad("grants", "33 of them", GOOD | {"grants": [""] * 33})
bad("statements", "33 of them", GOOD | {"statements": [""] * 33})
bad("action.risk", "checked though ASK ignores it", request([], action("ASK", risk="none")))

FAULTS: list[tuple[str, Object]] = [
    ("extra", {"extra": 1}),
    ("__proto__", {"__proto__": {}}),
    ("now", {"now": "1"}),
    ("now", {"now": 1.5}),
    ("now", {"now": None}),
    ("now", {"now": MAX_SAFE + 1}),
    ("trust", {"trust": PRINCIPAL.key}),
    ("trust[0]", {"trust": [PRINCIPAL.key + "="]}),
    ("trust[1]", {"trust": [PRINCIPAL.key, spare_bit(AGENT.key)]}),
    ("holder", {"holder": AGENT.key.removeprefix("ed25519:")}),
    ("grants", {"grants": "pg1."}),
    ("grants[0]", {"grants": [1]}),
    ("statements[0]", {"statements": [{}]}),
    ("usage", {"usage": None}),
    ("usage", {"usage": []}),
    ("usage", {"usage": {"c": -1}}),
    ("usage", {"usage": {"c": 0.5}}),
    ("standing", {"standing": {}}),
    ("standing[0].principal", {"standing": [{}]}),
    ("standing[0].principal", {"standing": [{"principal": "me"}]}),
]
RECORD_FAULTS: list[tuple[str, Object]] = [
    ("by", {"by": "them"}),
    ("revoked", {"revoked": ["ed25519:x"]}),
    ("paused", {"paused": ["agent"]}),
    ("restricted", {"restricted": [spare_bit(AGENT.key)]}),
    ("disconnected", {"disconnected": SERVICE}),
    ("payments_disabled", {"payments_disabled": 1}),
    ("pause", {"pause": []}),
]
ACTION_FAULTS: list[tuple[str, Object]] = [
    ("extra", {"extra": 1}),
    ("service", {"service": 1}),
    ("verb", {"verb": "HELLO"}),
    ("verb", {"verb": "commit"}),
    ("risk", {"risk": "constructor"}),
    ("target", {"target": 1}),
    ("cost", {"cost": 5}),
    ("cost.amount", {"cost": {"amount": -1, "currency": "USD"}}),
    ("cost.amount", {"cost": {"amount": 12.5, "currency": "USD"}}),
    ("cost.amount", {"cost": {"amount": MAX_SAFE + 1, "currency": "USD"}}),
    ("cost.currency", {"cost": {"amount": 1}}),
    ("cost.tip", {"cost": {"amount": 1, "currency": "USD", "tip": 1}}),
    ("classes", {"classes": ["read"]}),
    ("classes", {"classes": ["write", "admin"]}),
    ("resources", {"resources": "a"}),
    ("contacts[1]", {"contacts": ["a", None]}),
    ("category", {"category": ["a"]}),
    ("country", {"country": 1}),
    ("args", {"args": []}),
]
for field, changes in FAULTS:
    bad(field, spell(changes), GOOD | changes)
for field, changes in RECORD_FAULTS:
    bad(f"standing[0].{field}", spell(changes), GOOD | {"standing": [{"principal": PRINCIPAL.key} | changes]})
for field, changes in ACTION_FAULTS:
    bad(f"action.{field}", spell(changes), GOOD | {"action": COMMIT | changes})

NULL_FACTS = dict.fromkeys("target hash risk cost classes resources contacts category country args".split())
NULL_FIELDS = {"holder": AGENT.key, "proof": None, "usage": None, "standing": None, "statements": None}
suite.judge("null is absent", OPEN, ASK | NULL_FACTS, GRANTED, **NULL_FIELDS)
suite.holds(
    "integers are judged by value", {"per": cap(5)}, commit(cost={"amount": 5.0, "currency": "USD"}), now=NOW + 0.0
)
suite.holds("facts that the verb does not use are ignored", {"per": cap(5)}, buy(6, verb="ASK", classes=["delete"]))
suite.judge("32 statements, none of them good", OPEN, ASK, GRANTED, statements=["ps1."] * 32)

for act in EVERY_VERB:
    verb = act["verb"]
    target = HASH if act is COMMIT else act["capability"]
    suite.judge(f"proof: {verb}", OPEN, act, GRANTED, proof=AGENT.prove(SERVICE, verb, target))
UNDO_R1 = action("UNDO", target="r_1")
BAD_PROOF, STALE_PROOF = unauthorized("bad_proof").by(None), unauthorized("stale_proof").by(None)
suite.judge("proof: over the target", OPEN, UNDO_R1, GRANTED, proof=AGENT.prove(SERVICE, "UNDO", "r_1"))
suite.judge("proof: not over the target", OPEN, UNDO_R1, BAD_PROOF, proof=AGENT.prove(SERVICE, "UNDO", "shop.order"))
suite.judge("proof: COMMIT ignores a target", OPEN, commit(target="t"), GRANTED, proof=PROOF)
suite.judge("proof: ts by value", OPEN, COMMIT, GRANTED, proof=PROOF | {"ts": NOW + 0.0})
suite.judge(
    "proof: by another key", OPEN, COMMIT, unauthorized("wrong_holder"), proof=STRANGER.prove(SERVICE, "COMMIT", HASH)
)
for skew, outcome in [(-301, STALE_PROOF), (-300, GRANTED), (300, GRANTED), (301, STALE_PROOF)]:
    suite.judge(f"proof: {skew:+} s", OPEN, COMMIT, outcome, proof=AGENT.prove(SERVICE, "COMMIT", HASH, NOW + skew))
suite.judge("proof: stale comes before bad", "x", COMMIT, STALE_PROOF, proof=PROOF | {"ts": 0, "sig": "x"})
for name, proof in {
    "for another service": AGENT.prove("other.example", "COMMIT", HASH),
    "for another verb": AGENT.prove(SERVICE, "ASK", HASH),
    "for another hash": AGENT.prove(SERVICE, "COMMIT", "h2"),
    "a changed ts": PROOF | {"ts": NOW + 1},
    "a changed key": PROOF | {"key": SUBAGENT.key},
    "empty": {},
    "no sig": without(PROOF, "sig"),
    "an extra key": PROOF | {"aud": SERVICE},
    "a ts that is text": PROOF | {"ts": str(NOW)},
    "a fractional ts": PROOF | {"ts": 0.5},
    "an unsafe ts": PROOF | {"ts": MAX_SAFE + 1},
    "spare bits in the key": PROOF | {"key": spare_bit(AGENT.key)},
    "spare bits in sig": PROOF | {"sig": spare_bit(PROOF["sig"])},
    "a padded sig": PROOF | {"sig": PROOF["sig"] + "=="},
}.items():
    suite.judge(f"proof: {name}", "x", COMMIT, BAD_PROOF, proof=proof)
suite.judge("no grants", [], ASK, unauthorized("no_grant").by(None))
suite.judge("no grants comes before a bad proof", [], ASK, unauthorized("no_grant").by(None), proof={})

EXP, PER, RISK = {"exp": NOW}, {"per": cap(5)}, {"risk": "low"}
EXPIRED, SMALL, CAREFUL, FOREIGN = grant(EXP), grant(PER), grant(RISK), grant(by=STRANGER)
BOLD = buy(6, risk="high")
suite.judge("several: the first that passes", ["x", EXPIRED, SMALL, OPEN, grant(nonce="m")], BOLD, GRANTED.by(3))
suite.judge("several: else the first waiting", ["x", EXPIRED, CAREFUL, SMALL], BOLD, waiting("risk", RISK).by(2))
suite.judge(
    "several: else the first forbidden", [FOREIGN, EXPIRED, grant({"svc": []})], BOLD, forbidden("exp", EXP).by(1)
)
suite.judge("several: else the first unauthorized", [FOREIGN, "x"], BOLD, unauthorized("untrusted"))
suite.judge("several: the 32nd passes", [*[""] * 31, OPEN], ASK, GRANTED.by(31))
suite.judge("several: trusted principals", FOREIGN, ASK, GRANTED, trust=[PRINCIPAL.key, STRANGER.key])
