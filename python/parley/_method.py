"""A gated method. Python binds a function to its instance, but not the function's `check`."""

from functools import partial
from types import MethodType
from typing import Any


class _StandIn:
    """It passes for what it wraps, its class too, since frameworks and other decorators inspect what they are given."""

    def __init__(self, real: Any) -> None:
        object.__setattr__(self, "real", real)

    def __getattribute__(self, name: str) -> Any:
        return object.__getattribute__(self, name) if name in ("__get__", "check") else getattr(_real(self), name)

    def __setattr__(self, name: str, value: object) -> None:
        setattr(_real(self), name, value)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return _real(self)(*args, **kwargs)

    def __eq__(self, other: object) -> bool:
        return bool(_real(self) == other)

    def __hash__(self) -> int:
        return hash(_real(self))

    def __repr__(self) -> str:
        return repr(_real(self))


class Method(_StandIn):
    @property
    def check(self) -> Any:
        return _real(self).check

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else _Bound(_real(self), instance)


class _Bound(_StandIn):
    def __init__(self, function: Any, instance: object) -> None:
        super().__init__(MethodType(function, instance))

    @property
    def check(self) -> Any:
        return partial(_real(self).check, _real(self).__self__)


def _real(stand_in: _StandIn) -> Any:
    return object.__getattribute__(stand_in, "real")
