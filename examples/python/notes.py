"""A small service with a read, an action and its undo. It serves TCP, or with --stdio its standard streams."""

import sys

from parley import Call, Effect, Plan, Service

service = Service("notes.example", "Notes", "A shared notebook")
notes: dict[str, str] = {}


@service.ask("notes.find")
def find(word: str = "") -> list[str]:
    """Find notes"""
    return [text for text in list(notes.values()) if word in text]


@service.intent("notes.add")
def add(text: str) -> Plan:
    """Add a note"""
    return Plan("Add a note", [Effect.create("note", detail=text)], payload=text)


@add.commit
def save(call: Call) -> None:
    notes[str(call.proposal)] = call.payload


@add.undo
def remove(call: Call) -> None:
    del notes[str(call.proposal)]


if __name__ == "__main__":
    service.run(stdio="--stdio" in sys.argv)
