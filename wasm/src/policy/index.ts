// Policies. Wherever one is taken, it is TOML, a preset's name, or the same structure as an object.

import type { Caveat } from "../core/caveat.js";
import type { Reason, Verdict } from "../core/decision.js";
import { unixNow } from "../core/engine.js";
import type { Action, Money, PublicKey, UnixSeconds } from "../core/types.js";
import { run } from "./runtime.js";
import { type PolicyInput, type PolicyValues, policySource } from "./source.js";

export * from "../core/index.js";
export type { PolicyInput, PolicyValues } from "./source.js";

export interface PolicyOptions {
  /** One for each `{ value: "NAME" }` in the policy, and no others. */
  values?: PolicyValues;
  /** The clock's time, unless given. */
  now?: UnixSeconds;
  /** When the grant ends, in place of the policy's own expiry. */
  expires?: UnixSeconds;
  /** For a delegation: the grant that is passed on. The policy may not appear to widen it. */
  parent?: string;
  /** For a delegation: the sub-agent, which gets budgets of its own. */
  holder?: PublicKey;
}

export interface Policy {
  /** What `key.issue` and `key.delegate` take. */
  caveats: Caveat[];
  expires: UnixSeconds;
  /** The policy in plain words. */
  words: string;
}

/** What is wrong with a policy, and where. */
export interface PolicyFault {
  /** 0 in a policy that is an object. */
  line: number;
  column: number;
  message: string;
  /** The line's text. */
  text: string;
  /** In a policy that is an object, the keys that lead to it. */
  path?: string;
}

export interface Trial {
  decision: Verdict;
  reason: Reason;
  message: string;
  /** The permissions that governed the action. */
  permissions: string[];
  /** The limits in its way, in words. */
  failed: string[];
}

export interface TrialOptions {
  values?: PolicyValues;
  /** When the grant is made: the clock's time, unless given. */
  now?: UnixSeconds;
  /** When the action happens, if later. */
  at?: UnixSeconds;
  /** How much of each money budget is already used, in minor units. */
  spent?: number;
  /** How many uses each counted budget has already had. */
  uses?: number;
}

/** A policy as the caveats of one grant. One with a fault throws a `ParleyError` that names the line or the key. */
export function compilePolicy(policy: PolicyInput, options: PolicyOptions = {}): Policy {
  return run("policy_compile", { ...options, now: options.now ?? unixNow(), ...policySource(policy, options.values) });
}

/** A policy's first fault, or null. */
export function checkPolicy(policy: PolicyInput, options: PolicyOptions = {}): PolicyFault | null {
  return run("policy_check", { ...options, now: options.now ?? unixNow(), ...policySource(policy, options.values) });
}

/** What becomes wider and what narrower, in words. */
export function diffPolicies(
  before: PolicyInput,
  after: PolicyInput,
  values: { before?: PolicyValues; after?: PolicyValues } = {},
): { wider: string[]; narrower: string[] } {
  const [old, next] = [policySource(before, values.before), policySource(after, values.after)];
  const asked = { old: old.policy, old_values: old.values, new: next.policy, new_values: next.values };
  return run("policy_diff", { ...asked, now: unixNow() });
}

/** What a grant made from the policy would say to an action. A `COMMIT` needs no hash here. */
export function tryPolicy(policy: PolicyInput, action: Omit<Action, "hash">, options: TrialOptions = {}): Trial {
  return run("policy_try", {
    ...options,
    now: options.now ?? unixNow(),
    ...policySource(policy, options.values),
    action,
  });
}

/** Each preset's file. */
export function presets(): Record<"cautious" | "balanced" | "familiar" | "autonomous" | "coding", string> {
  return run("policy_presets", {});
}

/** Money as people type it, such as `40 USD`. It is never rounded. */
export function parseMoney(text: string): Money {
  return run("parse_money", text);
}
