"""The engine, which decides."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from . import _native
from ._action import Action, Proof, Standing
from ._decision import Decision
from ._json import Time, unix_seconds, unwrap, utf8

if TYPE_CHECKING:
    from ._signing import Grant


class Engine:
    """Decides requests, and remembers up to `capacity` bytes of the tokens that it has verified.

    The cache saves parsing and signature work only, so an engine always answers as a new one would. Threads can share
    one, and it releases the GIL while it works.
    """

    def __init__(self, *, capacity: int = _native.DEFAULT_CAPACITY) -> None:
        self._engine = _native.Engine(capacity)
        self._capacity = capacity

    def authorize(
        self,
        action: Action | Mapping[str, Any],
        *,
        trust: Sequence[str],
        grants: Sequence[Grant | str],
        proof: Proof | Mapping[str, Any] | None = None,
        holder: str | None = None,
        usage: Mapping[str, int] | None = None,
        standing: Sequence[Standing | Mapping[str, Any]] = (),
        statements: Sequence[str] = (),
        now: Time | None = None,
    ) -> Decision:
        """Judges `action` under the agent's `grants`, which must come from a principal in `trust`.

        Give the agent's `proof`, or its key as `holder` if you have authenticated it yourself. A COMMIT needs `usage`,
        the counters' values, even if it is empty. Bad input raises `BadRequest`.
        """
        request = (unix_seconds(now), trust, grants, proof, holder, action, usage, standing, statements)
        return Decision(self._engine.authorize(request))

    def call(self, op: str | bytes, json: str | bytes) -> str:
        """Runs `op` on JSON text. The answer, `{"ok": …}` or `{"error": …}`, has the same bytes on every host."""
        return self._engine.call(utf8(op), utf8(json))

    def __repr__(self) -> str:
        return f"Engine(capacity={self._capacity})"


_shared = Engine()
authorize = _shared.authorize
call = _shared.call


def run(op: str, value: object) -> Any:
    """`call` with Python values and exceptions."""
    return unwrap(call(op, _native.dumps(value)))


def rule(op: str, value: object) -> Any:
    """One of the protocol's or the policies' rules."""
    return json.loads(_native.rule(op, value))
