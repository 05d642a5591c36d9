"""Adds a note at the service whose URL is given, and takes it back."""

import asyncio
import sys

from parley import connect


async def main(url: str) -> None:
    async with connect(url) as notes:
        offer = await notes.intent("notes.add", {"text": "buy tea"})
        receipt = await notes.commit(offer.proposals[0])
        print(await notes.ask("notes.find", {"word": "tea"}))
        print(await notes.undo(receipt))


asyncio.run(main(sys.argv[1]))
