"""A service for the tests. Run as a program, it takes its store, and a file in which it notes each commit."""

import asyncio
import os
import sys

from parley import Call, Effect, ErrorCode, Fix, Money, Plan, Refusal, Service, connect


class Bank:
    def __init__(self, **options):
        self.service = service = Service("shop.example", "Bank", **options)
        self.paid, self.started, self.proceed = [], asyncio.Event(), asyncio.Event()

        @service.ask("echo")
        async def echo(text: str = "", repeat: int = 1):
            return text * repeat

        @service.ask("fail")
        def fail(how: str):
            print("a handler's print")
            return {"raise": lambda: {}["a secret"], "next": lambda: next(iter(())), "exit": sys.exit, "junk": object}[
                how
            ]()

        @service.intent("pay")
        def pay(cents: int = 1, how: str = "well"):
            return Plan("Pay", [Effect.charge("card")], cost=Money(cents, "USD"), payload=how)

        @pay.commit
        async def commit(call: Call):
            if call.payload == "refuse":
                raise Refusal(ErrorCode.CONFLICT, "sold out", [Fix("try well", {"how": "well"})], retry=5)
            self.started.set()
            call.progress("paying", 0.5)
            if call.payload == "slowly":
                await self.proceed.wait()
                call.progress("nearly")
            self.paid.append(call.proposal)
            if call.payload == "raise":
                raise RuntimeError("a secret")
            if call.payload == "crash":
                os._exit(1)
            return {"paid": call.params.get("cents")}

        @pay.undo
        def undo(call: Call):
            self.paid.remove(call.proposal)
            return call.result


def client(url, shopper, **options):
    return connect(url, key=shopper.agent, grants=[shopper.grant], **options)


async def offer(client, **params):
    return (await client.intent("pay", params)).proposals[0]


class Journal:
    def append(self, proposal):
        with open(sys.argv[2], "a") as file:
            print(proposal, file=file)

    def remove(self, proposal):
        pass


if __name__ == "__main__":
    bank = Bank(store=sys.argv[1])
    bank.paid = Journal()
    bank.service.run(port=0, stdio="--stdio" in sys.argv)
