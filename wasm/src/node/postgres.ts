// The store on a server. A read or a batch is one round trip on a pooled connection, which others may share.

import type { ClientBase, ClientConfig, Pool, PoolClient, QueryResult } from "pg";
import { messageOf } from "../core/errors.js";
import { limits } from "../protocol/runtime.js";
import type { Row, Store } from "../protocol/store.js";
import { importPg } from "./modules.js";
import { BlamesOne, Queue } from "./postgres-queue.js";
import { clientConfig, type Route, type Server } from "./postgres-routes.js";
import { Dialect, type Statement, transaction } from "./sql.js";

const dialect = new Dialect("postgres");

/** `pg` has no mode that prefers TLS, and no code for this error. */
const NO_TLS = "The server does not support SSL connections";

export async function openPostgres(server: Server): Promise<Store> {
  const pg = await importPg();
  const ways = server.routes.map((route) => new Way(pg, route, clientConfig(server, route)));
  const { begin_read, begin_batch, end, together, blames_one } = transaction();
  /** By the text of the statements that wait in each. */
  const queues = new Map<string, Queue>();

  /** By the first route that leads to a database that opens, which is then tried first. */
  async function connect(deadline: number): Promise<PoolClient> {
    const problems: string[] = [];
    for (const way of [...ways]) {
      try {
        const client = await way.connect();
        ways.unshift(...ways.splice(ways.indexOf(way), 1));
        return client;
      } catch (error) {
        const problem = messageOf(error);
        problems.push(/certificate|SSL/.test(problem) ? problem + way.route.advice : problem);
        if (performance.now() > deadline) break;
      }
    }
    throw new Error(problems.join("; "));
  }

  async function query(begin: string, { sql, params }: Statement): Promise<Row[]> {
    const deadline = performance.now() + patienceMs();
    const client = await connect(deadline);
    const query_timeout = Math.max(1, deadline - performance.now());
    const steps = [begin, sql, end].map((text) => ({ text, values: text === sql ? params : [], query_timeout }));
    const { stream } = client.connection;
    stream.cork();
    const sent = steps.map((step) => client.query<Row>(step));
    stream.uncork();
    try {
      const { rows } = (await Promise.all(sent))[1] as QueryResult<Row>;
      client.release();
      return rows;
    } catch (error) {
      const state = error instanceof pg.DatabaseError ? error.code : undefined;
      if (blames_one.some((start) => state?.startsWith(start))) {
        const [begun, , ended] = await Promise.allSettled(sent);
        if (begun?.status === "fulfilled" && ended?.status === "fulfilled") {
          client.release();
          throw new BlamesOne(messageOf(error));
        }
      }
      // It may hang, or lead to a server that is no longer the primary.
      client.release(true);
      throw new Error(messageOf(error));
    }
  }

  function ask(begin: string, statement: Statement): Promise<Row[]> {
    const many = together[statement.sql];
    if (!many) return query(begin, statement);
    const queue = queues.get(statement.sql) ?? new Queue(many, (all) => query(begin, all));
    queues.set(statement.sql, queue);
    return queue.ask(statement);
  }

  (await connect(performance.now() + patienceMs())).release();
  return {
    read: async (read) => ask(begin_read, dialect.read(read)),
    // Here a batch is always one guard, which also writes.
    apply: async (batch) => (await ask(begin_batch, dialect.apply(batch).guards[0] as Statement)).length > 0,
    async close() {
      for (const queue of queues.values()) await queue.drain();
      await Promise.all(ways.map((way) => way.close()));
    },
  };
}

function patienceMs(): number {
  return limits.store_answer_seconds * 1000;
}

type Pg = Pick<typeof import("pg"), "Client" | "Pool">;

/** The connections by one route. */
class Way {
  readonly route: Route;
  readonly #first: Pool;
  readonly #plain: Pool | undefined;
  #offersTls = true;

  constructor(pg: Pg, route: Route, config: ClientConfig) {
    this.route = route;
    this.#first = newPool(pg, config);
    this.#plain = route.tls === "prefer" ? newPool(pg, { ...config, ssl: false }) : undefined;
  }

  async connect(): Promise<PoolClient> {
    const plain = this.#plain;
    if (!plain) return this.#first.connect();
    try {
      return await (this.#offersTls ? this.#first : plain).connect();
    } catch (error) {
      // After any other failure, the server may come back with TLS.
      this.#offersTls = messageOf(error) !== NO_TLS;
      if (this.#offersTls) throw error;
      return plain.connect();
    }
  }

  async close(): Promise<void> {
    await Promise.all([this.#first.end(), this.#plain?.end()]);
  }
}

function newPool(pg: Pg, config: ClientConfig): Pool {
  const pool = new pg.Pool({
    // The pool would pass on its own timeout, which also covers the wait for a free connection.
    Client: class extends pg.Client {
      constructor() {
        super({ ...config, query_timeout: patienceMs() });
      }
    },
    max: limits.max_store_connections,
    connectionTimeoutMillis: patienceMs(),
    allowExitOnIdle: true,
    onConnect: ready,
  });
  // The pool drops a connection that breaks, and the next query makes a new one or reports why it cannot.
  return pool.on("error", () => {});
}

async function ready(client: ClientBase): Promise<void> {
  // A query in progress gets the same error. With no listener it would end the process.
  client.on("error", () => {});
  for (let row: Row | undefined; ; ) {
    const { run, query } = dialect.open(row);
    for (const sql of run) await client.query(sql);
    if (query === null) return;
    [row] = (await client.query<Row>(query)).rows;
  }
}
