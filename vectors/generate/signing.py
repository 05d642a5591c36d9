"""The ops that take a seed, and `inspect`."""

from .suite import MAX_SAFE, Json, Object, Raw, Suite, spell, without
from .wire import AGENT, NOW, PHONE, PRINCIPAL, STRANGER, SUBAGENT, Grant, b64, digest, grant, spare_bit

suite = Suite()

# RFC 8032, section 7.1, test 1.
RFC_SEED = b64(bytes.fromhex("9d61b19deffd5a60ba844af492ec2cc44449c5697b326919703bac031cae7f60"))
RFC_KEY = b64(bytes.fromhex("d75a980182b10ab7d54bfed3c964073a0ee172f3daa62325af021a68f707511a"))
suite.ok("public_key: RFC 8032", "public_key", {"seed": RFC_SEED}, f"ed25519:{RFC_KEY}")
suite.ok("public_key: the agent's", "public_key", {"seed": AGENT.seed}, AGENT.key)
for name, seed in {
    "short": b64(bytes(31)),
    "long": b64(bytes(33)),
    "padded": AGENT.seed + "=",
    "spare bits": spare_bit(AGENT.seed),
    "the other alphabet": "+" + AGENT.seed[1:],
    "a number": 1,
}.items():
    suite.bad(f"public_key: seed: {name}", "public_key", {"seed": seed}, "seed")

for aud, verb, target, ts in [
    ("shop.example", "COMMIT", "h1", NOW),
    ("é\n", "INTENT", 'auto:"🌲":1', 0),
    ("", "ASK", "", MAX_SAFE),
]:
    given = {"seed": AGENT.seed, "aud": aud, "verb": verb, "target": target, "ts": ts}
    suite.ok(f"prove: {verb}", "prove", given, AGENT.prove(aud, verb, target, ts))

CAVEATS: list[Json] = [{"svc": ["shop.example"]}, {"per": {"max": 4000, "currency": "USD"}}]
ODD: list[Json] = [{"🌲": 1, "\uff5a": None}, 7, {"exp": "soon"}]
ROOT = grant(*CAVEATS)
CHILD = ROOT.delegate({"exp": NOW + 60})
FORGED = Grant([STRANGER.sign(ROOT.blocks[0]["p"])], PRINCIPAL, AGENT)
MISLINKED = Grant([grant().blocks[0], CHILD.blocks[1]], PRINCIPAL, SUBAGENT)

PROVE = {"seed": AGENT.seed, "aud": "a", "verb": "ASK", "target": "t", "ts": NOW}
ISSUE = {"seed": PRINCIPAL.seed, "holder": AGENT.key, "caveats": CAVEATS, "iat": NOW, "nonce": "n"}
DELEGATE = {"seed": AGENT.seed, "token": ROOT.token, "holder": SUBAGENT.key, "caveats": [{"exp": NOW + 60}], "iat": NOW}
STATE = {"seed": PRINCIPAL.seed, "typ": "approver", "iat": NOW, "exp": NOW + 600, "body": {"key": PHONE.key}}

suite.ok("issue: a grant", "issue", ISSUE, ROOT.token)
suite.ok("issue: no caveats", "issue", ISSUE | {"caveats": [], "nonce": "é\n"}, grant(nonce="é\n").token)
suite.ok("issue: any caveats", "issue", ISSUE | {"caveats": ODD}, grant(*ODD).token)
suite.ok(
    "issue: numbers by value", "issue", ISSUE | {"caveats": [{"exp": 1.0}], "iat": NOW + 0.0}, grant({"exp": 1}).token
)
suite.bad("issue: a caveat with no canonical form", "issue", ISSUE | {"caveats": [{"exp": 1.5}]})
suite.bad("issue: a misspelled holder", "issue", ISSUE | {"holder": spare_bit(AGENT.key)}, "holder")

suite.ok("delegate: a second block", "delegate", DELEGATE, CHILD.token)
suite.ok("delegate: any caveats", "delegate", DELEGATE | {"caveats": ODD}, ROOT.delegate(*ODD).token)
THIRD = DELEGATE | {"seed": SUBAGENT.seed, "token": CHILD.token, "holder": PHONE.key, "caveats": []}
suite.ok("delegate: a third block", "delegate", THIRD, CHILD.delegate(to=PHONE).token)
suite.bad("delegate: by the principal", "delegate", DELEGATE | {"seed": PRINCIPAL.seed})
suite.bad("delegate: by an earlier holder", "delegate", DELEGATE | {"token": CHILD.token})
suite.bad("delegate: a forged token", "delegate", DELEGATE | {"token": FORGED.token}, "token")
suite.bad("delegate: not a token", "delegate", DELEGATE | {"token": "pg1.x"}, "token")

suite.ok("sign_statement: an approver", "sign_statement", STATE, PRINCIPAL.state("approver", {"key": PHONE.key}))
BODY = {"waives": ["per"], "service": "é", "hash": "h1", "chain": ROOT.chain}
suite.ok(
    "sign_statement: an approval",
    "sign_statement",
    STATE | {"typ": "approval", "body": BODY},
    PRINCIPAL.state("approval", BODY),
)

INPUTS: dict[str, Object] = {
    "public_key": {"seed": AGENT.seed},
    "prove": PROVE,
    "issue": ISSUE,
    "delegate": DELEGATE,
    "sign_statement": STATE,
}
for op, good in INPUTS.items():
    for field in good:
        suite.bad(f"{op}: {field} is absent", op, without(good, field), field)
    suite.bad(f"{op}: an unknown field", op, good | {"extra": 1}, "extra")
    suite.bad(f"{op}: a repeated key", op, Raw(spell(good)[:-1] + f',"seed":"{good["seed"]}"}}'))
suite.bad("prove: a fractional ts", "prove", PROVE | {"ts": 1.5}, "ts")
suite.bad("prove: an unsafe ts", "prove", PROVE | {"ts": MAX_SAFE + 1}, "ts")
suite.bad("issue: caveats that are no array", "issue", ISSUE | {"caveats": {}}, "caveats")

for name, inspected, verified in [
    ("one block", ROOT, True),
    ("two blocks", CHILD, True),
    ("unknown and malformed caveats", grant(*ODD), True),
    ("a forged signature", FORGED, False),
    ("a broken link", MISLINKED, False),
]:
    blocks = [
        {
            "id": digest(block["s"]),
            "signer": signer.key,
            "holder": block["p"]["sub"],
            "iat": NOW,
            "caveats": block["p"]["caveats"],
        }
        for block, signer in zip(inspected.blocks, [PRINCIPAL, AGENT], strict=False)
    ]
    summary = {"id": inspected.id, "principal": PRINCIPAL.key, "holder": inspected.holder.key, "verified": verified}
    suite.ok(f"inspect: {name}", "inspect", inspected.token, summary | {"blocks": blocks})
suite.bad("inspect: not a token", "inspect", "pg1.e30")
suite.bad("inspect: percent-encoded padding", "inspect", ROOT.token + "%3D")
suite.bad("inspect: not a string", "inspect", {"token": ROOT.token})
