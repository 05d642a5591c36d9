"""Buys the URL in its argument with x402, within the policy of the agent in PARLEY_HOME."""

import asyncio
import os
import sys

import parley.x402
from eth_account import Account
from parley import Guard
from x402 import x402Client
from x402.http.clients import PaymentError, x402HttpxClient
from x402.mechanisms.evm import EthAccountSigner
from x402.mechanisms.evm.exact import register_exact_evm_client


async def main(url: str) -> None:
    client = x402Client()
    register_exact_evm_client(client, EthAccountSigner(Account.from_key(os.environ["WALLET_KEY"])))

    async with Guard() as guard, x402HttpxClient(client) as http:
        client.set_spend_controls(False)  # the policy takes the place of the client's own cap of 1 USD
        client.register_policy(parley.x402.known_offers())
        client.on_before_payment_creation(parley.x402.hook(guard))
        try:
            print((await http.get(url)).text)
        except PaymentError as error:
            print(error)


asyncio.run(main(sys.argv[1]))
