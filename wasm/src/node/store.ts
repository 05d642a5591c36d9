import { resolve } from "node:path";
import { messageOf, ParleyError } from "../core/errors.js";
import { MEMORY, memoryStore, type Store } from "../protocol/store.js";
import { openPostgres } from "./postgres.js";
import { openSqlite } from "./sqlite.js";

/** Opens the path of a SQLite file, a `postgres://` URL or `:memory:`, and creates the file and tables if need be. */
export async function openStore(place: string): Promise<Store> {
  const text = place.trim();
  if (text === MEMORY) return memoryStore();
  if (/^postgres(ql)?:\/\//.test(text)) return openPostgres(text).catch(explain("the PostgreSQL store"));
  // Any other connection string would become the name of a file, password and all.
  if (/^$|:\/\/|(host|dbname|password)=/.test(text)) {
    throw new ParleyError("bad_request", "a store is the path of a file, or a URL that starts with postgres://");
  }
  return openSqlite(resolve(place)).catch(explain(`the store ${place}`));
}

function explain(what: string): (error: unknown) => never {
  return (error) => {
    throw new ParleyError("unavailable", `cannot open ${what}: ${messageOf(error)}`);
  };
}
