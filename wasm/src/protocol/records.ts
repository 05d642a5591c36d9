// What a User's methods give. Its text comes from agents and models, so escape it wherever you show it.

import type { Json } from "../core/json.js";
import type { Class, Money, PublicKey, Risk, UnixSeconds } from "../core/types.js";
import type { Labels } from "./guard.js";

/** A request that waits for the user. */
export interface ApprovalRequest {
  /** The name by which to answer it. */
  id: string;
  /** Which of the user's agents asks. */
  agent: PublicKey | null;
  service: string;
  capability: string;
  summary: string;
  /** Its exact arguments. */
  params: Json;
  cost: Money | null;
  risk: Risk | null;
  /** Why it asks. */
  reason: string;
  /** Every limit that an approval lifts, in words. */
  limits: string[];
  filed: UnixSeconds;
  expires: UnixSeconds;
  /** All that an approval signs, in lines. */
  text: string;
  /** That an approval must say what it costs. */
  needsCost: boolean;
  /** What `always` would allow. It is empty if this can only be approved once. */
  always: { kind: Class | null; words: string[] }[];
}

/** An approval of a request and its like. */
export interface Lasting {
  /** The name by which to forget it. */
  id: string;
  /** What it covers, in lines. */
  words: string[];
  expires: UnixSeconds;
}

export type AgentState =
  "ACTIVE" | "UNVERIFIED" | "CREATED" | "RESTRICTED" | "IDLE" | "EXPIRED" | "PAUSED" | "REVOKED" | "COMPROMISED";

export interface Status {
  /** It is `CREATED` until the first grant. */
  state: AgentState;
  /** When its grant ends. */
  expires: UnixSeconds | null;
  budgets: Budget[];
}

/** Money is in minor units. */
export interface Budget {
  /** What a person calls it. */
  title: string;
  counter: string;
  name: string | null;
  /** `uses`, or a currency. */
  unit: string;
  max: number;
  every: "day" | "week" | "month" | "ever";
  resets: UnixSeconds | null;
  /** The argument for each of whose values it is counted. */
  each?: string;
  used: number;
  /** What can still be spent without an approval. Another budget may leave less than this one's rest. */
  left: number;
}

export interface Log {
  /** The newest first. */
  entries: LogEntry[];
  /** The `before` of the next page, if there may be one. */
  next: number | null;
}

export interface LogEntry extends AuditEntry {
  /** Its place in the user's log, from 1. */
  n: number;
  labels: Labels;
}

export interface AuditEntry {
  at: UnixSeconds;
  /** `allowed`, `denied`, `approval_required` or `read`; `done`, `released` or `in_doubt`; `approved` or `refused`; or a control. */
  event: string;
  principal: PublicKey;
  agent?: PublicKey;
  chain?: string;
  ledger?: string;
  service?: string;
  verb?: string;
  capability?: string;
  hash?: string;
  summary?: string;
  cost?: Money;
  undescribed?: boolean;
  refund?: Money;
  resources?: string[];
  contacts?: string[];
  /** Shortened, and without credentials. */
  arguments?: Record<string, Json>;
  approvedBy?: PublicKey;
  reason?: string;
  message?: string;
  detail?: Record<string, Json>;
}

/** An action that may or may not have happened. It stays counted until it is settled. */
export interface Doubt {
  /** The name by which to settle it. */
  id: string;
  /** The decision that allowed it. */
  allowed: AuditEntry;
}
