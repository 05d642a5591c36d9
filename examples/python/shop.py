"""A tea shop, served over TCP and HTTP on free ports. It needs uvicorn."""

import asyncio
import socket
from typing import Any

import uvicorn

from parley import Call, Choice, Clarify, Effect, ErrorCode, Money, Plan, Refusal, Service

TEAS: dict[str, dict[str, Any]] = {
    f"t{n}": {"sku": f"t{n}", "name": f"Tea {n}", "cents": 100 * n} for n in range(1, 61)
}

shop = Service("shop.example", "Corner Shop", "Tea by the box")


@shop.ask("shop.search")
async def search(max_cents: int | None = None) -> dict[str, Any]:
    """List the teas"""
    return {"teas": [tea for tea in TEAS.values() if max_cents is None or tea["cents"] <= max_cents]}


@shop.intent("shop.order")
async def order(sku: str | None, qty: int) -> Plan | Clarify:
    """Order tea"""
    if not 1 <= qty <= 100:
        raise Refusal(ErrorCode.INVALID_PARAMS, "qty must be from 1 to 100")
    if sku is None:
        return Clarify("Which tea?", [Choice(TEAS[sku]["name"], {"sku": sku}) for sku in ("t1", "t2")])
    if sku not in TEAS:
        raise Refusal(ErrorCode.NOT_FOUND, f"there is no tea {sku}")
    boxes = f"{qty} x {TEAS[sku]['name']}"
    return Plan(
        f"Order {boxes}",
        [Effect.create("order", detail=boxes), Effect.charge("card")],
        cost=Money(TEAS[sku]["cents"] * qty, "USD"),
        payload={"sku": sku, "qty": qty},
    )


@order.commit
async def place(call: Call) -> dict[str, Any]:
    call.progress("packing", 0.5)
    return {**call.payload, "status": "placed"}


@order.undo
async def cancel(call: Call) -> dict[str, Any]:
    return {"status": "cancelled"}


async def main() -> None:
    with socket.create_server(("127.0.0.1", 0)) as http:
        async with shop, await shop.listen(port=0) as tcp:
            print(tcp.url, f"http://127.0.0.1:{http.getsockname()[1]}/parley", sep="\n", flush=True)
            await uvicorn.Server(uvicorn.Config(shop.asgi(), log_level="warning")).serve([http])


if __name__ == "__main__":
    asyncio.run(main())
