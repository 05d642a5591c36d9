"""Threads, the GIL and memory."""

import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from conftest import Shopper, order

import parley
from parley import Engine, Reason


def test_threads_share_an_engine():
    engine = Engine(capacity=4096)  # so small that they evict each other's grants

    def shop(_):
        shopper = Shopper()
        requests = [(action, shopper.request(action)) for action in (order(1), order(5200))]
        return [engine.authorize(action, **request).reason for action, request in requests * 50]

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(shop, range(16))) == [[Reason.GRANTED, Reason.PER] * 50] * 16


@pytest.mark.parametrize("entry", ["authorize", "call"])
def test_the_gil_is_released(shopper, entry):
    action, request = order(1), shopper.request(order(1))
    text = parley.canonical({"action": action, **request})
    work = {"authorize": lambda: parley.authorize(action, **request), "call": lambda: parley.call("authorize", text)}
    work[entry]()
    go, ran = threading.Event(), []
    other = threading.Thread(target=lambda: ran.append(go.wait()))

    # With this interval the interpreter never takes the GIL away, so the other thread runs only if it is given up.
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        other.start()
        go.set()
        assert any(work[entry]() is not None and ran for _ in range(20_000))
    finally:
        sys.setswitchinterval(interval)
        other.join()


def test_memory_is_flat():
    growth = subprocess.check_output([sys.executable, Path(__file__).with_name("many_calls.py")], text=True)
    assert int(growth) < 512 * 1024
