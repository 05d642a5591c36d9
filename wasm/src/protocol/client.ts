import { ParleyError } from "../core/errors.js";
import { type Json, parse, stringify } from "../core/json.js";
import type { SecretKey } from "../core/key.js";
import { Machine } from "./machine.js";
import { type More, type Proposal, type Receipt, Reply } from "./reply.js";
import { platform, rule } from "./runtime.js";
import { LazyStore, MEMORY, requireStoreIfNamed, type StoreOption } from "./store.js";
import { type Address, type Fetch, http, type Line } from "./transport.js";

export interface ConnectOptions {
  /** The agent's key. In Node, the home's unless given. With none, the client reads and plans anonymously. */
  key?: SecretKey;
  /** In Node, the name of the home's agent, if not `PARLEY_AGENT` or the first. A `key` replaces it. */
  agent?: string;
  /** Its grants and statements. If there is no grant among them, it uses the wallet in its store. */
  grants?: readonly string[];
  /** The home's file with the home's key or when guarded, and otherwise memory. */
  store?: StoreOption;
  /**
   * Also judges and counts each request on this side, so that one budget holds across all services. The home's agent
   * does so unless this is false.
   */
  guarded?: boolean;
  /** What it calls itself in `HELLO`. */
  name?: string;
  /** How many seconds it waits for a reply, if not 120. */
  timeout?: number;
  /** For `parleys://`: the roots to trust in place of Node's, as PEM. */
  ca?: string;
  /** For `http://` and `https://`: what to call in place of the global `fetch`. */
  fetch?: Fetch;
}

export interface RequestOptions {
  /** Roughly how many tokens the reply may take, if not 2000. */
  budget?: number;
  onEvent?(event: ServiceEvent): void;
}

/** News from a handler that is still running. */
export interface ServiceEvent {
  frame: { message: string; progress?: number; data?: Json };
  lens: string;
}

export interface IntentOptions extends RequestOptions {
  /** What the agent is after, in words. */
  goal?: string;
  /** Commits the first proposal at once, if a grant allows that outright and it can be undone. */
  auto?: boolean;
}

export interface CommitOptions extends RequestOptions {
  /** How many seconds to wait for the person, if it needs approval. */
  wait?: number;
}

/**
 * Greets the service at a `parley://`, `parleys://`, `http(s)://` or `stdio:COMMAND` address, and throws if that fails.
 * An address can name a program to run, so never pass one that a model or a remote document chose.
 */
export async function connect(url: string, options: ConnectOptions = {}): Promise<Client> {
  const client = new Client(url, options);
  try {
    client.brief = (await client.hello()).requireOk();
    return client;
  } catch (error) {
    await client.close();
    throw error;
  }
}

/** An agent's line to one service. An idle one does not keep Node running. */
export class Client {
  /** What the service said that it can do. */
  brief!: Reply;
  readonly #url: string;
  readonly #machine: Machine;
  readonly #store: LazyStore;
  readonly #line: Line;

  /** @internal */
  constructor(url: string, options: ConnectOptions) {
    requireStoreIfNamed(options);
    const { key, agent, store, ca, fetch, ...config } = options;
    const address = rule<Address>("address", url);
    // Left unused, it would leave every public root trusted.
    if (ca !== undefined && address.transport === "http") {
      throw new ParleyError("bad_request", "ca: is for parleys:// only; for https://, give a `fetch` that trusts it");
    }
    const transport = address.transport === "http" ? http(address.url, fetch) : platform?.dial(address, ca);
    if (!transport)
      throw new ParleyError("bad_request", "outside Node, a service's URL starts with http:// or https://");
    const homeKey = key ? undefined : platform?.homeKey(agent);
    this.#url = url;
    this.#line = { address, transport };
    this.#machine = new Machine("client", { ...config, key: (key ?? homeKey)?.exposeSeed(), at_home: !!homeKey });
    this.#store = new LazyStore(store ?? (homeKey || config.guarded ? undefined : MEMORY));
  }

  hello(options: RequestOptions = {}): Promise<Reply> {
    return this.#request({ verb: "HELLO" }, options);
  }

  /** Reads something. */
  ask(capability: string, params: object = {}, options: RequestOptions = {}): Promise<Reply> {
    return this.#request({ verb: "ASK", capability, params }, options);
  }

  /** Asks for proposals. Without `auto`, nothing changes. */
  intent(capability: string, params: object = {}, options: IntentOptions = {}): Promise<Reply> {
    return this.#request({ verb: "INTENT", capability, params }, options);
  }

  /** Carries out a proposal. It is safe to repeat. An id alone is enough for one that this client's store has seen. */
  async commit(proposal: Pick<Proposal, "id" | "hash"> | string, options: CommitOptions = {}): Promise<Reply> {
    const { id, hash } = typeof proposal === "string" ? { id: proposal, hash: undefined } : (proposal ?? {});
    if (!id) throw new TypeError("commit takes one of a reply's `proposals`, or its id");
    return this.#request({ verb: "COMMIT", proposal: id, hash }, options);
  }

  /** Reverses a commit, given its reply, its receipt or that receipt's id. */
  async undo(done: Reply | Pick<Receipt, "id"> | string, options: RequestOptions = {}): Promise<Reply> {
    const receipt = typeof done === "string" ? done : (done instanceof Reply ? done.requireOk().receipt : done)?.id;
    if (!receipt) throw new TypeError("undo takes a commit's reply, its `receipt`, or that receipt's id");
    return this.#request({ verb: "UNDO", receipt }, options);
  }

  /** Reads more of a reply that was cut. */
  expand(more: Pick<More, "handle"> | string, options: RequestOptions = {}): Promise<Reply> {
    return this.#request({ verb: "EXPAND", handle: typeof more === "string" ? more : more?.handle }, options);
  }

  /** Waits for the requests in flight, then closes the connection, and the store if it opened it. */
  async close(): Promise<void> {
    await this.#machine.settle();
    this.#line.transport.close();
    await this.#store.close();
  }

  async #request(asked: object, { budget, onEvent, ...rest }: RequestOptions): Promise<Reply> {
    const input = stringify({ service: this.#url, asked: { ...rest, ...asked }, budget });
    const reply = await this.#machine.run<object>("request", input, {
      store: this.#store,
      line: this.#line,
      emit: ({ frame, lens }) => {
        try {
          onEvent?.({ frame: parse(frame), lens });
        } catch (error) {
          // The request goes on: its receipt matters more.
          console.error("onEvent:", error);
        }
      },
    });
    return new Reply(reply);
  }
}
