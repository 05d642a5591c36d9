"""Prints the public names of the installed package, with their signatures."""

import dataclasses
import enum
import importlib
import inspect
import pkgutil
import re
from collections.abc import Iterator
from typing import Any

import parley

# Users are handed these, and never make one.
INTERNAL_CONSTRUCTORS = {"Call", "Client", "Decision", "Intent", "Listener", "Spec", "User"}


def members(owner: type) -> Iterator[tuple[str, Any]]:
    """What the package's own classes give to `owner`."""
    ours = [vars(base) for base in reversed(owner.__mro__) if base.__module__.startswith("parley")]
    for name, member in sorted({name: member for names in ours for name, member in names.items()}.items()):
        if not name.startswith("_") or (name.endswith("__") and inspect.isfunction(member)):
            yield name, member


def describe(name: str, value: Any) -> Iterator[str]:
    if isinstance(value, classmethod | staticmethod):
        yield from describe(name, value.__func__)
    elif isinstance(value, property):
        yield from describe(f"{name} property ", value.fget)
    elif isinstance(value, enum.Enum):
        yield f"{name} = {value.value!r}"
    elif inspect.isroutine(value):
        yield f"{name}{inspect.signature(value)}{' async' * inspect.iscoroutinefunction(value)}"
    elif inspect.isclass(value):
        yield f"{name} class({', '.join(base.__name__ for base in value.__bases__)})"
        for field, annotation in inspect.get_annotations(value).items():
            if not field.startswith("_"):
                yield f"{name}.{field}: {inspect.formatannotation(annotation)}"
        for inner, member in members(value):
            is_generated = dataclasses.is_dataclass(value) and inner.startswith("__") and inner != "__init__"
            if not is_generated and not (inner == "__init__" and value.__name__ in INTERNAL_CONSTRUCTORS):
                yield from describe(f"{name}.{inner}", member)
    else:
        yield name


def main() -> None:
    found = [module.name for module in pkgutil.walk_packages(parley.__path__, "parley.") if "._" not in module.name]
    for module in map(importlib.import_module, ["parley", *found]):
        defined = (name for name, value in vars(module).items() if getattr(value, "__module__", "") == module.__name__)
        for name in sorted(getattr(module, "__all__", None) or (name for name in defined if not name.startswith("_"))):
            for line in describe(f"{module.__name__}.{name}", getattr(module, name)):
                # A type may move between private modules.
                print(re.sub(r"parley\._\w+\.| at 0x\w+", "", line))


main()
