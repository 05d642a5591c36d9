"""A guard in front of the payments of an `x402` client. It needs the extra `x402`, and never sees a wallet key."""

from collections.abc import Callable, Coroutine, Sequence
from typing import Any, TypedDict, Unpack

from x402.schemas import AbortResult, PaymentCreationContext

from ._blocking import sync
from ._engine import rule
from ._guard import Guard
from ._json import Duration, seconds
from ._reply import Fault
from ._words import Risk

__all__ = ["Asset", "Options", "hook", "known_offers", "sync_hook"]


class Asset(TypedDict):
    """A token on a network, one unit of which counts as one unit of `currency`."""

    network: str
    asset: str
    decimals: int
    currency: str


class Options(TypedDict, total=False):
    service: str
    """What grants call the place where payments are made, if not `x402`."""
    assets: Sequence[Asset]
    """Assets beside USDC."""
    risk: Risk
    category: str
    country: str
    wait: Duration
    """How long a payment waits for the person, if it needs approval."""
    on_reserved: Callable[[str], object]
    """Hears of each payment that is counted, with the hash that `Guard.release` takes once it has lapsed."""


def known_offers(*, assets: Sequence[Asset] = ()) -> Callable[[int, list[Any]], list[Any]]:
    """The filter for `register_policy`. It passes over offers that the hook cannot judge, if there are others."""

    def choose(version: int, offers: list[Any]) -> list[Any]:
        asked = {"payments": {"assets": assets}, "version": version, "offers": [_json(offer) for offer in offers]}
        return [offers[place] for place in rule("x402_choices", asked)]

    return choose


def hook(
    guard: Guard, **options: Unpack[Options]
) -> Callable[[PaymentCreationContext], Coroutine[None, None, AbortResult | None]]:
    """The hook for `x402Client.on_before_payment_creation`. It judges and reserves a payment before it is signed."""
    wait, on_reserved = seconds(options.pop("wait", 0)), options.pop("on_reserved", None)

    async def before(context: PaymentCreationContext) -> AbortResult | None:
        required, offer = _json(context.payment_required), _json(context.selected_requirements)
        payment = {"payments": options, "required": required, "offer": offer, "wait": wait}
        try:
            reserved = await guard._reserve("x402", payment)
        except Fault as fault:
            return AbortResult(reason=str(fault))
        if on_reserved:
            on_reserved(reserved["hash"])
        return None

    return before


def sync_hook(guard: Guard, **options: Unpack[Options]) -> Callable[[PaymentCreationContext], AbortResult | None]:
    """The same, for `x402ClientSync`."""
    before = hook(guard, **options)
    return lambda context: sync(before(context))


def _json(model: Any) -> Any:
    return model.model_dump(mode="json", by_alias=True)
