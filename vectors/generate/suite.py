"""A file of cases."""

import json
from typing import Any

Json = Any
Object = dict[str, Json]
MAX_SAFE = 2**53 - 1


class Raw(str):
    """JSON text to pass on as it is spelled."""


def spell(value: Json) -> str:
    """One line of JSON. Only characters that nothing takes for a line's end or a byte order mark stay raw."""
    if isinstance(value, Raw):
        return value
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return "".join(char if char.isprintable() else json.dumps(char)[1:-1] for char in text)


def without(fields: Object, *names: str) -> Object:
    return {name: value for name, value in fields.items() if name not in names}


class Suite:
    def __init__(self) -> None:
        self.cases: dict[str, Object] = {}

    def ok(self, name: str, op: str, given: Json, expected: Json) -> None:
        self._add(name, op, given, {"ok": expected})

    def bad(self, name: str, op: str, given: Json, field: str | None = None) -> None:
        self._add(name, op, given, {"error": {"code": "bad_request"} | ({"field": field} if field else {})})

    def render(self) -> bytes:
        return ("[\n" + ",\n".join(map(spell, self.cases.values())) + "\n]\n").encode()

    def _add(self, name: str, op: str, given: Json, expectation: Object) -> None:
        if name in self.cases:
            raise ValueError(f"two cases are called {name!r}")
        self.cases[name] = {"name": name, "op": op, "input": spell(given)} | expectation
