import { x402Client } from "@x402/core/client";
import { registerExactEvmScheme } from "@x402/evm/exact/client";
import { wrapFetchWithPayment } from "@x402/fetch";
import { Guard, x402Hook, x402KnownOffers } from "parley-protocol";
import { generatePrivateKey, privateKeyToAccount } from "viem/accounts";

export function guardOf(home) {
  process.env.PARLEY_HOME = home.path;
  const guard = new Guard();
  home.t.after(() => guard.close());
  return guard;
}

/** The official client behind the hook. `buy` gives the body, or why there is none. */
export function buyerOf(guard, options) {
  const account = privateKeyToAccount(generatePrivateKey());
  const buyer = { signatures: 0 };
  const signTypedData = (data) => {
    buyer.signatures++;
    return account.signTypedData(data);
  };
  const client = registerExactEvmScheme(new x402Client(), { signer: { address: account.address, signTypedData } });
  const paying = wrapFetchWithPayment(
    fetch,
    client
      .setSpendControls(false)
      .registerPolicy(x402KnownOffers(options))
      .onBeforePaymentCreation(x402Hook(guard, options)),
  );
  buyer.buy = (url) =>
    paying(url).then(
      (response) => response.text(),
      (error) => error.message,
    );
  return buyer;
}
