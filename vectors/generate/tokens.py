"""A token's spelling, shape, links, signatures and size."""

import hashlib
import json

from .decisions import ASK, GRANTED, SERVICE, Decisions, cap, forbidden, unauthorized
from .suite import Json, Object, without
from .wire import AGENT, NOW, PRINCIPAL, STRANGER, SUBAGENT, b64, canonical, grant, spare_bit, token, unb64

suite = Decisions()
ROOT = grant()
CHILD = ROOT.delegate()
FIRST, SECOND = CHILD.blocks
TEXT = canonical(ROOT.blocks)
BAD_TOKEN, BAD_SIGNATURE = unauthorized("bad_token"), unauthorized("bad_signature")


def spelled(text: str) -> str:
    return "pg1." + b64(text.encode())


def first(**changes: Json) -> str:
    """A properly signed root block with a changed payload."""
    return token([PRINCIPAL.sign(FIRST["p"] | changes)])


def second(**changes: Json) -> str:
    return token([FIRST, AGENT.sign(SECOND["p"] | changes)])


suite.judge("one block", ROOT, ASK, GRANTED)
suite.judge("three blocks", CHILD.delegate(to=STRANGER), ASK, GRANTED)
suite.judge("delegated to oneself", ROOT.delegate(to=AGENT), ASK, GRANTED)
suite.judge("iat is not compared with the clock", ROOT, ASK, GRANTED, now=0)
suite.judge("escapes and raw UTF-8", grant(nonce='é\n"\x00🌲\u2028'), ASK, GRANTED)

# Its base64 has bits left over, so it can be padded or misspelled.
RAGGED = next(each for each in (grant(nonce="n" * size).token for size in (1, 2, 3)) if len(each) % 4 == 3)
for name, text in {
    "empty": "",
    "only the prefix": "pg1.",
    "no prefix": ROOT.token[4:],
    "another version": "pg2." + ROOT.token[4:],
    "a statement's prefix": "ps1." + ROOT.token[4:],
    "a leading space": " " + ROOT.token,
    "a trailing newline": ROOT.token + "\n",
    "padding": RAGGED + "=",
    "percent-encoded padding": RAGGED + "%3D",
    "spare bits": spare_bit(RAGGED),
    "cut short": ROOT.token[:-4],
    "not UTF-8": "pg1." + b64(TEXT.encode().replace(b'"n"', b'"\xff"')),
    "white space in the JSON": spelled(json.dumps(ROOT.blocks, sort_keys=True)),
    "a newline after the JSON": spelled(TEXT + "\n"),
    "keys out of order": spelled(json.dumps(ROOT.blocks, separators=(",", ":"))),
    "keys out of order in a caveat": spelled(
        canonical(grant({"x": {"a": 1, "b": 2}}).blocks).replace('"a":1,"b":2', '"b":2,"a":1')
    ),
    "a needless escape": spelled(TEXT.replace('"n"', r'"\u006e"')),
    "an upper-case escape": spelled(canonical(grant(nonce="\x1f").blocks).replace("u001f", "u001F")),
    "a number respelled": spelled(TEXT.replace(str(NOW), f"{NOW}.0")),
    "minus zero": spelled(canonical(grant({"nbf": 0}).blocks).replace('"nbf":0', '"nbf":-0')),
    "a repeated key": spelled(TEXT.replace('"nonce":"n"', '"nonce":"n","nonce":"n"')),
    "a fraction in a caveat": first(caveats=[{"exp": 1.5}]),
    "an unsafe integer in a caveat": first(caveats=[{"exp": 2**53}]),
    "no blocks": token([]),
    "a block that is not in an array": token(FIRST),
    "a block with a further key": token([FIRST | {"x": 1}]),
    "a block with no signature": token([without(FIRST, "s")]),
    "a payload under another key": token([{"q": FIRST["p"], "s": FIRST["s"]}]),
    "a signature under another key": token([{"p": FIRST["p"], "t": FIRST["s"]}]),
    "a short signature": token([FIRST | {"s": b64(bytes(63))}]),
    "spare bits in a signature": token([FIRST | {"s": spare_bit(FIRST["s"])}]),
    "a padded signature": token([FIRST | {"s": FIRST["s"] + "=="}]),
    "no nonce": token([PRINCIPAL.sign(without(FIRST["p"], "nonce"))]),
    "a nonce that is a number": first(nonce=1),
    "an iat that is text": first(iat="1"),
    "caveats that are no array": first(caveats={}),
    "prev in the first block": first(prev=ROOT.id),
    "spare bits in iss": first(iss=spare_bit(PRINCIPAL.key)),
    "spare bits in sub": first(sub=spare_bit(AGENT.key)),
    "a nonce in a later block": second(nonce="n"),
    "a later sub that is no key": second(sub="agent"),
    "two first blocks": token([FIRST, FIRST]),
    "a later block alone": token([SECOND]),
}.items():
    suite.judge(f"bad_token: {name}", text, ASK, BAD_TOKEN)

FORGED = token([STRANGER.sign(FIRST["p"])])
suite.judge("untrusted: nobody is trusted", ROOT, ASK, unauthorized("untrusted"), trust=[])
suite.judge("untrusted: only a later signer is", CHILD, ASK, unauthorized("untrusted"), trust=[AGENT.key])
suite.judge("untrusted comes before the rest", FORGED, ASK, unauthorized("untrusted"), trust=[], holder=STRANGER.key)
suite.judge("wrong_holder: an earlier holder", CHILD, ASK, unauthorized("wrong_holder"), holder=AGENT.key)
suite.judge("wrong_holder: the last block dropped", ROOT, ASK, unauthorized("wrong_holder"), holder=SUBAGENT.key)
suite.judge("wrong_holder comes before bad_signature", FORGED, ASK, unauthorized("wrong_holder"), holder=STRANGER.key)
suite.judge("bad_signature: a forged root", FORGED, ASK, BAD_SIGNATURE)
suite.judge(
    "bad_signature: a caveat removed", token([FIRST | {"s": grant({"exp": 0}).blocks[0]["s"]}]), ASK, BAD_SIGNATURE
)
for name, text in {
    "a later block signed by the principal": token([FIRST, PRINCIPAL.sign(SECOND["p"])]),
    "a later block signed by its own holder": token([FIRST, SUBAGENT.sign(SECOND["p"])]),
    "a block moved to another grant": token([grant(nonce="m").blocks[0], SECOND]),
    "a block cut from the middle": token([FIRST, ROOT.delegate({"exp": 0}, to=AGENT).delegate().blocks[2]]),
}.items():
    suite.judge(f"bad_signature: {name}", text, ASK, BAD_SIGNATURE, holder=SUBAGENT.key)

# Each of these satisfies Ed25519's equation, so only a strict verifier refuses it.
ORDER = 2**252 + 27742317777372353535851937790883648493
IDENTITY = (1).to_bytes(32, "little")
WEAK_KEY, WEAK_SIGNATURE = "ed25519:" + b64(IDENTITY), b64(IDENTITY + bytes(32))


def little(data: bytes) -> int:
    return int.from_bytes(data, "little")


def with_large_s(signature: str) -> str:
    r, s = unb64(signature)[:32], unb64(signature)[32:]
    return b64(r + (little(s) + ORDER).to_bytes(32, "little"))


def with_identity_r(payload: Object) -> str:
    """The principal's signature with a nonce of zero."""
    secret = little(hashlib.sha512(unb64(PRINCIPAL.seed)).digest()[:32]) & (2**254 - 8) | 2**254
    public = unb64(PRINCIPAL.key.removeprefix("ed25519:"))
    challenge = little(hashlib.sha512(IDENTITY + public + canonical(payload).encode()).digest())
    return b64(IDENTITY + (challenge * secret % ORDER).to_bytes(32, "little"))


suite.judge("strict: S is not reduced", token([FIRST | {"s": with_large_s(FIRST["s"])}]), ASK, BAD_SIGNATURE)
suite.judge("strict: R has small order", token([FIRST | {"s": with_identity_r(FIRST["p"])}]), ASK, BAD_SIGNATURE)
for name, key in [("has small order", WEAK_KEY), ("is not on the curve", "ed25519:" + b64((2).to_bytes(32, "little")))]:
    weak = token([{"p": FIRST["p"] | {"iss": key}, "s": WEAK_SIGNATURE}])
    suite.judge(f"strict: the issuer {name}", weak, ASK, BAD_SIGNATURE, trust=[key])
PROOF, BAD_PROOF = AGENT.prove(SERVICE, "ASK", ASK["capability"]), unauthorized("bad_proof").by(None)
suite.judge(
    "strict: a proof's S is not reduced", ROOT, ASK, BAD_PROOF, proof=PROOF | {"sig": with_large_s(PROOF["sig"])}
)
WEAK_PROOF = {"key": WEAK_KEY, "ts": NOW, "sig": WEAK_SIGNATURE}
suite.judge("strict: a proof's key has small order", first(sub=WEAK_KEY), ASK, BAD_PROOF, proof=WEAK_PROOF)

longest = ROOT
for _ in range(15):
    longest = longest.delegate(to=AGENT)
suite.judge("size: 16 blocks", longest, ASK, GRANTED)
suite.judge("size: 17 blocks", longest.delegate(to=AGENT), ASK, BAD_TOKEN)
suite.judge("size: 64 caveats", grant(*[{"nbf": 0}] * 64), ASK, GRANTED)
suite.judge("size: 65 caveats", grant(*[{"nbf": 0}] * 65), ASK, BAD_TOKEN)

METER = {"meter": {"name": "m", "unit": "uses", "max": 1, "every": "ever"}}
COUNTED = grant(*[{"spend": cap(1)}] * 30, {"or_deny": METER}).delegate({"permit": [{"id": "a", "limits": [METER]}]})
suite.judge("size: 32 meters and spends", COUNTED, ASK, GRANTED.under("a"))
suite.judge("size: 33 meters and spends", COUNTED.delegate(METER), ASK, BAD_TOKEN)
BROKEN = {"permit": [{"id": "", "limits": [METER]}]}
CROWDED = grant(*[{"spend": cap(1)}] * 32, BROKEN)
suite.judge("size: a malformed caveat's meters do not count", CROWDED, ASK, forbidden("malformed_caveat", BROKEN))

# 49,149 bytes make 65,536 characters with the prefix; no token has 65,537.
FULL = "n" * (49149 - len(TEXT) + 1)
suite.judge("size: 65,536 characters", grant(nonce=FULL), ASK, GRANTED)
suite.judge("size: 65,538 characters", grant(nonce=FULL + "n"), ASK, BAD_TOKEN)
