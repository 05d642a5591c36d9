"""forking.py STORY STORE: forks in an interpreter of its own, and prints what came of it."""

import asyncio
import ctypes
import os
import signal
import sys
import threading
from contextlib import suppress

from parley import ConsentRequired, Grant, Guard, Money, SecretKey, caveats, gated
from parley.stores import StoreError, open_store


def shop(store, dollars):
    agent = SecretKey.generate()
    grant = Grant.issue(SecretKey.generate(), agent.public_key, [caveats.spend(Money(dollars * 100, "USD"))])
    guard = Guard(key=agent, grants=[grant], store=store)
    priced = gated(guard, "shop", class_="purchase", price="1 USD")

    @priced
    def buy():
        return True

    @priced
    async def buy_later():
        return True

    return guard, buy, buy_later


def spend(buy, tries):
    bought = 0
    with suppress(ConsentRequired):
        while bought < tries:
            bought += buy()
    return bought


def child(job, fork=os.fork):
    """Starts `job`, and returns a function that waits for the number that it gives."""
    if not (process := fork()):
        signal.alarm(60)
        status = 255
        try:
            status = job()
        finally:
            os._exit(status)
    return lambda: os.waitstatus_to_exitcode(os.waitpid(process, 0)[1])


def busy(place):
    guard, buy, buy_later = shop(place, dollars=100)
    bought = [asyncio.run(buy_later()), buy()]

    def in_child():
        count = asyncio.run(buy_later()) + spend(buy, 2)
        asyncio.run(guard.aclose())
        return count

    threads = [threading.Thread(target=lambda: bought.append(spend(buy, 15))) for _ in range(3)]
    for thread in threads:
        thread.start()
    children = [child(in_child) for _ in range(12)]
    assert [wait() for wait in children] == [3] * 12
    for thread in threads:
        thread.join()
    print(sum(bought) + 3 * 12 + spend(buy, 100))


def outlive(place):
    guard, buy, _ = shop(place, dollars=100)
    (has_opened, opened), (has_closed, closed) = os.pipe(), os.pipe()

    def in_child():
        buy()
        os.write(opened, b".")
        os.read(has_closed, 1)
        return 1 + spend(buy, 40)

    first = buy()
    wait = child(in_child)
    os.read(has_opened, 1)
    second = buy()
    asyncio.run(guard.aclose())
    os.write(closed, b".")
    print(first + second + wait() + spend(buy, 100))


def unhooked(place):
    store = open_store(place)

    def read():
        try:
            print(asyncio.run(store.read({"keys": ["a"]})), flush=True)
        except StoreError as error:
            print(error, flush=True)
        return 0

    asyncio.run(store.read({"keys": ["a"]}))
    assert child(read, ctypes.PyDLL(None).fork)() == 0
    read()


if __name__ == "__main__":
    globals()[sys.argv[1]](sys.argv[2])
