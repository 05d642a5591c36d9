import { stringify } from "../core/json.js";
import type { Class, Risk } from "../core/types.js";
import { Refusal } from "../protocol/fault.js";
import type { Guard } from "../protocol/guard.js";
import { platform } from "../protocol/runtime.js";
import { inside } from "./inside.js";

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

export interface GatedTool extends Tool {
  /** What grants call the place where it acts. */
  service: string;
  capability: string;
  /** How many seconds a call waits for the person, if it needs approval. */
  wait?: number;
}

/**
 * `run`, behind the guard. Its first argument is an object of JSON values, and is what is judged; any others are passed
 * on unjudged. It may be sync or async. A call that is not allowed rejects with a `FaultError`.
 */
export function gated<A extends object, Rest extends unknown[], R>(
  guard: Guard,
  { service, capability, wait, ...tool }: GatedTool,
  run: (args: A, ...rest: Rest) => R,
): (args: A, ...rest: Rest) => Promise<Awaited<R>> {
  const jobs = inside(guard);
  return async function (this: unknown, args, ...rest): Promise<Awaited<R>> {
    const judged = () => stringify({ service, capability, tool, arguments: args ?? {}, wait });
    const input = judged();
    const { result } = await jobs.attend(await jobs.reserve("tool", input, platform?.disk()), () => {
      // The caller has been free to change them while the store answered.
      if (judged() !== input) throw new Refusal("conflict", "the arguments changed while they were being judged");
      return run.call(this, args, ...rest);
    });
    return result as Awaited<R>;
  };
}
