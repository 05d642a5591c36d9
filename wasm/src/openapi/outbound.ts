// Carries the mapping's requests to files and servers. It follows no redirect, repeats nothing and decides nothing.

import { lookup } from "node:dns";
import { createReadStream } from "node:fs";
import http, { type IncomingMessage } from "node:http";
import https from "node:https";
import type { LookupFunction } from "node:net";
import type { Readable } from "node:stream";
import { messageOf } from "../core/errors.js";
import { limits } from "../protocol/runtime.js";

export interface Request {
  method: string;
  url: string;
  headers: [string, string][];
  /** In base64. */
  body: string | null;
  public_only: boolean;
  max_bytes: number;
  timeout: number;
}

export interface Outcome {
  outcome: { response: object } | { failure: { not_sent: string } | { interrupted: string } };
  body?: Uint8Array;
}

export class Outbound {
  /** A guarded request has agents of its own, so that it never gets a connection that was not judged. */
  readonly #agents: Record<"open" | "guarded", Record<string, http.Agent>>;

  /** `refusal` says why a guarded request may not go to these addresses, if it may not. */
  constructor(refusal: (addresses: string[]) => string | null) {
    const guard: LookupFunction = (name, options, done) =>
      lookup(name, { ...options, all: true }, (error, found) => {
        const why = error ? null : refusal(found.map(({ address }) => withoutZone(address)));
        if (error || why) done(error ?? new Error(why ?? ""), []);
        else if (options.all) done(null, found);
        else done(null, found[0]?.address ?? "", found[0]?.family);
      });
    const agents = (more: http.AgentOptions) => ({
      "http:": new http.Agent({ keepAlive: true, ...more }),
      "https:": new https.Agent({ keepAlive: true, ...more }),
    });
    this.#agents = { open: agents({}), guarded: agents({ lookup: guard }) };
  }

  async send({ method, url, headers, body, public_only, max_bytes, timeout }: Request): Promise<Outcome> {
    const target = new URL(url);
    let isConnected = false;
    try {
      if (target.protocol === "file:") {
        return { outcome: { response: { status: 200 } }, body: await read(createReadStream(target), max_bytes) };
      }
      const agent = this.#agents[public_only ? "guarded" : "open"][target.protocol];
      const isTls = target.protocol === "https:";
      const response = await new Promise<IncomingMessage>((resolve, reject) => {
        const signal = AbortSignal.timeout(timeout * 1000);
        const request = (isTls ? https : http).request(target, { method, agent, signal }, resolve).on("error", reject);
        const giveUp = () => isConnected || request.destroy(new Error("no connection in time"));
        const connecting = setTimeout(giveUp, limits.api_connect_seconds * 1000);
        request.once("close", () => clearTimeout(connecting));
        request.on("socket", (socket) => {
          if (request.reusedSocket) isConnected = true;
          else socket.once(isTls ? "secureConnect" : "connect", () => (isConnected = true));
        });
        for (const [name, value] of headers) request.appendHeader(name, value);
        const bytes = Buffer.from(body ?? "", "base64");
        // Node frames the body of a DELETE only if it is told the length.
        if (method !== "GET") request.setHeader("Content-Length", bytes.length);
        request.end(body === null ? undefined : bytes);
      });
      const { statusCode: status, headersDistinct, socket } = response;
      const pairs = Object.entries(headersDistinct).flatMap(([name, all = []]) => all.map((value) => [name, value]));
      const peer = socket.remoteAddress && withoutZone(socket.remoteAddress);
      return { outcome: { response: { status, headers: pairs, peer } }, body: await read(response, max_bytes) };
    } catch (error) {
      const why = messageOf(error).toWellFormed();
      return { outcome: { failure: isConnected ? { interrupted: why } : { not_sent: why } } };
    }
  }
}

/** Stops once it has more than `maxBytes`. */
async function read(stream: Readable, maxBytes: number): Promise<Uint8Array> {
  const chunks: Buffer[] = [];
  let length = 0;
  for await (const chunk of stream) {
    chunks.push(chunk);
    length += chunk.length;
    if (length > maxBytes) break;
  }
  return Buffer.concat(chunks);
}

function withoutZone(address: string): string {
  return address.replace(/%.*/, "");
}
