import type { Decision } from "../core/decision.js";
import { ParleyError } from "../core/errors.js";
import type { Class, Risk } from "../core/types.js";
import type { User } from "../protocol/admin.js";
import type { Guard, Labels } from "../protocol/guard.js";
import { rule } from "../protocol/runtime.js";
import { isGeneratorFunction, ToolCall } from "./call.js";
import { chooser } from "./inside.js";

/** `"0.50 USD"`, or the argument that holds the price, in a currency's `major` units (dollars) or `minor` ones (cents). */
export type Price = string | (NamedPrice & ({ currency: string } | { currency_argument: string }));

interface NamedPrice {
  argument: string;
  unit: "major" | "minor";
  /** The decimal places of the minor unit, where they are not ISO 4217's: for every currency, or by its code. */
  decimals?: number | Readonly<Record<string, number>>;
}

/** What a function or an operation does. Arguments are named as in a tools file: `path`, `/order/sku`, or `cc?` if optional. */
export interface Tool {
  /** Without one it is undescribed: it asks, its cost is unknown, and it is denied while payments are off. */
  class?: Class | readonly Class[];
  resources?: string | readonly string[];
  /** The arguments that name a folder whose contents it reads. */
  trees?: string | readonly string[];
  contacts?: string | readonly string[];
  /** The arguments that hold a URL. Fetching one is a `send` to its host. */
  urls?: string | readonly string[];
  price?: Price;
  risk?: Risk;
  category?: string;
  country?: string;
}

/** A value, or a function that gives it for each call. */
export type ForEachCall<T, Call extends unknown[]> = T | ((...call: Call) => T);

/** A guard, a user, or a function that chooses one for each call. */
export type GuardChoice<Call extends unknown[]> =
  Guard | User | ((...call: Call) => Guard | User | Promise<Guard | User>);

export interface GatedTool<Call extends unknown[] = unknown[]> extends Tool {
  /** What grants call the place where it acts. */
  service: string;
  capability: string;
  /** How many seconds a call waits for the person, if it needs approval. */
  wait?: number;
  /** What the person and the log are told, in a line. */
  summary?: ForEachCall<string, Call>;
  labels?: ForEachCall<Labels, Call>;
  /** The same key runs once, and then gives the first result, as JSON gives it back. */
  idempotencyKey?: ForEachCall<string | undefined, Call>;
}

/** A generator becomes an async one, and any other result a promise. */
export type GatedResult<R> = 0 extends 1 & R
  ? Promise<R>
  : [R] extends [never]
    ? Promise<never>
    : [R] extends [Generator<infer Y, infer End, infer Next> | AsyncGenerator<infer Y, infer End, infer Next>]
      ? AsyncGenerator<Y, End, Next>
      : Promise<Awaited<R>>;

/** Like `NoInfer`, which would refuse a function that takes fewer parameters. */
type Fixed<T> = [T][T extends unknown ? 0 : never];

export interface Gated<Call extends unknown[], R> {
  (...call: Call): GatedResult<R>;
  /** A dry run: the decision on this call as a new one. Nothing is counted, filed or logged. */
  check(...call: Call): Promise<Decision>;
}

/**
 * `run`, behind a guard. Its first argument is an object of JSON values, and is what is judged; any others are passed on
 * unjudged. A call that is not allowed rejects with a `FaultError`. A generator function is judged when it is first
 * asked for an item, and its action lasts until it ends.
 */
export function gated<A extends object, Rest extends unknown[], R>(
  guard: GuardChoice<Fixed<[args: A, ...rest: Rest]>>,
  declared: GatedTool<Fixed<[args: A, ...rest: Rest]>>,
  run: (args: A, ...rest: Rest) => R,
): Gated<[args: A, ...rest: Rest], R> {
  type Call = [args: A, ...rest: Rest];
  const choose = chooser(guard);
  const { service, capability, wait, summary, labels, idempotencyKey, ...tool } = declared;
  if (typeof run !== "function") throw new TypeError("gated's last argument is the function to run");
  for (const [field, name] of Object.entries({ service, capability })) {
    if (typeof name !== "string" || !name) throw new ParleyError("bad_request", `${field}: is required`);
  }
  rule("tool_declaration", { tool });

  function prepare(call: Call, key?: typeof idempotencyKey): ToolCall {
    const of = <T>(value: ForEachCall<T, Call>) =>
      typeof value === "function" ? (value as (...call: Call) => T)(...call) : value;
    const more = { summary: of(summary), labels: of(labels), idempotency_key: of(key) };
    return new ToolCall(choose(...call), { service, capability, tool, arguments: call[0] ?? {}, wait, ...more });
  }
  function stream(this: unknown, ...call: Call) {
    return prepare(call, idempotencyKey).stream(() => run.apply(this, call) as AsyncGenerator);
  }
  async function once(this: unknown, ...call: Call) {
    return prepare(call, idempotencyKey).run(() => run.apply(this, call));
  }
  const check = async (...call: Call) => prepare(call).check();
  return Object.assign(isGeneratorFunction(run) ? stream : once, { check }) as Gated<Call, R>;
}
