"""Keys, tokens, proofs and statements, built straight from their definitions."""

import base64
import hashlib
import json
from dataclasses import dataclass
from datetime import datetime

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from .suite import Json, Object


def at(utc: str) -> int:
    return int(datetime.fromisoformat(utc + "Z").timestamp())


NOW = at("2026-09-21T14:13:20")  # a Monday
ALPHABET = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_"


def b64(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


def unb64(text: str) -> bytes:
    return base64.urlsafe_b64decode(text + "==")


def spare_bit(text: str) -> str:
    """Another spelling of the same bytes, for base64 whose last character has bits left over."""
    return text[:-1] + ALPHABET[ALPHABET.index(text[-1]) | 1]


def canonical(value: Json) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), sort_keys=True)


def digest(text: str) -> str:
    return b64(hashlib.sha256(text.encode()).digest())


class Party:
    """A key pair whose seed is the SHA-256 of its name."""

    def __init__(self, name: str) -> None:
        self.seed = digest(name)
        self._private = Ed25519PrivateKey.from_private_bytes(unb64(self.seed))
        self.key = "ed25519:" + b64(self._private.public_key().public_bytes_raw())

    def sign(self, payload: Json) -> Object:
        return {"p": payload, "s": b64(self._private.sign(canonical(payload).encode()))}

    def prove(self, aud: str, verb: str, target: str, ts: int = NOW) -> Object:
        signed = self.sign({"aud": aud, "verb": verb, "target": target, "ts": ts})
        return {"key": self.key, "ts": ts, "sig": signed["s"]}

    def state(self, typ: str, body: Json, iat: int = NOW, exp: int = NOW + 600) -> str:
        return statement(self.sign({"typ": typ, "iss": self.key, "iat": iat, "exp": exp, "body": body}))


PRINCIPAL, AGENT, SUBAGENT = Party("principal"), Party("agent"), Party("subagent")
AUTHORITY, SIGNER, PHONE, STRANGER = Party("authority"), Party("signer"), Party("phone"), Party("stranger")


def token(blocks: Json) -> str:
    return "pg1." + b64(canonical(blocks).encode())


def statement(signed: Json) -> str:
    return "ps1." + b64(canonical(signed).encode())


@dataclass(frozen=True)
class Grant:
    blocks: list[Object]
    principal: Party
    holder: Party

    @property
    def token(self) -> str:
        return token(self.blocks)

    @property
    def id(self) -> str:
        return digest(self.blocks[0]["s"])

    @property
    def chain(self) -> str:
        """The last block's id."""
        return digest(self.blocks[-1]["s"])

    def delegate(self, *caveats: Json, to: Party = SUBAGENT) -> "Grant":
        payload = {"prev": self.chain, "sub": to.key, "caveats": list(caveats), "iat": NOW}
        return Grant([*self.blocks, self.holder.sign(payload)], self.principal, to)


def grant(*caveats: Json, by: Party = PRINCIPAL, to: Party = AGENT, nonce: str = "n") -> Grant:
    payload = {"iss": by.key, "sub": to.key, "caveats": list(caveats), "iat": NOW, "nonce": nonce}
    return Grant([by.sign(payload)], by, to)
