import { once } from "node:events";
import * as http from "node:http";
import * as https from "node:https";
import * as net from "node:net";
import * as tls from "node:tls";
import { ParleyError } from "../core/errors.js";
import { limits } from "../protocol/runtime.js";
import type { Service } from "../protocol/service.js";
import { Session } from "./session.js";

const HTTP_PORT = 8080;

export interface ListenOptions {
  /** `tcp` unless given. */
  transport?: "tcp" | "http" | "stdio";
  /** The loopback, unless given. */
  host?: string;
  /** 7447 for TCP, 7448 with TLS and 8080 for HTTP, unless given. 0 picks a free one. */
  port?: number;
  /** A certificate chain and its key, as PEM. They make `parleys://` of TCP, and `https://` of HTTP. */
  tls?: { cert: string; key: string };
}

export interface Listener {
  /** What `connect` takes. */
  readonly url: string;
  /** Takes no more requests, and resolves once those in flight are answered. */
  close(): Promise<void>;
}

/** Serves `service`, once its store is open. */
export async function listen(service: Service, options: ListenOptions = {}): Promise<Listener> {
  const { transport = "tcp", host = "127.0.0.1", port, tls: identity, ...rest } = options;
  // A misspelled `tls` must not end as a port in the clear.
  const [unknown] = Object.keys(rest);
  if (unknown) throw new ParleyError("bad_request", `${unknown}: is not one of transport, host, port and tls`);
  if (!["tcp", "http", "stdio"].includes(transport)) {
    throw new ParleyError("bad_request", "transport: expected tcp, http or stdio");
  }
  await service.open();
  if (transport === "stdio") {
    const session = new Session(service, process.stdin, process.stdout, false);
    return { url: "stdio:", close: () => session.stop() };
  }

  const isHttp = transport === "http";
  const { server, stop } = isHttp ? await httpServer(service, identity) : streamServer(service, identity);
  server.maxConnections = limits.max_connections;
  await once(
    server.listen(port ?? (isHttp ? HTTP_PORT : identity ? limits.tls_port : limits.tcp_port), host),
    "listening",
  );
  // Such as running out of file descriptors, which passes.
  server.on("error", (error) => console.error(error));

  const scheme = (isHttp ? "http" : "parley") + (identity ? "s" : "");
  const authority = `${net.isIPv6(host) ? `[${host}]` : host}:${(server.address() as net.AddressInfo).port}`;
  return {
    url: `${scheme}://${authority}${isHttp ? service.endpoint : ""}`,
    close: async () => void (await Promise.all([new Promise((closed) => server.close(closed)), stop()])),
  };
}

interface Serving {
  server: net.Server;
  stop(): unknown;
}

function streamServer(service: Service, identity: ListenOptions["tls"]): Serving {
  const sessions = new Set<Session>();
  const accept = (socket: net.Socket) => {
    // So that a peer that has finished sending still gets its replies.
    socket.allowHalfOpen = true;
    const session = new Session(service, socket, socket, true);
    sessions.add(session);
    session.ended.then(() => sessions.delete(session));
    if (!server.listening) session.stop();
  };
  const options = { noDelay: true };
  const server = identity
    ? tls
        .createServer({ ...options, ...identity, handshakeTimeout: limits.transfer_seconds * 1000 }, accept)
        .on("tlsClientError", (_, socket) => socket.destroy())
    : net.createServer(options, accept);
  return { server, stop: () => Promise.all(Array.from(sessions, (session) => session.stop())) };
}

async function httpServer(service: Service, identity: ListenOptions["tls"]): Promise<Serving> {
  const { getRequestListener } = await import("@hono/node-server");
  const respond = getRequestListener((request) => service.fetch(request), { overrideGlobalObjects: false });
  const transferMs = limits.transfer_seconds * 1000;
  const listener: http.RequestListener = (request, response) => {
    // A silent socket is at fault only if it has left a reply unread. A handler may be quiet for longer.
    response.setTimeout(transferMs, () => response.writableLength > 0 && response.destroy());
    response.on("finish", () => server.listening || request.socket.end());
    respond(request, response);
  };
  const options = { headersTimeout: transferMs, requestTimeout: 2 * transferMs, connectionsCheckingInterval: 1000 };
  const server = identity
    ? https.createServer({ ...options, ...identity, handshakeTimeout: transferMs }, listener)
    : http.createServer(options, listener);
  return { server, stop: () => server.closeIdleConnections() };
}
