"""An agent's own action, behind a guard."""

import asyncio

from parley import ConsentRequired, Effect, Grant, Guard, Money, Plan, SecretKey, caveats

person, agent = SecretKey.generate(), SecretKey.generate()
grant = Grant.issue(person, agent.public_key, [caveats.spend(Money(2000, "USD"))])


async def book_taxi(guard: Guard) -> None:
    plan = Plan("Book a taxi", [Effect.charge("card")], cost=Money(1500, "USD"))
    try:
        async with guard.act("taxi.example", "taxi.book", plan, {"to": "the station"}):
            print("booked")  # the real call goes here
    except ConsentRequired as waiting:
        print(waiting)


async def main() -> None:
    async with Guard(key=agent, grants=[grant], store=":memory:") as guard:
        await book_taxi(guard)
        await book_taxi(guard)


asyncio.run(main())
