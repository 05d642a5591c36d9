"""The user's home, which `parley init` makes. Nothing here touches the principal's secret key."""

import os
from pathlib import Path

from . import _native
from ._errors import BadRequest
from ._signing import SecretKey


class Home:
    """The folder `path`, or else `$PARLEY_HOME`, or else `~/.parley`."""

    def __init__(self, path: str | os.PathLike[str] | None = None) -> None:
        self.path = _native.home_folder(path or None)

    @property
    def store(self) -> Path:
        """The SQLite file with the agent's grants, approvals and ledger."""
        self._check_version()
        return self.path / "parley.db"

    def agent_key(self) -> SecretKey | None:
        seed = self._read("agent.key")
        try:
            return None if seed is None else SecretKey(seed)
        except BadRequest as error:
            raise BadRequest(f"{self.path / 'agent.key'}: {error}") from None

    def trust(self) -> list[str]:
        """The keys in `$PARLEY_TRUST`, or else this home's principal, or else nobody."""
        keys = os.environ.get("PARLEY_TRUST", "").strip() or self._read("principal.pub") or ""
        return [key.strip() for key in keys.split(",") if key.strip()]

    def _check_version(self) -> None:
        version = self._text("parley.version") or "1"
        if version != "1":
            raise BadRequest(
                f"{self.path}: the home has version {version:.20}, and this release of Parley knows only 1; "
                "upgrade Parley"
            )

    def _read(self, name: str) -> str | None:
        self._check_version()
        return self._text(name)

    def _text(self, name: str) -> str | None:
        try:
            return (self.path / name).read_text("utf-8-sig", "replace").strip()
        except FileNotFoundError:
            return None

    def __repr__(self) -> str:
        return f"Home({str(self.path)!r})"
