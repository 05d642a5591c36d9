// The schema and every statement come from Rust, so all languages can share one database.

import { stringify, unwrap } from "../core/json.js";
import { native } from "../protocol/runtime.js";
import type { Row } from "../protocol/store.js";

export interface Statement {
  sql: string;
  params: (string | null)[];
}

/** If a guard returns no row, the batch is refused. */
export interface SqlPlan {
  guards: Statement[];
  writes: Statement[];
}

/** What goes round a statement on PostgreSQL. */
export interface Transaction {
  begin_read: string;
  begin_batch: string;
  end: string;
  /** For the text of a statement, one that runs many of them. */
  together: Record<string, string>;
  /** How the SQLSTATEs start that may be about only one of those. */
  blames_one: string[];
}

export function transaction(): Transaction {
  return unwrap(native.sql("transaction", "null"));
}

export class Dialect {
  readonly #dialect: string;

  constructor(dialect: "sqlite" | "postgres") {
    this.#dialect = dialect;
  }

  /** The next step in readying a new connection: run `run`, then pass the row of `query` back. No query means ready. */
  open(row?: Row): { run: string[]; query: string | null } {
    return this.#call("open", { row });
  }

  read(read: object): Statement {
    return this.#call("read", { read });
  }

  apply(batch: object): SqlPlan {
    return this.#call("apply", { batch });
  }

  #call<T>(op: string, input: object): T {
    return unwrap(native.sql(op, stringify({ dialect: this.#dialect, ...input })));
  }
}
