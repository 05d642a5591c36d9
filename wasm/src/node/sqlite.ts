// The store in a file. The batches that arrive in one turn of the event loop share one sync.

import { closeSync, mkdirSync, openSync } from "node:fs";
import { dirname } from "node:path";
import { setImmediate, setTimeout } from "node:timers/promises";
import type Sqlite from "better-sqlite3";
import type { Row, Store } from "../protocol/store.js";
import { Dialect, type SqlPlan, toRow } from "./sql.js";

/** How long to wait for another process to unlock the file. */
const PATIENCE_MS = 10_000;
const MAX_GROUP = 256;

const dialect = new Dialect("sqlite");

interface Job {
  plan: SqlPlan;
  resolve(applied: boolean): void;
  reject(error: unknown): void;
}

export async function openSqlite(path: string): Promise<Store> {
  const { default: Database } = await import("better-sqlite3");
  create(path);
  return patiently(() => {
    const database = new Database(path, { fileMustExist: true });
    try {
      ready(database);
      return new SqliteStore(database);
    } catch (error) {
      database.close();
      throw error;
    }
  });
}

function ready(database: Sqlite.Database): void {
  for (let row: Row | undefined; ; ) {
    const { run, query } = dialect.open(row);
    for (const sql of run) database.exec(sql);
    if (query === null) break;
    row = toRow(database.prepare(query).raw().get());
  }
  // SQLite would wait for a lock by blocking the event loop.
  database.pragma("busy_timeout = 0");
}

/** Makes the file for its owner alone. Opening one that exists would, on closing, drop this process's locks on it. */
function create(path: string): void {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  try {
    closeSync(openSync(path, "wx", 0o600));
  } catch (error) {
    if (codeOf(error) !== "EEXIST") throw error;
  }
}

class SqliteStore implements Store {
  readonly #database: Sqlite.Database;
  readonly #prepared = new Map<string, Sqlite.Statement>();
  readonly #commit: (plans: SqlPlan[]) => boolean[];
  readonly #queue: Job[] = [];
  #writing: Promise<void> | undefined;

  constructor(database: Sqlite.Database) {
    this.#database = database;
    this.#commit = database.transaction((plans: SqlPlan[]) => plans.map((plan) => this.#run(plan))).immediate;
  }

  async read(read: object): Promise<Row[]> {
    const { sql, params } = dialect.read(read);
    return patiently(() => this.#prepare(sql).raw().all(params).map(toRow));
  }

  apply(batch: object): Promise<boolean> {
    return new Promise((resolve, reject) => {
      this.#queue.push({ plan: dialect.apply(batch), resolve, reject });
      this.#writing ??= this.#writeAll();
    });
  }

  async close(): Promise<void> {
    await this.#writing;
    this.#database.close();
  }

  async #writeAll(): Promise<void> {
    while (this.#queue.length > 0) {
      await setImmediate();
      await this.#write(this.#queue.splice(0, MAX_GROUP));
    }
    this.#writing = undefined;
  }

  /** Even a refusal is told only after the commit, since it may rest on a batch before it in the group. */
  async #write(group: Job[]): Promise<void> {
    try {
      const outcomes = await patiently(() => this.#commit(group.map(({ plan }) => plan)));
      for (const [index, job] of group.entries()) job.resolve(outcomes[index] === true);
    } catch (error) {
      if (group.length === 1 || isBusy(error)) {
        for (const job of group) job.reject(error);
        return;
      }
      // All was rolled back. Halving finds the batch that failed, and spares the others.
      await this.#write(group.slice(0, group.length >> 1));
      await this.#write(group.slice(group.length >> 1));
    }
  }

  #run({ guards, writes }: SqlPlan): boolean {
    if (guards.some(({ sql, params }) => this.#prepare(sql).get(params) === undefined)) return false;
    for (const { sql, params } of writes) this.#prepare(sql).run(params);
    return true;
  }

  #prepare(sql: string): Sqlite.Statement {
    const statement = this.#prepared.get(sql) ?? this.#database.prepare(sql);
    this.#prepared.set(sql, statement);
    return statement;
  }
}

async function patiently<T>(attempt: () => T): Promise<T> {
  const deadline = performance.now() + PATIENCE_MS;
  for (;;) {
    try {
      return attempt();
    } catch (error) {
      if (!isBusy(error) || performance.now() > deadline) throw error;
      await setTimeout(1);
    }
  }
}

function isBusy(error: unknown): boolean {
  return codeOf(error)?.startsWith("SQLITE_BUSY") ?? false;
}

function codeOf(error: unknown): string | undefined {
  return (error as NodeJS.ErrnoException).code;
}
