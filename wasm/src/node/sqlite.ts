// The store in a file. The batches that arrive in one turn of the event loop share one sync.

import { closeSync, mkdirSync, openSync } from "node:fs";
import { dirname } from "node:path";
import { setImmediate, setTimeout } from "node:timers/promises";
import { limits } from "../protocol/runtime.js";
import type { Row, Store } from "../protocol/store.js";
import { Dialect, type SqlPlan } from "./sql.js";
import { type Database, type Driver, isBusy, type Prepared, ready } from "./sqlite-driver.js";

const dialect = new Dialect("sqlite");

interface Job {
  plan: SqlPlan;
  resolve(applied: boolean): void;
  reject(error: unknown): void;
}

export async function openSqlite(Database: Driver, path: string): Promise<Store> {
  create(path);
  return patiently(() => {
    const database = new Database(path);
    try {
      ready(database);
      return new SqliteStore(database);
    } catch (error) {
      database.close();
      throw error;
    }
  });
}

/** Makes the file for its owner alone. Opening one that exists would, on closing, drop this process's locks on it. */
function create(path: string): void {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  try {
    closeSync(openSync(path, "wx", 0o600));
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "EEXIST") throw error;
  }
}

class SqliteStore implements Store {
  readonly #database: Database;
  readonly #prepared = new Map<string, Prepared>();
  readonly #queue: Job[] = [];
  #writing: Promise<void> | undefined;

  constructor(database: Database) {
    this.#database = database;
  }

  async read(read: object): Promise<Row[]> {
    const { sql, params } = dialect.read(read);
    return patiently(() => (this.#prepare(sql).all(...params) as Row[]).map(({ key, value }) => ({ key, value })));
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
      await this.#write(this.#queue.splice(0, limits.max_batches_per_sync));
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

  #commit(plans: SqlPlan[]): boolean[] {
    this.#prepare("BEGIN IMMEDIATE").run();
    try {
      const outcomes = plans.map((plan) => this.#run(plan));
      this.#prepare("COMMIT").run();
      return outcomes;
    } catch (error) {
      // After some errors SQLite has rolled back by itself.
      if (this.#database.inTransaction ?? this.#database.isTransaction) this.#database.exec("ROLLBACK");
      throw error;
    }
  }

  #run({ guards, writes }: SqlPlan): boolean {
    if (guards.some(({ sql, params }) => this.#prepare(sql).get(...params) === undefined)) return false;
    for (const { sql, params } of writes) this.#prepare(sql).run(...params);
    return true;
  }

  #prepare(sql: string): Prepared {
    const statement = this.#prepared.get(sql) ?? this.#database.prepare(sql);
    this.#prepared.set(sql, statement);
    return statement;
  }
}

async function patiently<T>(attempt: () => T): Promise<T> {
  const deadline = performance.now() + limits.store_wait_seconds * 1000;
  for (;;) {
    try {
      return attempt();
    } catch (error) {
      if (!isBusy(error) || performance.now() > deadline) throw error;
      await setTimeout(1);
    }
  }
}
