import type { Class, PublicKey, Risk, UnixSeconds, Verb } from "./types.js";

/** One condition of a grant: an object with one key. Every caveat of every block must hold. */
export type Caveat =
  | { svc: readonly string[] }
  | { verbs: readonly Verb[] }
  /** Capabilities. A pattern that ends in `*` is a prefix. */
  | { can: readonly string[] }
  /** The hash of the one proposal that may be committed. */
  | { only: string }
  /** The total under this block. */
  | { spend: Cap }
  /** How many further delegations there may be. */
  | { depth: number }
  | { checked: { by: PublicKey; max_age: number } }
  | { cleared: { by: PublicKey } }
  | { permit: readonly Permission[] }
  | Limit;

/** A caveat that can also stand inside a permission. */
export type Limit = PlainLimit | { or_ask: PlainLimit } | { or_deny: PlainLimit } | { approval: "always" | "blocked" };

export type PlainLimit =
  | { exp: UnixSeconds }
  | { nbf: UnixSeconds }
  /** The cost of one action. */
  | { per: Cap }
  | { risk: Risk }
  | { res: Patterns }
  | { args: Readonly<Record<string, Patterns | { min?: number; max?: number }>> }
  | { contact: Patterns }
  | { category: Patterns }
  | { geo: Patterns }
  | { hours: Hours }
  | { meter: Meter };

export interface Cap {
  /** In minor units. */
  max: number;
  currency: string;
}

export interface Patterns {
  in?: readonly string[];
  not_in?: readonly string[];
  /** For resources and arguments: that its patterns which are paths are compared as paths. */
  paths?: boolean;
}

export interface Hours {
  /** Monday is 1. */
  days: readonly number[];
  /** Minutes after local midnight. */
  from: number;
  to: number;
  offsets: readonly (readonly [since: UnixSeconds, secondsEastOfUtc: number])[];
}

export interface Meter {
  name: string;
  /** `uses`, or a currency. */
  unit: string;
  max: number;
  every: "day" | "week" | "month" | "ever";
  /** `"holder"` makes it the agent's own. Without this, all the signer's grants that name the meter share it. */
  of?: string;
  /** An argument, every value of which has a total of its own. */
  each?: string;
  /** Seconds east of UTC. */
  offset?: number;
  /** In place of `offset`, for a zone that changes its clocks. */
  offsets?: Hours["offsets"];
}

/** The first permission that matches an action governs it. */
export interface Permission {
  id: string;
  svc?: readonly string[];
  can?: readonly string[];
  class?: readonly Class[];
  limits?: readonly Limit[];
}
