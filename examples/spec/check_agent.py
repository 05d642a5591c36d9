"""A merchant checks an agent that has shown it a grant. Arguments: the authority's URL and key, and the grant."""

import asyncio
import sys

from parley import Action, Money, Risk, verify


async def main(url: str, authority: str, grant: str) -> None:
    for about in ("identity", "primary", "delegation", "revocation"):
        answer = await verify(about, grant=grant, url=url, authority=authority)
        print(about, answer.answer)
    order = Action.commit("shop.example", "shop.order", hash="", risk=Risk.LOW, cost=Money(900, "USD"))
    answer = await verify("action", grant=grant, action=order, url=url, authority=authority)
    print("action", answer.answer)


asyncio.run(main(*sys.argv[1:]))
