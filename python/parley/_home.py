"""The user's home, which `parley init` makes. Nothing here touches the principal's secret key."""

import json
import os
from pathlib import Path

from . import _native
from ._errors import BadRequest
from ._signing import SecretKey


class Home:
    """The folder `path`, or else `$PARLEY_HOME`, or else `~/.parley`.

    Its agent is the one that `parley agent new` made with the name `agent`, or else `$PARLEY_AGENT`, or else its first.
    """

    def __init__(self, path: str | os.PathLike[str] | None = None, *, agent: str | None = None) -> None:
        self.path = _native.home_folder(path or None)
        self._agent = os.environ.get("PARLEY_AGENT", "") if agent is None else agent

    @property
    def store(self) -> Path:
        """The SQLite file with the agent's grants, approvals and ledger."""
        self._check_version()
        return self.path / "parley.db"

    def agent_key(self) -> SecretKey | None:
        place = json.loads(_native.rule("agent_file", self._agent))
        seed = self._read(place["file"])
        if seed is None and place["if_missing"]:
            raise BadRequest(f"{self.path}: {place['if_missing']}")
        try:
            return None if seed is None else SecretKey(seed)
        except BadRequest as error:
            raise BadRequest(f"{self.path / place['file']}: {error}") from None

    def trust(self) -> list[str]:
        """The keys in `$PARLEY_TRUST`, or else this home's principal, or else nobody."""
        return _keys(os.environ.get("PARLEY_TRUST", "").strip() or self._read("principal.pub") or "")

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


def trust_in_environment() -> list[str]:
    return _keys(os.environ.get("PARLEY_TRUST", ""))


def _keys(listed: str) -> list[str]:
    return [key.strip() for key in listed.split(",") if key.strip()]
