"""forking.py STORY STORE: forks in an interpreter of its own, and prints what came of it."""

import asyncio
import ctypes
import os
import signal
import sys
import threading
from contextlib import suppress

from parley import Admin, ConsentRequired, Grant, Guard, Money, SecretKey, Service, caveats, connect, gated, sync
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


def unhooked_guard(place):
    # A sync call would leave a thread behind. If that wants the GIL at such a fork, the child's interpreter hangs.
    _, _, buy = shop(place, dollars=2)

    def in_child():
        try:
            asyncio.run(buy())
        except StoreError as error:
            print(error, flush=True)
        return 0

    asyncio.run(buy())
    assert child(in_child, ctypes.PyDLL(None).fork)() == 0


def admin(place):
    ana = Admin(SecretKey.generate(), place).user("ana")
    buy = gated(ana, "shop", "buy", class_="purchase", price="1 USD")(lambda: True)
    sync(ana.grant("purchase.budget = '3 USD in total'"))
    buy()

    def in_child():
        bought = spend(buy, 9)
        sync(ana.approve(sync(ana.requests())[0].id))
        return bought

    print(1 + child(in_child)() + spend(buy, 9))


def service(place):
    service = Service("echo.example", "Echo", store=place)
    service.ask("echo")(lambda: 7)

    async def ask():
        async with await service.listen(port=0) as listener, connect(listener.url) as client:
            async with asyncio.timeout(10):
                return (await client.ask("echo")).data

    print(asyncio.run(ask()), child(lambda: asyncio.run(ask()))(), asyncio.run(ask()))


def client(place):
    service = Service("echo.example", "Echo", store=":memory:")
    service.ask("echo")(lambda: 7)
    client = sync(connect(sync(service.listen(port=0)).url, store=place))

    def ask():
        return sync(client.ask("echo")).data

    print(ask(), child(ask)(), ask())


if __name__ == "__main__":
    globals()[sys.argv[1]](sys.argv[2])
