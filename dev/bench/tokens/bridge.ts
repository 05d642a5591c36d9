// `parley mcp` before `parley examples`, in a new home with the starter grant.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { type Call, dearest, NEW_START, type Tea, type Way } from "./tasks.js";

export const program = process.env.PARLEY ?? "parley";
const [CALENDAR, SHOP] = ["calendar.example", "shop.example"];

export async function bridge(): Promise<Way> {
  const home = mkdtempSync(join(tmpdir(), "parley-tokens-"));
  const env = { PATH: process.env.PATH ?? "", PARLEY_HOME: home };
  const parley = (...args: string[]) => execFileSync(program, args, { env, encoding: "utf8", stdio: "pipe" });
  parley("init", "--no-passphrase");

  const examples = spawn(program, ["examples", "--json", "--port", "0"], { env, stdio: ["ignore", "pipe", "ignore"] });
  const exited = once(examples, "exit");
  process.once("exit", () => examples.kill());
  const [line] = await once(createInterface(examples.stdout), "line");
  const urls = (JSON.parse(line) as { url: string }[]).map(({ url }) => url);

  const client = new Client({ name: "tokens", version: "1" });
  await client.connect(new StdioClientTransport({ command: program, args: ["mcp", ...urls], env }));
  const read = (service: 0 | 1, capability: string) =>
    JSON.parse(parley("ask", String(urls[service]), capability, "--json")).data;
  return {
    client,
    scripts: scripts(),
    data: () => ({
      meetings: read(0, "calendar.agenda"),
      teas: read(1, "shop.search"),
      orders: read(1, "shop.orders"),
    }),
    async close() {
      await client.close();
      examples.kill();
      await exited;
      rmSync(home, { recursive: true });
    },
  };
}

function scripts(): Way["scripts"] {
  const briefs = new Map<string, string>();
  // A model cannot name a capability until it has read the service's brief in this conversation.
  async function use(call: Call, kind: "ask" | "intent", service: string, capability: string, rest: object) {
    const brief = briefs.get(service) ?? (await call("parley_ask", { service }));
    briefs.set(service, brief);
    assert(brief.includes(`${kind} ${capability}(`), brief);
    return call(`parley_${kind}`, { service, capability, ...rest });
  }
  return {
    reschedule: (call) =>
      use(call, "intent", CALENDAR, "calendar.move", { params: { event: "design review", to: NEW_START }, auto: true }),
    async order(call) {
      const [tea] = rows(await use(call, "ask", SHOP, "shop.search", { params: { query: "earl grey 100" } }));
      return use(call, "intent", SHOP, "shop.order", { params: { sku: tea?.sku, quantity: 2 }, auto: true });
    },
    async find(call) {
      const list = await use(call, "ask", SHOP, "shop.search", {});
      assert(!list.includes("EXPAND"), "the list no longer fits the default budget, so the script must expand it");
      return dearest(rows(list));
    },
  };
}

function rows(lens: string): Tea[] {
  return [...lens.matchAll(/^ {2}(.+),(.+),(.+)$/gm)].map(([, sku = "", name = "", price = ""]) => ({
    sku,
    name,
    price,
  }));
}
