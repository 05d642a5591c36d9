// The shapes of the core's JSON. The core checks every one of them again.

import type { Json } from "./json.js";

/** `ed25519:` and 43 base64url characters. */
export type PublicKey = string;

/** Seconds since 1970, not milliseconds. */
export type UnixSeconds = number;

export type Verb = "ASK" | "INTENT" | "COMMIT" | "UNDO" | "EXPAND";
export type Risk = "low" | "medium" | "high";
export type Class = "read" | "write" | "send" | "delete" | "purchase";

export interface Money {
  /** In minor units: 1250 is 12.50 USD. */
  amount: number;
  currency: string;
}

/** What an agent wants to do. A caveat on a fact that is absent fails. */
export type Action = CommitAction | OtherAction;

export interface ActionFacts {
  service: string;
  capability: string;
  cost?: Money | null;
  classes?: readonly Exclude<Class, "read">[];
  resources?: readonly string[];
  /** One address each. */
  contacts?: readonly string[];
  category?: string;
  country?: string;
  /** The request's parameters. */
  args?: Readonly<Record<string, unknown>>;
}

export interface CommitAction extends ActionFacts {
  verb: "COMMIT";
  /** The proposal's hash. */
  hash: string;
  risk: Risk;
  /** Nobody has said what it does, so it could be of any class, at high risk and at any cost. */
  undescribed?: boolean;
  /** The same action was started before, and nobody knows whether it happened. */
  in_doubt?: boolean;
  /** A digest of all that it would do, which a new proposal for the same call shares. An approval may name it. */
  call?: string;
}

export interface OtherAction extends ActionFacts {
  verb: Exclude<Verb, "COMMIT">;
  /** What the proof covers, if not the capability. */
  target?: string;
  hash?: string;
  risk?: Risk;
}

/** An agent's signature over one request. It is good for 300 seconds either side of `ts`. */
export interface Proof {
  key: PublicKey;
  ts: UnixSeconds;
  sig: string;
}

/** The switches with which a person stops an agent. */
export interface Standing {
  principal: PublicKey;
  /** Set only by a host whose store is this authority's own. */
  by?: PublicKey | null;
  /** Agents' keys, block ids, and permissions as `BLOCK_ID/permission`. */
  revoked?: readonly string[];
  paused?: readonly PublicKey[];
  /** Agents whose every commit needs approval. */
  restricted?: readonly PublicKey[];
  disconnected?: readonly string[];
  payments_disabled?: boolean;
  unverified?: boolean;
}

/** Everything that a decision depends on. Give `proof`, or `holder` if you have authenticated the agent yourself. */
export type AuthorizeRequest = {
  /** The clock's time, unless given. */
  now?: UnixSeconds;
  /** The principals whose grants count. */
  trust: readonly PublicKey[];
  /** The agent's tokens. One that allows the action is enough. */
  grants: readonly string[];
  action: Action;
  /** The counters' values. A `COMMIT` needs this, even if it is empty. */
  usage?: Readonly<Record<string, number>>;
  standing?: readonly Standing[];
  /** Signed statements that the agent attached, such as an approval. */
  statements?: readonly string[];
} & ({ proof: Proof; holder?: never } | { holder: PublicKey; proof?: never });

/** A person's approval of one action under one grant. */
export interface Approval {
  /** The id of the grant's last block. */
  chain: string;
  service: string;
  hash: string;
  /** The soft failures that the person was shown. It lifts no other. */
  waives: readonly string[];
  /** The action's `call`, if a new proposal for that call may use this approval instead. */
  call?: string;
}

/** A person's approval of every action that stays within these bounds. It never lifts a budget or a stop. */
export interface LastingApproval {
  agent: PublicKey;
  /** The digest of the grant's terms, which only a renewal leaves as it is. */
  terms: string;
  service: string;
  capability: string;
  /** For an undescribed action, what the person says that it is. */
  kind: Class | null;
  classes: readonly Class[];
  risk: Risk;
  cost: Money | null;
  waives: readonly string[];
  contacts: readonly string[] | null;
  resources: readonly string[] | null;
  files: readonly string[];
  folders: readonly string[];
  /** The arguments that may pass a limit, each with its one value as compact JSON. */
  args: Readonly<Record<string, string>>;
  category: string | null;
  country: string | null;
}

/** What a statement says. */
export type Claim =
  | { typ: "approval"; body: Approval }
  | { typ: "lasting"; body: LastingApproval }
  | { typ: "approver" | "signer"; body: { key: PublicKey } }
  | { typ: "standing"; body: { chain: string; standing: Standing } }
  | { typ: "standing_at"; body: { chain: string; service: string; standing: Standing } }
  | { typ: "clearance"; body: { chain: string; service: string; hash: string; cost: Money | null } };

/** A statement whose signature holds. Its issuer and its times are for the reader to judge. */
export interface Statement {
  typ: string;
  iss: PublicKey;
  iat: UnixSeconds;
  exp: UnixSeconds;
  body: Json;
}

/** What a token says. */
export interface Inspection {
  id: string;
  principal: PublicKey;
  holder: PublicKey;
  /** Whether every link and signature holds. If not, the rest is only a claim. */
  verified: boolean;
  blocks: {
    id: string;
    signer: PublicKey;
    holder: PublicKey;
    iat: UnixSeconds;
    caveats: Json[];
    /** The caveats in plain words, safe to print. */
    permits: string[];
  }[];
}
