// `parley mcp` before `parley examples`, in a new home with the starter grant.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer, type Server } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { dearest, NEW_START, type Order, type Tea, type Way } from "./tasks.js";

export const program = process.env.PARLEY ?? "parley";

/** With `orders`, it also serves an API that lists them, as `history_orders`. */
export async function bridge(orders?: Order[]): Promise<Way> {
  const home = mkdtempSync(join(tmpdir(), "parley-tokens-"));
  const env = { PATH: process.env.PATH ?? "", PARLEY_HOME: home };
  const parley = (...args: string[]) => execFileSync(program, args, { env, encoding: "utf8", stdio: "pipe" });
  parley("init", "--no-passphrase");

  const examples = spawn(program, ["examples", "--json", "--port", "0"], { env, stdio: ["ignore", "pipe", "ignore"] });
  const exited = once(examples, "exit");
  process.once("exit", () => examples.kill());
  const [line] = await once(createInterface(examples.stdout), "line");
  const urls = (JSON.parse(line) as { url: string }[]).map(({ url }) => url);

  const [api, flags] = orders ? await history(home, orders) : [undefined, []];
  const client = new Client({ name: "tokens", version: "1" });
  await client.connect(new StdioClientTransport({ command: program, args: ["mcp", ...urls, ...flags], env }));
  const read = (service: 0 | 1, capability: string) =>
    JSON.parse(parley("ask", String(urls[service]), capability, "--json")).data;
  return {
    client,
    scripts,
    data: () => ({
      meetings: read(0, "calendar.agenda"),
      teas: read(1, "shop.search"),
      orders: read(1, "shop.orders"),
    }),
    async close() {
      await client.close();
      api?.close();
      examples.kill();
      await exited;
      rmSync(home, { recursive: true });
    },
  };
}

const scripts: Way["scripts"] = {
  reschedule: (call) => call("calendar_move", { event: "design review", to: NEW_START }),
  async order(call) {
    const [tea] = rows(await call("shop_search", { query: "earl grey 100" }));
    return call("shop_order", { sku: tea?.sku, quantity: 2 });
  },
  async find(call) {
    const list = await call("shop_search", {});
    assert(!list.includes("EXPAND"), "the list no longer fits the default budget, so the script must expand it");
    return dearest(rows(list));
  },
};

/** An API with these orders, and the flags by which the bridge serves it. */
async function history(home: string, orders: Order[]): Promise<[Server, string[]]> {
  const api = createServer((_, response) => response.end(JSON.stringify(orders)));
  await once(api.listen(0, "127.0.0.1"), "listening");
  const paths = { "/orders": { get: { operationId: "orders", summary: "List orders" } } };
  const spec = join(home, "openapi.json");
  writeFileSync(spec, JSON.stringify({ openapi: "3.1.0", info: { title: "History" }, paths }));
  return [api, ["--openapi", spec, "--base", `http://127.0.0.1:${(api.address() as AddressInfo).port}`]];
}

function rows(lens: string): Tea[] {
  return [...lens.matchAll(/^ {2}(.+),(.+),(.+)$/gm)].map(([, sku = "", name = "", price = ""]) => ({
    sku,
    name,
    price,
  }));
}
