import { resolve } from "node:path";
import { messageOf, ParleyError } from "../core/errors.js";
import { memoryStore, type Store } from "../protocol/store.js";
import { openPostgres } from "./postgres.js";
import { locate } from "./sql.js";
import { openSqlite } from "./sqlite.js";

/** Opens the path of a SQLite file, a `postgres://` URL or `:memory:`, and creates the file and tables if need be. */
export async function openStore(place: string): Promise<Store> {
  const found = locate(place);
  if (found.store === "postgres") return openPostgres(found).catch(explain("the PostgreSQL store"));
  return found.store === "memory" ? memoryStore() : openSqlite(resolve(place)).catch(explain(`the store ${place}`));
}

function explain(what: string): (error: unknown) => never {
  return (error) => {
    throw new ParleyError("unavailable", `cannot open ${what}: ${messageOf(error)}`);
  };
}
