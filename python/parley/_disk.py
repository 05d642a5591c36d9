"""Looking paths up for a guard."""

import os
from typing import Any


def local_disk() -> dict[str, Any]:
    return {"folders": [os.getcwd()], "home": os.path.expanduser("~")}


def look_up(asked: dict[str, Any]) -> dict[str, Any]:
    resolved = [(_text(real), os.path.exists(real)) for real in map(_resolve, asked["resolve"])]
    folders = [real for real in set(map(_resolve, asked["list"])) if os.path.isdir(real)]
    contents: list[str] = []
    incomplete = False
    while folders and len(contents) < asked["most"]:
        try:
            with os.scandir(folders.pop()) as entries:
                for _, entry in zip(range(asked["most"] - len(contents)), entries, strict=False):
                    contents += map(_text, [entry.path, _resolve(entry.path)] if entry.is_symlink() else [entry.path])
                    if entry.is_dir(follow_symlinks=False):
                        folders.append(entry.path)
        except OSError:
            incomplete = True
    incomplete |= len(contents) >= asked["most"]
    return {"asked": asked, "resolved": resolved, "contents": contents, "incomplete": incomplete}


def _resolve(path: str) -> str:
    return path if "\0" in path else os.path.realpath(path)


def _text(path: str) -> str:
    return os.fsencode(path).decode(errors="replace")
