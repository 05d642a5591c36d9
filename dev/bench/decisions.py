"""A decision on a token that was seen before, with a fresh proof: Python beside the Rust core and PyPI's tenuo.

The three take turns on small batches, so that a change in the machine's load falls on all of them. Rust runs in a
process of its own, so keep both on one core:

    pip install ./python tenuo
    cargo build --release --manifest-path dev/bench/Cargo.toml --bin python-baseline
    taskset -c 0 python dev/bench/decisions.py dev/bench/target/release/python-baseline
"""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable

import parley
import tenuo_core as tenuo
from parley import Action, Engine, Grant, Money, Risk, SecretKey, caveats

ROUNDS, BATCH = 400, 16
NOW = int(time.time())
LIMITS = [("shop.*", 4000), ("shop.order.*", 3000), ("shop.order.*", 2000)]

Batch = Callable[[int], int]
"""Decides round number n, and returns the nanoseconds that took."""


def timed(decide: Callable[[int], object]) -> int:
    start = time.perf_counter_ns()
    for index in range(BATCH):
        decide(index)
    return time.perf_counter_ns() - start


def parley_batches(baseline: subprocess.Popen[str]) -> dict[str, Batch]:
    keys = [SecretKey.generate() for _ in range(len(LIMITS) + 1)]
    blocks = [
        [
            caveats.services("shop.example"),
            caveats.capabilities(pattern),
            caveats.per(Money(cents, "USD")),
            caveats.expires(NOW + 3600),
        ]
        for pattern, cents in LIMITS
    ]
    grant = Grant.issue(keys[0], keys[1].public_key, blocks[0])
    for signer, holder, block in zip(keys[1:], keys[2:], blocks[1:], strict=False):
        grant = grant.delegate(signer, holder.public_key, block)
    trust, grants, engine = [keys[0].public_key], [grant.token], Engine()

    def orders(number: int) -> list[tuple[Action, parley.Proof]]:
        hashes = [f"{number * BATCH + index:043}" for index in range(BATCH)]
        cost = Money(1500, "USD")
        actions = [Action.commit("shop.example", "shop.order.create", hash=h, risk=Risk.LOW, cost=cost) for h in hashes]
        return [(action, keys[-1].prove(action, now=NOW)) for action in actions]

    def texts(number: int) -> list[str]:
        shared = {"now": NOW, "trust": trust, "grants": grants, "usage": {}}
        return [parley.canonical({**shared, "action": action, "proof": proof}) for action, proof in orders(number)]

    def rust(number: int) -> int:
        assert baseline.stdin and baseline.stdout
        print(f"[{','.join(texts(number))}]", file=baseline.stdin, flush=True)
        return int(baseline.stdout.readline())

    def typed(number: int) -> int:
        batch = orders(number)

        def decide(index: int) -> None:
            action, proof = batch[index]
            assert engine.authorize(action, trust=trust, grants=grants, proof=proof, usage={}, now=NOW).is_allowed

        return timed(decide)

    def call(number: int) -> int:
        batch = texts(number)

        def decide(index: int) -> None:
            assert engine.call("authorize", batch[index]).startswith('{"ok":{"decision":"ALLOW"')

        return timed(decide)

    return {"Rust core": rust, "Python, `authorize`": typed, "Python, `call`": call}


def tenuo_batches() -> dict[str, Batch]:
    keys = [tenuo.SigningKey.generate() for _ in range(len(LIMITS) + 1)]
    shop = tenuo.OneOf(["shop.example"])
    tools = [
        {"commit": {"service": shop, "capability": tenuo.Pattern(pattern), "cents": tenuo.Range(None, cents)}}
        for pattern, cents in LIMITS
    ]
    chain = [tenuo.Warrant.issue(keys[0], tools[0], 3600, keys[1].public_key)]
    for depth in range(1, len(LIMITS)):
        chain.append(chain[-1].attenuate(tools[depth], keys[depth], 3600 - 600 * depth, keys[depth + 1].public_key))
    authorizer = tenuo.Authorizer(trusted_roots=[keys[0].public_key])

    # It has no cache of verified chains. It is given the chain already decoded, and raises unless it allows.
    def check(number: int) -> int:
        now = int(time.time())
        calls = [{"service": "shop.example", "capability": "shop.order.create", "cents": n} for n in range(BATCH)]
        proofs = [bytes(chain[-1].sign(keys[-1], "commit", args, now)) for args in calls]
        return timed(lambda index: authorizer.check_chain(chain, "commit", calls[index], proofs[index], None, now))

    return {"tenuo, `check_chain`": check}


def main(baseline_program: str) -> None:
    with subprocess.Popen([baseline_program], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as baseline:
        batches = parley_batches(baseline) | tenuo_batches()
        rounds = [{name: batch(number) for name, batch in batches.items()} for number in range(ROUNDS)]
    print("| | Median µs | Times the core |\n|---|---|---|")
    for name in batches:
        micros = statistics.median(times[name] for times in rounds) / BATCH / 1000
        ratio = statistics.median(times[name] / times["Rust core"] for times in rounds)
        print(f"| {name} | {micros:.1f} | {ratio:.2f} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
