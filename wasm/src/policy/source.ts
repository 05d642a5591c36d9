// A policy as an application gives it.

import { stringify } from "../core/json.js";
import type { Money } from "../core/types.js";

/** TOML, a preset's name, or an object with the structure that the TOML would have. */
export type PolicyInput = string | { readonly [key: string]: unknown };

type Plain = string | number | boolean | Money;

/** What each `{ value: "NAME" }` stands for. A value is never a pattern. */
export type PolicyValues = { readonly [name: string]: Plain | readonly Plain[] };

/** Both, for the rules. A property that is `undefined` throws, since JSON would drop it, and a limit with it. */
export function policySource(
  policy: PolicyInput,
  values?: PolicyValues,
): { policy: PolicyInput; values: PolicyValues | undefined } {
  stringify({ policy, values: values ?? null }, { refuseUndefined: true });
  return { policy, values };
}
