import type { Decision } from "../core/decision.js";
import { ParleyError } from "../core/errors.js";
import type { Json } from "../core/json.js";
import type { PublicKey, UnixSeconds } from "../core/types.js";

const CODES = [
  "bad_frame",
  "unknown_capability",
  "invalid_params",
  "unauthorized",
  "forbidden",
  "consent_required",
  "not_found",
  "expired",
  "conflict",
  "limit",
  "unavailable",
  "internal",
] as const;

export type ErrorCode = (typeof CODES)[number];

/** Why a request was not carried out, and what to do about it. */
export interface Fault {
  code: ErrorCode;
  message: string;
  fix?: readonly Fix[];
  /** The caveats in the way. */
  need?: Json[];
  consent?: Consent;
  /** Seconds to wait before trying again. */
  retry?: number;
}

/** One way to put a request right. */
export interface Fix {
  say: string;
  /** A merge patch on the request's parameters; see `patched`. */
  params?: Record<string, unknown>;
  /** The capability to name instead. */
  capability?: string;
}

/** What the person would have to approve. A plain v1 service leaves out `chain` and `waives`. */
export interface Consent {
  proposal: string;
  hash: string;
  service: string;
  capability: string;
  principal: PublicKey;
  summary: string;
  expires: UnixSeconds;
  holder?: PublicKey;
  chain?: string;
  waives?: string[];
}

/** A request that waits for the person. */
export interface Pending {
  /** The short id that `parley approve` takes. */
  id: string;
  /** The whole request as a `pc1.` code, for a person who has no link to the store. */
  code: string;
}

/**
 * Throw this from a handler or a guarded function that **certainly had no effect**. The agent is shown it, and what
 * was reserved is given back. Any other exception stays private, and leaves a commit in doubt.
 */
export class Refusal extends ParleyError {
  override readonly name: string = "Refusal";
  readonly fault: Fault;

  constructor(code: ErrorCode, message: string, help: Pick<Fault, "fix" | "retry"> = {}) {
    super(code, message);
    // The machine would take it for a failure, and nobody would be told why.
    if (!CODES.includes(code)) throw new TypeError(`a Refusal's code is one of ${CODES.join(", ")}, not ${code}`);
    this.fault = { ...help, code, message: this.message.toWellFormed() };
  }
}

/** A request or a guarded call that failed. It is no `Refusal`: a handler that lets it escape may have had effects. */
export class FaultError extends ParleyError {
  override readonly name: string = "FaultError";
  readonly fault: Fault;
  /** After `consent_required`, the request that now waits for the person. */
  readonly approval: Pending | null;
  /** A Guard's decision, if it came to one. */
  readonly decision: Decision | null;

  constructor(fault: Fault, message: string, approval: Pending | null, decision: Decision | null = null) {
    super(fault.code, message);
    this.fault = fault;
    this.approval = approval;
    this.decision = decision;
  }
}
