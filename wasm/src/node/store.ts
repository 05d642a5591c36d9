import { resolve } from "node:path";
import { messageOf, ParleyError } from "../core/errors.js";
import { native, rethrowing } from "../protocol/runtime.js";
import { memoryStore, type Store } from "../protocol/store.js";
import { openPostgres } from "./postgres.js";
import type { Server } from "./postgres-routes.js";
import { openSqlite } from "./sqlite.js";
import { sqliteDriver } from "./sqlite-driver.js";
import { surroundings } from "./surroundings.js";

type Place = { store: "memory" } | { store: "sqlite"; path: string } | ({ store: "postgres" } & Server);

const UNWRITABLE = /^E(ACCES|EXIST|NOENT|NOTDIR|PERM|ROFS)\b|unable to open database file|readonly database/;

/** Opens the path of a SQLite file, a `postgres://` URL or `:memory:`, and creates the file and tables if need be. */
export async function openStore(place: string): Promise<Store> {
  return storeOpener(place)();
}

/** Reads the name and finds a driver now, so that what no retry can mend does not pass for an outage. */
export function storeOpener(name: string): () => Promise<Store> {
  const place: Place = JSON.parse(rethrowing(() => native.place(name, surroundings)));
  if (place.store === "memory") return async () => memoryStore();
  if (place.store === "postgres") return () => openPostgres(place).catch(explain("the PostgreSQL store"));
  const [driver, path] = [sqliteDriver(), resolve(place.path)];
  return () => openSqlite(driver, path).catch(explain(`the store ${place.path}`));
}

function explain(what: string): (error: unknown) => never {
  return (error) => {
    const problem = messageOf(error);
    const remedy = UNWRITABLE.test(problem) ? "; name a file that this process can write, or a postgres:// store" : "";
    throw new ParleyError("unavailable", `cannot open ${what}: ${problem}${remedy}`);
  };
}
