// Buys the URL in its argument with x402, within the policy of the agent in PARLEY_HOME.

import { x402Client } from "@x402/core/client";
import { registerExactEvmScheme } from "@x402/evm/exact/client";
import { wrapFetchWithPayment } from "@x402/fetch";
import { Guard, x402Hook, x402KnownOffers } from "parley-protocol";
import { privateKeyToAccount } from "viem/accounts";

const signer = privateKeyToAccount(process.env.WALLET_KEY as `0x${string}`);
const client = registerExactEvmScheme(new x402Client(), { signer });

const guard = new Guard();
client.setSpendControls(false); // the policy takes the place of the client's own cap of 1 USD
client.registerPolicy(x402KnownOffers());
client.onBeforePaymentCreation(x402Hook(guard));

try {
  const response = await wrapFetchWithPayment(fetch, client)(process.argv[2] as string);
  console.log(await response.text());
} catch (error) {
  console.log((error as Error).message);
}
await guard.close();
