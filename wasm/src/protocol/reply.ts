import type { Json } from "../core/json.js";
import type { Money, Risk, UnixSeconds } from "../core/types.js";
import { type Fault, FaultError, type Pending } from "./fault.js";
import type { Clarify, Effect } from "./plan.js";
import { rule } from "./runtime.js";

export interface Proposal {
  id: string;
  capability: string;
  summary: string;
  effects: Effect[];
  cost: Money | null;
  /** Nobody has said what it does, so a `cost` of null is unknown, not free. */
  undescribed?: boolean;
  risk: Risk;
  /** For how many seconds it can be undone. */
  undo: { window: number } | null;
  expires: UnixSeconds;
  hash: string;
  data?: Json;
}

export interface Receipt {
  id: string;
  proposal: string;
  capability: string;
  summary: string;
  at: UnixSeconds;
  effects: Effect[];
  cost: Money | null;
  undo: { until: UnixSeconds } | null;
  result?: Json;
  /** The receipt that this one reverses. */
  undoes?: string;
}

/** Something that was cut to fit the budget. `expand` reads on. */
export interface More {
  handle: string;
  path: string;
  remaining: number;
  est: number;
}

export interface Capability {
  name: string;
  kind: "ask" | "intent";
  summary?: string;
  params?: Record<string, Json>;
  risk?: Risk;
}

/** A final reply as it came. Its text is the service's own: show `lens`, not these fields. */
export type ReplyFrame = { id: string; re: string; more?: More[] } & (
  | { kind: "BRIEF"; service: { id: string; name: string; summary?: string }; capabilities: Capability[] }
  | { kind: "ANSWER"; data: Json }
  | { kind: "PROPOSALS"; proposals: Proposal[] }
  | ({ kind: "CLARIFY" } & Clarify)
  | { kind: "RECEIPT"; receipt: Receipt; replay?: boolean; auto?: boolean }
  | ({ kind: "ERROR" } & Fault)
);

/** The end of a request. A failure on this side, such as a service that is down, is an `ERROR` reply too. */
export class Reply {
  declare readonly frame: ReplyFrame;
  /** The reply for a model or a person, rendered here. No text of the service can forge a line of it. */
  declare readonly lens: string;
  /** After `consent_required`, the request that now waits for the person. */
  declare readonly approval: Pending | null;

  /** @internal */
  constructor(reply: object) {
    Object.assign(this, reply);
  }

  get kind(): ReplyFrame["kind"] {
    return this.frame.kind;
  }

  /** An answer's data, or a receipt's result. */
  get data(): Json | undefined {
    return this.frame.kind === "ANSWER" ? this.frame.data : this.receipt?.result;
  }

  /** The best first. Empty unless the kind is `PROPOSALS`. */
  get proposals(): Proposal[] {
    return this.frame.kind === "PROPOSALS" ? this.frame.proposals : [];
  }

  /** The answers to a `CLARIFY`. */
  get options(): Clarify["options"] {
    return this.frame.kind === "CLARIFY" ? this.frame.options : [];
  }

  get receipt(): Receipt | undefined {
    return this.frame.kind === "RECEIPT" ? this.frame.receipt : undefined;
  }

  get more(): More[] {
    return this.frame.more ?? [];
  }

  /** What to `expand` for the parts that were cut. */
  get handles(): string[] {
    return this.more.map(({ handle }) => handle);
  }

  get fault(): Fault | undefined {
    return this.frame.kind === "ERROR" ? this.frame : undefined;
  }

  /** Throws a `FaultError` if this is an `ERROR`. */
  requireOk(): this {
    if (this.fault) throw new FaultError(this.fault, this.lens, this.approval);
    return this;
  }

  toString(): string {
    return this.lens;
  }
}

/** `params` after the merge patch of a fix, or of an option of a `CLARIFY`. */
export function patched(params: object, patch: object = {}): Record<string, Json> {
  return rule("patch", [params, patch]);
}
