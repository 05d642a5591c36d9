"""The benchmark's service in Python: till.py STORE"""

import asyncio
import sys

from parley import Call, Effect, Money, Plan, Service

till = Service("till.example", "Till", store=sys.argv[1])


@till.ask("price")
async def price() -> int:
    return 1


@till.intent("pay")
async def pay(order: int) -> Plan:
    return Plan("Pay", [Effect.charge("card")], cost=Money(1, "USD"))


@pay.commit
async def commit(call: Call) -> None:
    pass


async def main() -> None:
    async with till, await till.listen(port=0) as listener:
        print(listener.url, flush=True)
        await asyncio.Event().wait()


asyncio.run(main())
