"""Prints by how many bytes resident memory grows over 100,000 calls, good and bad."""

import contextlib

import psutil
from conftest import Shopper, order

import parley

shopper, action = Shopper(), order(5200)
request = shopper.request(action, proof=None, holder=shopper.agent.public_key)


def memory_after(rounds):
    for number in range(rounds):
        assert parley.authorize(action, **request).approval
        assert parley.call("lens", f'{{"n": {number}}}').startswith('{"ok"')
        assert parley.call("authorize", "{").startswith('{"error"')
        with contextlib.suppress(parley.BadRequest):
            parley.lens([action, float("nan")])
    return psutil.Process().memory_info().rss


warm = memory_after(1000)
print(memory_after(25_000) - warm)
