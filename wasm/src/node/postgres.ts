// The store on a server. A read or a batch is one round trip on a pooled connection.

import { readFileSync } from "node:fs";
import type { ConnectionOptions } from "node:tls";
import type { ClientBase, Pool } from "pg";
import type { Row, Store } from "../protocol/store.js";
import { Dialect, type Server, type Statement, toRow } from "./sql.js";

const MAX_CONNECTIONS = 16;

/** Longer than the server's own limit on a statement, whose error says more. */
const PATIENCE_MS = 15_000;

const dialect = new Dialect("postgres");

export async function openPostgres({ url, tls, trust }: Server): Promise<Store> {
  // `pg` would connect without it.
  if (/[?&]channel_binding=require(&|$)/.test(url))
    throw new Error("pg cannot insist on channel binding; replace channel_binding=require with sslmode=verify-full");
  const pool = await openPool(url, tls !== "disable" && checking(trust)).catch((error) => {
    // `pg` has no such mode, and no code for this error.
    if (tls === "prefer" && error?.message === "The server does not support SSL connections")
      return openPool(url, false);
    throw error;
  });

  const names = new Map<string, string>();
  async function query({ sql, params }: Statement): Promise<Row[]> {
    if (!names.has(sql)) names.set(sql, `parley_${names.size}`);
    const { rows } = await pool.query({ name: names.get(sql), text: sql, values: params, rowMode: "array" });
    return rows.map(toRow);
  }

  return {
    read: async (read) => query(dialect.read(read)),
    // Here a batch is always one guard, which also writes.
    apply: async (batch) => (await query(dialect.apply(batch).guards[0] as Statement)).length > 0,
    close: () => pool.end(),
  };
}

function checking({ check, roots }: Server["trust"]): ConnectionOptions {
  if (check === "anyone") return { rejectUnauthorized: false };
  const trusted = { rejectUnauthorized: true, ca: roots ? readFileSync(roots) : undefined };
  return check === "host" ? trusted : { ...trusted, checkServerIdentity: () => undefined };
}

async function openPool(url: string, ssl: ConnectionOptions | false): Promise<Pool> {
  const { default: pg } = await import("pg");
  const pool = new pg.Pool({
    connectionString: url,
    ssl,
    fallback_application_name: "parley",
    max: MAX_CONNECTIONS,
    connectionTimeoutMillis: PATIENCE_MS,
    query_timeout: PATIENCE_MS,
    allowExitOnIdle: true,
    onConnect: ready,
  });
  // The pool drops a connection that breaks, and the next query makes a new one or reports why it cannot.
  pool.on("error", () => {});
  (await pool.connect()).release();
  return pool;
}

async function ready(client: ClientBase): Promise<void> {
  // A query in progress gets the same error. With no listener it would end the process.
  client.on("error", () => {});
  for (let row: Row | undefined; ; ) {
    const { run, query } = dialect.open(row);
    for (const sql of run) await client.query(sql);
    if (query === null) return;
    row = toRow((await client.query({ text: query, rowMode: "array" })).rows[0]);
  }
}
