"""crowd.py SEED STORE: a process of an application. It does each step that it reads, and prints the result."""

import asyncio
import json
import sys

from parley import Admin, ConsentRequired, Fault, Money, SecretKey, gated

POLICY = {"purchase": {"budget": {"limit": {"value": "cap"}, "every": "ever"}}}
AT_ONCE = 16


def cap(n):
    """In cents: one or two refunds, at a price that no other user has."""
    return price(n) * (1 + n % 2)


def price(n):
    return 100 + n


@gated(
    lambda user: user,
    "shop",
    class_="purchase",
    price={"argument": "cents", "unit": "minor", "currency": "USD"},
    ignore="user",
)
async def refund(user, cents, order):
    return 1


async def grant(user, n, _):
    await user.grant(POLICY, {"cap": Money(cap(n), "USD")})


async def race(user, n, orders):
    """How many of its refunds ran."""
    outcomes = await asyncio.gather(*(refund(user, price(n), order) for order in orders), return_exceptions=True)
    if strange := [each for each in outcomes if each != 1 and not isinstance(each, ConsentRequired)]:
        raise strange[0]
    return outcomes.count(1)


async def look(user, n, _):
    requests = [[each.id, each.cost.amount, each.params["order"]] for each in await user.requests()]
    return (await user.status()).budgets[0].used, requests


async def approve(user, n, ids):
    try:
        return await user.approve(ids[n])
    except Fault as fault:
        return fault.code


async def refuse(user, n, ids):
    try:
        return await user.refuse(ids[n])
    except Fault as fault:
        return fault.code


async def retry(user, n, orders):
    return await race(user, n, [orders[n]])


async def main(seed, store):
    async with Admin(SecretKey(seed), store) as admin:
        room = asyncio.Semaphore(AT_ONCE)

        async def do(step, n, given):
            async with room:
                return await globals()[step](admin.user(f"user {n}"), n, given)

        while line := await asyncio.to_thread(sys.stdin.readline):
            step, users, given = json.loads(line)
            print(json.dumps(await asyncio.gather(*(do(step, n, given) for n in users))), flush=True)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
