// `pg`'s settings for each way to a server. The rules have read the URL, so `pg` is left nothing to find out.

import { readFileSync } from "node:fs";
import { isIP } from "node:net";
import { type ConnectionOptions, checkServerIdentity } from "node:tls";
import type { ClientConfig } from "pg";
import { messageOf } from "../core/errors.js";
import { native } from "../protocol/runtime.js";
import { surroundings } from "./surroundings.js";

export interface Server {
  routes: Route[];
  user: string;
  database: string;
  options: string | null;
  application_name: string | null;
  channel_binding: "disable" | "prefer" | "require";
  connect_seconds: number;
  keepalives: { idle_seconds: number | null } | null;
}

export interface Route {
  host: string;
  address: string | null;
  port: number;
  password: object;
  tls: "disable" | "prefer" | "require";
  trust: { check: "anyone" | "issuer" | "host"; roots?: string | null };
  advice: string;
}

export function clientConfig(server: Server, route: Route): ClientConfig {
  // `pg` would connect without it.
  if (server.channel_binding === "require")
    throw new Error("pg cannot insist on channel binding; replace channel_binding=require with sslmode=verify-full");
  return {
    host: route.address ?? route.host,
    port: route.port,
    user: server.user,
    database: server.database,
    password: () => password(route),
    // Given nothing, `pg` would read the variable that the URL has set aside.
    options: server.options ?? (process.env.PGOPTIONS && " "),
    sslnegotiation: "postgres",
    application_name: server.application_name ?? undefined,
    ssl: route.tls !== "disable" && checking(route),
    enableChannelBinding: server.channel_binding === "prefer",
    connectionTimeoutMillis: Math.min(server.connect_seconds * 1000, 2 ** 31 - 1),
    keepAlive: server.keepalives !== null,
    keepAliveInitialDelayMillis: (server.keepalives?.idle_seconds ?? 0) * 1000,
    pipeline: true,
  };
}

function password(route: Route): string {
  const found = native.password(JSON.stringify(route.password), surroundings);
  if (found === undefined) throw new Error("password missing");
  return found;
}

function checking({ host, trust: { check, roots } }: Route): ConnectionOptions {
  return {
    servername: isIP(host) ? undefined : host,
    rejectUnauthorized: check !== "anyone",
    ca: roots ? readRoots(roots) : undefined,
    checkServerIdentity: (_, certificate) => (check === "host" ? checkServerIdentity(host, certificate) : undefined),
  };
}

function readRoots(file: string): Buffer {
  try {
    return readFileSync(file);
  } catch (error) {
    throw new Error(`cannot read sslrootcert: ${(error as NodeJS.ErrnoException).code ?? messageOf(error)}`);
  }
}
