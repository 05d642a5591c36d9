import { ParleyError } from "../core/errors.js";
import { stringify, unwrap } from "../core/json.js";
import { native, platform } from "./runtime.js";

export const MEMORY = ":memory:";

/** A key and its value. */
export interface Row {
  key: string;
  value: string;
}

/** Where a service or a Guard keeps its ledger. The reads and batches are the Rust store contract's, as JSON. */
export interface Store {
  read(read: object): Promise<Row[]>;
  /** Applies all of a batch durably, or none of it and resolves to `false` because a guard does not hold. */
  apply(batch: object): Promise<boolean>;
  close(): Promise<void>;
}

/** A store for tests. Whatever has been spent is forgotten with it. */
export function memoryStore(): Store {
  const memory = new native.Memory();
  return {
    read: async (read) => unwrap(memory.read(stringify(read))),
    apply: async (batch) => unwrap(memory.apply(stringify(batch))),
    close: async () => {},
  };
}

/** A store of yours, or the path of a SQLite file, a `postgres://` URL or `:memory:`. */
export type StoreOption = Store | string;

/** An unset variable must not send a ledger to the home, or to memory. */
export function requireStoreIfNamed(options: { store?: StoreOption }): void {
  if ("store" in options && !options.store) {
    throw new ParleyError("bad_request", "store: is given but has no value; is a variable unset?");
  }
}

/** A store that is opened when first needed, and tried again if that failed. It closes only what it opened. */
export class LazyStore implements Store {
  readonly #source: Store | (() => Promise<Store>);
  #opening: Promise<Store> | undefined;

  constructor(option: StoreOption | undefined = platform?.homeStore()) {
    // Falling back to memory would forget what has been spent, without a word.
    if (option === undefined || (typeof option === "string" && option !== MEMORY && !platform)) {
      throw new ParleyError("bad_request", `store: outside Node, give a Store of your own, or "${MEMORY}" for tests`);
    }
    this.#source = typeof option === "string" ? (platform?.storeOpener(option) ?? (async () => memoryStore())) : option;
  }

  async open(): Promise<Store> {
    if (typeof this.#source !== "function") return this.#source;
    this.#opening ??= this.#source().catch((error) => {
      this.#opening = undefined;
      throw error;
    });
    return this.#opening;
  }

  async read(read: object): Promise<Row[]> {
    return (await this.open()).read(read);
  }

  async apply(batch: object): Promise<boolean> {
    return (await this.open()).apply(batch);
  }

  async close(): Promise<void> {
    const opening = this.#opening;
    this.#opening = undefined;
    await (await opening?.catch(() => undefined))?.close();
  }
}
