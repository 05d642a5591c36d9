// A home, services and the official TypeScript clients. PARLEY names the program.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer as createHttpServer } from "node:http";
import { connect, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { Client as Client1 } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport as Transport1 } from "@modelcontextprotocol/sdk/client/stdio.js";

export const program = process.env.PARLEY;
export const about = { name: "test", version: "0" };
export const clients = {
  "sdk 1.x": [(options) => new Client1(about, options), Transport1],
  "client 2.x with initialize": [(options) => new Client(about, options), StdioClientTransport],
  "client 2.x at 2026-07-28": [
    (options) => new Client(about, { ...options, versionNegotiation: { mode: { pin: "2026-07-28" } } }),
    StdioClientTransport,
  ],
};
export const service = "shop.example";
export const first = (prefix, text) => text.match(new RegExp(`\\b${prefix}_[\\w-]+`))[0];

export class World {
  constructor(t) {
    this.folder = mkdtempSync(join(tmpdir(), "parley-mcp-"));
    this.env = { PARLEY_HOME: join(this.folder, "home") };
    this.cleanups = [() => rmSync(this.folder, { recursive: true })];
    t.after(async () => {
      for (const cleanup of this.cleanups.reverse()) await cleanup();
    });
  }

  parley(...args) {
    return execFileSync(program, args, { env: this.env, encoding: "utf8", stdio: "pipe" });
  }

  file(name, text) {
    writeFileSync(join(this.folder, name), text);
    return join(this.folder, name);
  }

  /** Does what a result tells the person to do. */
  approve(text) {
    this.parley("approve", text.match(/`parley approve (\w+)`/)[1], "--yes");
  }

  async shop({ example = "shop", port = "0", store = join(this.folder, "shop.db") } = {}) {
    const args = ["examples", example, "--json", "--port", port, "--store", store];
    const child = spawn(program, args, { env: this.env, stdio: ["ignore", "pipe", "ignore"] });
    const exited = once(child, "exit");
    const kill = () => (child.kill("SIGKILL") ? exited : undefined);
    this.cleanups.push(kill);
    const [{ url }] = JSON.parse(await once(createInterface(child.stdout), "line"));
    return { url, port: new URL(url).port, kill };
  }

  /** Stands before a service, and lets `onReceipt(deliver, drop)` decide what becomes of each receipt. */
  async relay({ port }, onReceipt) {
    const server = createServer((near) => {
      const far = connect(port, "127.0.0.1");
      near.on("error", () => {}).pipe(far.on("error", () => {}));
      createInterface(far).on("line", (line) => {
        const deliver = () => near.write(`${line}\n`);
        if (JSON.parse(line).kind === "RECEIPT") onReceipt(deliver, () => near.destroy());
        else deliver();
      });
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    this.cleanups.push(() => server.close());
    return `parley://127.0.0.1:${server.address().port}`;
  }

  /** `ok` and `fails` call a tool, and take a generic one's name without its prefix. */
  async bridge(urls, [create, Transport] = clients["client 2.x at 2026-07-28"], options = {}) {
    const client = create(options);
    await client.connect(new Transport({ command: program, args: ["mcp", ...urls], env: this.env, stderr: "ignore" }));
    this.cleanups.push(() => client.close());
    const call = (isError) => async (tool, args) => {
      const name = /^(search|ask|intent|commit|undo)$/.test(tool) ? `parley_${tool}` : tool;
      const { content, ...result } = await client.callTool({ name, arguments: args });
      assert.equal(result.isError, isError, content[0].text);
      return content[0].text;
    };
    return { client, ok: call(false), fails: call(true) };
  }

  /** With no client library, to see each message. */
  rawBridge(...args) {
    const child = spawn(program, ["mcp", ...args], { env: this.env });
    this.cleanups.push(() => child.kill("SIGKILL"));
    const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
    return {
      child,
      send: (method, params, id) => child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", id, method, params })}\n`),
      next: async () => JSON.parse((await lines.next()).value),
    };
  }

  /** An API that records its requests, and its document. */
  async api(paths, answer = () => ({ name: "Rex" })) {
    const seen = [];
    const api = createHttpServer((request, response) => {
      seen.push(`${request.method} ${request.url} ${request.headers.authorization}`);
      response.setHeader("content-type", "application/json").end(JSON.stringify(answer(request, response)));
    });
    await once(api.listen(0, "127.0.0.1"), "listening");
    this.cleanups.push(() => api.close().closeAllConnections());
    const servers = [{ url: `http://127.0.0.1:${api.address().port}` }];
    const spec = this.file(
      "openapi.json",
      JSON.stringify({ openapi: "3.1.0", info: { title: "Zoo" }, servers, paths }),
    );
    return { spec, seen };
  }

  /** `parley openapi` before such an API. */
  async restApi(paths, ...flags) {
    const { spec, seen } = await this.api(paths);
    const child = spawn(program, ["openapi", spec, "--json", "--port", "0", ...flags], { env: this.env });
    const exited = once(child, "exit");
    this.cleanups.push(() => child.kill() && exited);
    const { id, urls } = JSON.parse(await once(createInterface(child.stdout), "line"));
    return { id, url: urls[0], seen };
  }
}

export function ready(t) {
  const world = new World(t);
  world.parley("init", "--no-passphrase");
  return world;
}
