import { ParleyError } from "../core/errors.js";
import { stringify } from "../core/json.js";
import type { PublicKey, Risk } from "../core/types.js";
import { outcome, type Running } from "./activity.js";
import { type Lifetime, respond } from "./fetch.js";
import { type Call, Machine } from "./machine.js";
import type { Declaration, Params, Stored } from "./params.js";
import { inSnakeCase, type Planned } from "./plan.js";
import { limits, platform } from "./runtime.js";
import { LazyStore, requireStoreIfNamed, type StoreOption } from "./store.js";

export interface ServiceOptions {
  /** What grants and proofs call it. A domain name of yours is a good one. */
  id: string;
  /** What people call it. */
  name: string;
  summary?: string;
  /** The principals whose grants count. In Node: else those of `PARLEY_TRUST`, else the home's. */
  trust?: readonly PublicKey[];
  /** Whether reading and planning need a grant too, as committing always does. */
  requireGrant?: boolean;
  /** How many seconds a handler may take, if not 60. A commit that takes longer is in doubt. */
  timeout?: number;
  /** In Node, the home's SQLite file unless given. */
  store?: StoreOption;
  /** The path to which frames are posted over HTTP, if not `/parley`. */
  endpoint?: string;
  /** Hears of a handler that throws and a store that fails, in place of `console.error`. It must not throw. */
  onError?(error: unknown): void;
}

/** What every handler is given. */
export interface Context<P> extends Running {
  /** The request's parameters, checked against their declaration. */
  params: P;
  /** The person for whom the agent acts, if it showed a grant. */
  principal: PublicKey | null;
  /** The agent, if it proved its key. */
  agent: PublicKey | null;
}

export interface CommitContext<P, Payload> extends Context<P> {
  principal: PublicKey;
  agent: PublicKey;
  payload: Stored<Payload>;
  /** The proposal's id. It makes a good idempotency key. */
  proposal: string;
}

export interface Ask<D extends Declaration> {
  summary?: string;
  params?: D;
  /** Which parameters name the things that it reads. Without this, no grant with a `res` caveat allows it. */
  resources?: readonly (keyof Params<NoInfer<D>> & string)[];
  /** Returns the data, and changes nothing. */
  run(context: Context<Params<D>>): unknown;
}

export interface Intent<D extends Declaration, Payload, Result> {
  summary?: string;
  params?: D;
  /** The risk of its proposals, unless a plan gives its own. Low if absent. */
  risk?: Risk;
  /** Says what would be done, and changes nothing. */
  plan(context: Context<Params<D>> & { goal: string | null }): Planned<Payload> | Promise<Planned<Payload>>;
  /** Does what the plan declared, at most once. What it returns is the receipt's `result`. */
  commit(context: CommitContext<Params<D>, Payload>): Result | Promise<Result>;
  /** Reverses a commit. Without it, every proposal is irreversible. */
  undo?(context: CommitContext<Params<D>, Payload> & { result: Stored<Result> }): unknown;
}

type Handlers = Partial<Record<Call["handler"], (context: never) => unknown>>;
type Adapter = (need: string, signal: AbortSignal) => Promise<string>;
type NoParams = Record<never, never>;

/** A service with no capabilities yet. Add them with `ask` and `intent`. */
export function service(options: ServiceOptions): Service {
  return new Service(options);
}

export class Service {
  /** The path to which frames are posted over HTTP. */
  readonly endpoint: string;
  readonly #config: object;
  readonly #capabilities = new Map<string, { declared: object; handlers: Handlers | Adapter }>();
  readonly #store: LazyStore;
  readonly #report: (error: unknown) => void;
  #machine: Machine | undefined;

  /** @internal */
  constructor(options: ServiceOptions) {
    requireStoreIfNamed(options);
    const { trust, requireGrant, store, endpoint = limits.http_path, onError, ...rest } = options;
    this.#config = { ...rest, trust: trust ?? platform?.homeTrust(), require_grant: requireGrant };
    this.#store = new LazyStore(store);
    this.#report = onError ?? ((error) => console.error(`${rest.id}:`, error));
    this.endpoint = endpoint;
    this.#check([]);
  }

  /** Adds something that agents can read. */
  ask<const D extends Declaration = NoParams>(name: string, { run, ...declared }: Ask<D>): this {
    requireFunctions(name, { run });
    return this.#add(name, { ...declared, name, kind: "ask" }, { ask: run });
  }

  /** Adds something that agents can do. */
  intent<const D extends Declaration = NoParams, Payload = null, Result = null>(
    name: string,
    { plan, commit, undo, ...declared }: Intent<D, Payload, Result>,
  ): this {
    requireFunctions(name, undo === undefined ? { plan, commit } : { plan, commit, undo });
    const handlers = { plan: async (context: never) => inSnakeCase(await plan(context)), commit, undo };
    return this.#add(name, { ...declared, name, kind: "intent", undo: undo !== undefined }, handlers);
  }

  /** The service over HTTP, with discovery. A worker can export the service itself as its default. */
  readonly fetch = (request: Request, _env?: unknown, lifetime?: Lifetime): Promise<Response> =>
    respond(this, request, lifetime);

  /** Answers one frame, whatever it holds, for a transport of your own. Events and the reply are lines of JSON. */
  handle(frame: string | Uint8Array, onEvent?: (line: string) => void): Promise<string> {
    return this.#run("handle", frame, onEvent);
  }

  /** Waits for the requests in flight, then closes the store if it opened it. */
  async close(): Promise<void> {
    await this.#machine?.settle();
    await this.#store.close();
  }

  /** @internal For an adapter written in Rust: `answer` maps the JSON text of a `call` need to that of its answer. */
  adapt(capabilities: readonly { name: string }[], answer: Adapter): this {
    for (const declared of capabilities) this.#add(declared.name, declared, answer);
    return this;
  }

  /** @internal */
  oversized(): Promise<string> {
    return this.#run("oversized", "");
  }

  /** @internal */
  discover(budget: unknown): Promise<string> {
    return this.#run("discover", stringify({ budget, endpoint: this.endpoint }));
  }

  /** @internal Opens the store, so that a server fails as it starts and not on its first commit. */
  async open(): Promise<void> {
    await this.#store.open();
  }

  #add(name: string, declared: object, handlers: Handlers | Adapter): this {
    if (this.#machine) throw new ParleyError("bad_request", `${name}: add it before the service's first request`);
    const earlier = this.#capabilities.get(name);
    this.#check(earlier ? [earlier.declared, declared] : [declared]);
    this.#capabilities.set(name, { declared, handlers });
    return this;
  }

  /** A bad declaration throws where it is written. */
  #check(capabilities: object[]): void {
    new Machine("service", { ...this.#config, capabilities });
  }

  #run(op: string, input: string | Uint8Array, onEvent?: (line: string) => void): Promise<string> {
    this.#machine ??= new Machine("service", {
      ...this.#config,
      capabilities: Array.from(this.#capabilities.values(), ({ declared }) => declared),
    });
    return this.#machine.run(op, input, {
      store: this.#store,
      report: this.#report,
      emit: ({ frame }) => onEvent?.(frame),
      call: ({ handler, capability, ...context }, activity, need) => {
        const handlers = this.#capabilities.get(capability)?.handlers;
        const answer = (running: Running) =>
          typeof handlers === "function"
            ? handlers(need, running.signal)
            : outcome(() => handlers?.[handler]?.({ ...context, ...running } as never));
        activity.perform(answer, this.#report);
      },
    });
  }
}

function requireFunctions(capability: string, handlers: object): void {
  for (const [name, handler] of Object.entries(handlers)) {
    if (typeof handler !== "function")
      throw new ParleyError("bad_request", `${capability}.${name}: expected a function`);
  }
}
