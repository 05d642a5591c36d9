"""Keys, and the grants and statements that they sign."""

import secrets
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

from . import _native
from ._action import Action, Proof
from ._decision import ApprovalNeeded
from ._engine import run
from ._json import Duration, Time, seconds, unix_seconds
from .caveats import Caveat


class SecretKey:
    """A key that signs. It cannot be pickled, and its repr shows only its public half."""

    def __init__(self, seed: str) -> None:
        """The key whose `expose_seed()` is `seed`: 32 bytes in base64url."""
        self._key = _native.Key(seed)

    @classmethod
    def generate(cls) -> Self:
        return cls(secrets.token_urlsafe(32))

    @property
    def public_key(self) -> str:
        """`ed25519:` and 43 base64url characters."""
        return self._key.public_key

    def expose_seed(self) -> str:
        """Whoever has the seed can sign as this key."""
        return self._key.expose_seed()

    def prove(self, action: Action | Mapping[str, Any], *, now: Time | None = None) -> Proof:
        """Shows, for five minutes, that this key asks for `action`."""
        return Proof(*self._key.prove(action, unix_seconds(now)))

    def approve(self, needed: ApprovalNeeded, *, valid_for: Duration = 600, now: Time | None = None) -> str:
        """The statement that approves one action, once. Show the person the action first."""
        body = {"chain": needed.chain, "service": needed.service, "hash": needed.hash, "waives": needed.waives}
        return self.sign_statement("approval", body, valid_for=valid_for, now=now)

    def sign_statement(self, typ: str, body: object, *, valid_for: Duration, now: Time | None = None) -> str:
        """A `ps1.` statement. A body that is malformed for its type raises `BadRequest`."""
        iat = unix_seconds(now)
        claim = {"typ": typ, "iat": iat, "exp": iat + seconds(valid_for), "body": body}
        return str(run("sign_statement", {"seed": self.expose_seed(), **claim}))

    def __repr__(self) -> str:
        return f"<SecretKey of {self.public_key}>"


class Grant:
    """A token whose signatures hold. Whether it is trusted, and what it allows, is for `authorize` to say."""

    def __init__(self, token: str) -> None:
        self._chain = _native.Chain(token)

    @classmethod
    def _of(cls, chain: _native.Chain) -> Self:
        grant = cls.__new__(cls)
        grant._chain = chain
        return grant

    @classmethod
    def issue(
        cls,
        principal: SecretKey,
        holder: str,
        caveats: Iterable[Caveat],
        *,
        now: Time | None = None,
        nonce: str | None = None,
    ) -> Self:
        """Lets the key `holder` act for `principal`. An unknown or malformed caveat raises `BadRequest`."""
        nonce = secrets.token_urlsafe(16) if nonce is None else nonce
        return cls._of(principal._key.issue(holder, _listed(caveats), unix_seconds(now), nonce))

    def delegate(self, key: SecretKey, holder: str, caveats: Iterable[Caveat], *, now: Time | None = None) -> Self:
        """Hands this grant on with more caveats. `key` must be its holder's.

        Caveats only accumulate. One that seems to give more than this grant has raises `BadRequest`.
        """
        return self._of(key._key.delegate(self._chain, holder, _listed(caveats), unix_seconds(now)))

    @property
    def token(self) -> str:
        """The `pg1.` text, which `str()` gives too."""
        return self._chain.token

    @property
    def id(self) -> str:
        """The id of its first block, which everything delegated from it shares."""
        return self._chain.id

    @property
    def chain_id(self) -> str:
        """The id of its last block."""
        return self._chain.chain_id

    @property
    def principal(self) -> str:
        return self._chain.principal

    @property
    def holder(self) -> str:
        return self._chain.holder

    def describe(self) -> str:
        """What it permits, in plain words that are safe to print."""
        return self._chain.describe()

    def _json(self) -> str:
        return self._chain.token

    def __eq__(self, other: object) -> bool:
        return self.token == other.token if isinstance(other, Grant) else NotImplemented

    def __hash__(self) -> int:
        return hash(self.token)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.token,)

    def __str__(self) -> str:
        return self.token

    def __repr__(self) -> str:
        return f"<Grant {self.id} from {self.principal} to {self.holder}>"


def _listed(caveats: Iterable[Caveat]) -> object:
    # Listing a lone dict would give its keys, and an empty one would grant everything: let the core refuse it.
    return caveats if isinstance(caveats, Mapping | str | bytes) else list(caveats)


@dataclass(frozen=True)
class Block:
    """What one block of a token says."""

    id: str
    signer: str
    holder: str
    iat: int
    caveats: list[Any]
    permits: list[str]
    """Its caveats in plain words, safe to print."""


@dataclass(frozen=True)
class Inspection:
    """What a token says. Unless it is `verified`, the rest is only a claim."""

    id: str
    principal: str
    holder: str
    verified: bool
    blocks: list[Block]


def inspect(token: Grant | str) -> Inspection:
    """Reads any well-formed token, even one whose signatures fail."""
    found = run("inspect", token)
    return Inspection(**{**found, "blocks": [Block(**block) for block in found["blocks"]]})


@dataclass(frozen=True)
class Statement:
    """A statement whose signature holds. Whether its issuer matters, and whether it is current, is not judged."""

    typ: str
    iss: str
    iat: int
    exp: int
    body: Any


def read_statement(token: str) -> Statement:
    return Statement(**run("read_statement", token))
