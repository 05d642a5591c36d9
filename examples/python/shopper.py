"""Goes through every verb at the tea shop whose URL is given, as the agent of the user's home."""

import asyncio
import sys

from parley import Reply, connect


def show(reply: Reply) -> Reply:
    sys.stdout.buffer.write(f"{reply}\n".encode())
    return reply


async def main(url: str) -> None:
    async with connect(url, on_event=show) as shop:
        show(await shop.hello())
        teas = show(await shop.ask("shop.search", budget=120))
        show(await shop.expand(teas.handles[0], budget=120))
        show(await shop.ask("shop.serch"))

        show(await shop.intent("shop.order", {"qty": 2}))
        offer = show(await shop.intent("shop.order", {"sku": "t2", "qty": 2}))
        receipt = show(await shop.commit(offer.proposals[0]))
        show(await shop.commit(offer.proposals[0]))
        show(await shop.undo(receipt))

        show(await shop.intent("shop.order", {"sku": "t1", "qty": 1}, auto=True))
        dear = show(await shop.intent("shop.order", {"sku": "t60", "qty": 1}))
        show(await shop.commit(dear.proposals[0]))
        show(await shop.intent("shop.order", {"sku": "t99", "qty": 1}))


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
