// An x402 seller and its facilitator, from the official packages. Only the chain is a stand-in: it records transfers.

import { once } from "node:events";
import { x402Facilitator } from "@x402/core/facilitator";
import { ExactEvmScheme as Settling } from "@x402/evm/exact/facilitator";
import { ExactEvmScheme as Selling } from "@x402/evm/exact/server";
import { ExactEvmSchemeV1 as SettlingV1 } from "@x402/evm/exact/v1/facilitator";
import { paymentMiddleware, x402ResourceServer } from "@x402/express";
import express from "express";
import { verifyTypedData } from "viem";

export const PAYEE = "0x2222222222222222222222222222222222222222";
export const TOKEN = "0x1111111111111111111111111111111111111111";
export const USDC = "0x036CbD53842c5426634e7929541eC2318f3dCF7e";
const NETWORK = "eip155:84532";

export async function startSeller(t) {
  const transfers = [];
  const chain = {
    getAddresses: () => [PAYEE],
    getCode: async ({ address }) => ([USDC, TOKEN].includes(address) ? "0x6001" : undefined),
    readContract: async () => undefined,
    verifyTypedData,
    async writeContract({ args: [, , value] }) {
      return `0x${String(transfers.push(String(value))).padStart(64, "0")}`;
    },
    waitForTransactionReceipt: async () => ({ status: "success" }),
  };
  const facilitator = new x402Facilitator()
    .register(NETWORK, new Settling(chain))
    .registerV1("base-sepolia", new SettlingV1(chain));
  const local = {
    verify: (...payment) => facilitator.verify(...payment),
    settle: (...payment) => facilitator.settle(...payment),
    getSupported: async () => facilitator.getSupported(),
  };

  const extra = { name: "USDC", version: "2" };
  const prices = {
    crumb: "$0.001",
    report: "$2",
    lasting: "$2",
    wide: { amount: "3000000000000000000", asset: TOKEN, extra },
    wider: { amount: "3000000000000000001", asset: TOKEN, extra },
  };
  const route = ([name, price]) => [
    `GET /${name}`,
    {
      accepts: {
        scheme: "exact",
        network: NETWORK,
        payTo: PAYEE,
        price,
        maxTimeoutSeconds: name === "lasting" ? 315_360_000 : 300,
      },
    },
  ];
  const seller = new x402ResourceServer(local).register(NETWORK, new Selling());
  const routes = Object.fromEntries(Object.entries(prices).map(route));
  routes["GET /mixed"] = { accepts: ["wide", "lasting", "report"].map((name) => routes[`GET /${name}`].accepts) };
  const app = express().use(paymentMiddleware(routes, seller));

  // The official middleware sells only in version 2.
  app.get("/v1", async (request, response) => {
    const offer = {
      ...{ scheme: "exact", network: "base-sepolia", asset: USDC, payTo: PAYEE, maxAmountRequired: "2000000" },
      ...{ resource: `${url}/v1`, description: "", mimeType: "", maxTimeoutSeconds: 60, extra },
    };
    const accepts = [{ ...offer, asset: TOKEN }, offer];
    const payment = request.header("x-payment");
    const settled = payment && (await facilitator.settle(JSON.parse(atob(payment)), offer));
    if (settled?.success) response.send("the goods");
    else response.status(402).json({ x402Version: 1, error: settled?.errorReason ?? "pay first", accepts });
  });
  const server = app.use((_, response) => response.send("the goods")).listen(0, "127.0.0.1");
  await once(server, "listening");
  t.after(() => server.close().closeAllConnections());
  const url = `http://127.0.0.1:${server.address().port}`;
  return { url, transfers };
}
