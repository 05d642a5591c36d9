// A SQLite for this process: one of the optional addons, or Node's own.

import { messageOf, ParleyError } from "../core/errors.js";
import type { Row } from "../protocol/store.js";
import { requireHere } from "./modules.js";
import { Dialect } from "./sql.js";

type Params = (string | null)[];

/** What they have in common. */
export interface Database {
  exec(sql: string): unknown;
  prepare(sql: string): Prepared;
  close(): unknown;
  /** better-sqlite3's name. */
  inTransaction?: boolean;
  /** The others'. */
  isTransaction?: boolean;
}

export interface Prepared {
  all(...params: Params): unknown[];
  get(...params: Params): unknown;
  run(...params: Params): unknown;
}

export type Driver = new (path: string) => Database;

const SQLITE_BUSY = 5;
const dialect = new Dialect("sqlite");
const DRIVERS: Record<string, () => Driver> = {
  "better-sqlite3": () => requireHere()("better-sqlite3"),
  "node:sqlite": () => requireHere()("node:sqlite").DatabaseSync,
  // It comes built, so it needs no install script, download or compiler.
  "@photostructure/sqlite": () => requireHere()("@photostructure/sqlite").DatabaseSync,
};

let chosen: Driver | undefined;

/** Always the same one, since two in one process cannot see each other's locks. */
export function sqliteDriver(): Driver {
  chosen ??= firstThatWorks();
  return chosen;
}

function firstThatWorks(): Driver {
  const problems: string[] = [];
  for (const [name, driver] of Object.entries(DRIVERS)) {
    try {
      // An addon that was never built, or a SQLite that is too old, shows only now.
      const trial = new (driver())(":memory:");
      ready(trial);
      trial.close();
      return driver();
    } catch (error) {
      problems.push(`${name}: ${messageOf(error).split("\n")[0]}`);
    }
  }
  throw new ParleyError(
    "unavailable",
    `Node ${process.versions.node} has no SQLite for the store (${problems.join("; ")}). ` +
      "Install better-sqlite3 or @photostructure/sqlite (for a bundle, beside it), " +
      "use a later Node, or give a postgres:// store",
  );
}

/** Takes a new connection through the steps that open a store. */
export function ready(database: Database): void {
  for (let row: Row | undefined; ; ) {
    const { run, query } = dialect.open(row);
    for (const sql of run) database.exec(sql);
    if (query === null) break;
    row = { ...(database.prepare(query).get() as Row) };
  }
  // SQLite would wait for a lock by blocking the event loop.
  database.exec("PRAGMA busy_timeout = 0");
}

export function isBusy(error: unknown): boolean {
  const { code, errcode = 0 } = error as { code?: string; errcode?: number };
  return code?.startsWith("SQLITE_BUSY") || (errcode & 0xff) === SQLITE_BUSY;
}
