"""A Python service over TCP, on each store that is named: its rate, its p99 and its CPU time for a request.

The frames are signed beforehand, so that the load costs little of the machine.
"""

import asyncio
import json
import secrets
import statistics
import sys
import time
from typing import Any

import psutil

from parley import Action, Call, Effect, Grant, Money, Plan, Risk, SecretKey, Service, Verb, canonical, caveats

ASKS, COMMITS = 20_000, 2000
SERVICE = "shop.example"


def serve(store: str, principal: str) -> None:
    service = Service(SERVICE, "Shop", trust=[principal], store=store)

    @service.ask("price")
    async def price() -> int:
        return 1

    @service.intent("buy")
    async def buy() -> Plan:
        return Plan("Buy", [Effect.charge("card")], cost=Money(1, "USD"))

    @buy.commit
    async def commit(call: Call) -> None:
        pass

    service.run(port=0)


async def send(port: int, frames: list[bytes], clients: int, kind: str) -> tuple[list[Any], list[float]]:
    """The replies, and how long each took. Each client has a connection, and one request in flight."""
    unsent, replies, delays = iter(frames), [], []

    async def client() -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        for frame in unsent:
            start = time.perf_counter()
            writer.write(frame)
            replies.append(json.loads(await reader.readline()))
            delays.append(time.perf_counter() - start)
        writer.close()

    await asyncio.gather(*(client() for _ in range(clients)))
    assert {reply["kind"] for reply in replies} == {kind}
    return replies, delays


async def measure(store: str) -> None:
    person, agent = SecretKey.generate(), SecretKey.generate()
    grant = Grant.issue(person, agent.public_key, [caveats.services(SERVICE), caveats.spend(Money(10**9, "USD"))])
    command = [sys.executable, __file__, "--serve", store, person.public_key]
    server = await asyncio.create_subprocess_exec(*command, stderr=asyncio.subprocess.PIPE)
    assert server.stderr
    port, process = int((await server.stderr.readline()).rpartition(b":")[2]), psutil.Process(server.pid)

    def frame(action: Action, **fields: object) -> bytes:
        signed = {"parley": 1, "id": secrets.token_hex(8), "grants": [grant], "proof": agent.prove(action)}
        return canonical({**signed, "verb": action.verb, **fields}).encode() + b"\n"

    def commit(proposal: dict[str, str]) -> bytes:
        action = Action.commit(SERVICE, "buy", hash=proposal["hash"], risk=Risk.LOW)
        return frame(action, proposal=proposal["id"], hash=proposal["hash"])

    async def report(verb: Verb, frames: list[bytes], clients: int, kind: str) -> None:
        start, cpu = time.perf_counter(), sum(process.cpu_times()[:2])
        _, delays = await send(port, frames, clients, kind)
        rate, cpu = len(frames) / (time.perf_counter() - start), sum(process.cpu_times()[:2]) - cpu
        name = "PostgreSQL" if "://" in store else "memory" if store == ":memory:" else "SQLite"
        p99 = statistics.quantiles(delays, n=100)[-1]
        print(f"| {name} | `{verb}` | {clients} | {rate:,.0f} | {p99 * 1e3:.1f} | {cpu / len(frames) * 1e6:.0f} |")

    try:
        asks = [frame(Action.ask(SERVICE, "price"), capability="price") for _ in range(ASKS)]
        await report(Verb.ASK, asks, 64, "ANSWER")
        for clients in (1, 64):
            intents = [frame(Action(SERVICE, Verb.INTENT, "buy"), capability="buy")] * COMMITS
            offers, _ = await send(port, intents, 64, "PROPOSALS")
            await report(Verb.COMMIT, [commit(offer["proposals"][0]) for offer in offers], clients, "RECEIPT")
    finally:
        server.terminate()
        await server.wait()


if __name__ == "__main__":
    if sys.argv[1] == "--serve":
        serve(*sys.argv[2:])
    else:
        print("| Store | Verb | Clients | Requests a second | p99, ms | Service CPU, µs |\n|---|---|---|---|---|---|")
        for place in sys.argv[1:]:
            asyncio.run(measure(place))
