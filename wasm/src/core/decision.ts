import { NotAllowedError } from "./errors.js";
import type { Json } from "./json.js";
import type { Approval, PublicKey, UnixSeconds } from "./types.js";

export type Verdict = "ALLOW" | "DENY" | "REQUIRE_APPROVAL";

/** Why a decision is what it is. A caveat that fails gives its own name. Later versions may add reasons. */
export type Reason =
  | "granted"
  | "approved"
  | "no_grant"
  | "stale_proof"
  | "bad_proof"
  | "bad_token"
  | "untrusted"
  | "wrong_holder"
  | "bad_signature"
  | "revoked"
  | "paused"
  | "disconnected"
  | "payments_disabled"
  | "unverified"
  | "restricted"
  | "svc"
  | "verbs"
  | "can"
  | "exp"
  | "nbf"
  | "only"
  | "per"
  | "spend"
  | "risk"
  | "res"
  | "args"
  | "contact"
  | "category"
  | "geo"
  | "hours"
  | "meter"
  | "approval"
  | "permit"
  | "permission_revoked"
  | "depth"
  | "checked"
  | "cleared"
  | "unknown_caveat"
  | "malformed_caveat"
  | "missing_fact"
  | "approval_used"
  | "undescribed"
  | "cost_unknown"
  | "in_doubt"
  | "contents";

/** An amount to add to a counter before the action runs. */
export interface Charge {
  counter: string;
  amount: number;
  /** The store must refuse if the counter would pass this. */
  max: number | null;
  /** When the store may forget the counter. */
  until: UnixSeconds | null;
}

/** How much of a budget was used before the action. */
export interface LimitUsage {
  counter: string;
  unit: string;
  used: number;
  max: number;
}

/** The grant that gave the answer. One that could not be verified has only its place in the request. */
export interface AnsweringGrant {
  index: number;
  id?: string;
  principal?: PublicKey;
  holder?: PublicKey;
  /** The ids of the permissions that governed the action. */
  permissions?: string[];
}

/** What the person is asked to approve. */
export interface ApprovalNeeded extends Approval {
  principal: PublicKey;
  holder: PublicKey;
  capability: string;
}

/** The answer of `authorize`. Like any object it is truthy: read `allowed`, or call `requireAllowed()`. */
export class Decision {
  declare readonly decision: Verdict;
  declare readonly reason: Reason;
  /** The Parley error code, unless the action is allowed. */
  declare readonly code: "unauthorized" | "forbidden" | "consent_required" | null;
  /** Why, for a person. */
  declare readonly message: string;
  declare readonly grant: AnsweringGrant | null;
  /** The caveats in the way. */
  declare readonly need: Json[];
  declare readonly limits: LimitUsage[];
  /** What you must reserve before you act. */
  declare readonly charges: Charge[];
  /** What the person would have to approve, on `REQUIRE_APPROVAL`. */
  declare readonly approval: ApprovalNeeded | null;

  /** @internal */
  constructor(report: object) {
    Object.freeze(Object.assign(this, report));
  }

  get allowed(): boolean {
    return this.decision === "ALLOW";
  }

  /** Throws a `NotAllowedError` unless the verdict is `ALLOW`. */
  requireAllowed(): this {
    if (!this.allowed) throw new NotAllowedError(this);
    return this;
  }

  toString(): string {
    return `${this.decision} (${this.reason}): ${this.message}`;
  }
}
