// The store on a server. A read or a batch is one round trip on a pooled connection.

import type { ClientBase } from "pg";
import type { Row, Store } from "../protocol/store.js";
import { Dialect, type Statement, toRow } from "./sql.js";

const MAX_CONNECTIONS = 16;

/** Longer than the server's own limit on a statement, whose error says more. */
const PATIENCE_MS = 15_000;

const dialect = new Dialect("postgres");

export async function openPostgres(url: string): Promise<Store> {
  // Otherwise a piece of the password would be taken for the host, and shown in an error.
  if (/[@/?].*@/.test(url.slice(url.indexOf("://") + 3))) {
    throw new Error("in a user name, password or parameter, write @ as %40, / as %2F and ? as %3F");
  }
  const { default: pg } = await import("pg");
  const pool = new pg.Pool({
    connectionString: `${url}${url.includes("?") ? "&" : "?"}uselibpqcompat=true`,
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
