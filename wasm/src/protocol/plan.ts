import type { Money, Risk } from "../core/types.js";

/** One thing that a commit would do. The target of a `send` is one address, and a `charge` needs a cost. */
export interface Effect {
  op: "create" | "update" | "delete" | "send" | "charge" | "other";
  target: string;
  field?: string;
  from?: string | number | boolean | null;
  to?: string | number | boolean | null;
  /** Words for the person. */
  detail?: string;
}

/** One way to do what an agent wants. */
export interface Plan<Payload = unknown> {
  /** What it does, in a line. */
  summary: string;
  /** Everything that it does. */
  effects: readonly Effect[];
  cost?: Money;
  /** Its risk, if not the capability's. */
  risk?: Risk;
  /** That it cannot be undone, although the capability has an `undo`. */
  irreversible?: boolean;
  /** For how many seconds it can be undone, if not a day. */
  undoWindow?: number;
  /** For how many seconds it can be committed, if not ten minutes. */
  expiresIn?: number;
  /** For the `category` caveat. */
  category?: string;
  /** For the `geo` caveat. */
  country?: string;
  /** More for the agent to read. The hash does not cover it, and the person is not shown it. */
  data?: unknown;
  /** What `commit` and `undo` need, as JSON. It never leaves the service. */
  payload?: Payload;
}

/** A question to an agent whose intent could mean several things. */
export interface Clarify {
  question: string;
  /** Each `params` is the merge patch that chooses its option. */
  options: readonly { label: string; params: Record<string, unknown> }[];
}

/** A plan, several with the best first, or a question. */
export type Planned<Payload = unknown> = Plan<Payload> | readonly Plan<Payload>[] | Clarify;

/** The same, with the names that the machines use. */
export function inSnakeCase(planned: Planned | undefined): unknown {
  if (Array.isArray(planned)) return planned.map(inSnakeCase);
  if (typeof planned !== "object" || planned === null) return planned;
  const { undoWindow, expiresIn, ...rest } = planned as Plan;
  return { undo_window: undoWindow, expires_in: expiresIn, ...rest };
}
