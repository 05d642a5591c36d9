// Asking an authority about an agent, and telling a store where an authority is.

import { stringify } from "../core/json.js";
import { printable } from "../core/ops.js";
import type { Action, PublicKey, UnixSeconds } from "../core/types.js";
import { type Fault, FaultError } from "./fault.js";
import { Machine } from "./machine.js";
import { LazyStore, MEMORY, requireStoreIfNamed, type StoreOption } from "./store.js";

export type Topic = "identity" | "primary" | "delegation" | "action" | "revocation";

/** A question about an agent, which is named by its key or by a grant that it has shown. */
export interface Question {
  about: Topic;
  agent?: PublicKey;
  /** The person that it claims to act for. */
  principal?: PublicKey;
  /** Its grant. The answer is then about this grant and no other. */
  grant?: string;
  /** What it would do, for a question about an action. */
  action?: Action;
}

/** An answer whose signature, question and nonce have been checked. */
export interface Verified {
  /** Whether it is the answer that a counterparty hopes for. `unknown` never is. */
  positive: boolean;
  about: Topic;
  /** One of the topic's words, or `unknown`. */
  answer: string;
  /** How sure the authority is of who the person is, from 0 to 100. */
  confidence: number;
  agent: PublicKey;
  principal: PublicKey | null;
  state: string | null;
  reason: string | null;
  /** For a delegation, the agents down the chain. */
  path: PublicKey[] | null;
  authority: PublicKey;
  /** When it may no longer be relied on. */
  expires: UnixSeconds;
  /** The signed answer, to keep as evidence. */
  statement: string;
}

export interface AuthorityOptions {
  /** The key that the authority must have. Without it, the server at the URL is taken at its word. */
  authority?: PublicKey;
  /** The store that keeps the link. In Node, the home's unless given. */
  store?: StoreOption;
}

/** Asks the authority at `url`, or else the one that the store is linked to. It throws unless it gets a genuine answer. */
export async function verify(question: Question, options: AuthorityOptions & { url?: string } = {}): Promise<Verified> {
  requireStoreIfNamed(options);
  const { url, authority, store } = options;
  return ask("verify", { question, url, authority }, store ?? (url ? MEMORY : undefined));
}

/** Links a store to an authority. Clients and guards on it then fetch standing and clearances, and file approvals, there. */
export async function link(
  url: string,
  options: AuthorityOptions = {},
): Promise<{ url: string; authority: PublicKey }> {
  requireStoreIfNamed(options);
  const { authority, store } = options;
  return ask("link", { url, authority }, store);
}

async function ask<T>(op: string, input: object, place: StoreOption | undefined): Promise<T> {
  const store = new LazyStore(place);
  const machine = new Machine("client", {});
  try {
    const outcome = await machine.run<{ ok: T } | { error: Fault }>(op, stringify(input), { store });
    if ("error" in outcome) throw new FaultError(outcome.error, printable(outcome.error.message), null);
    return outcome.ok;
  } finally {
    await machine.settle();
    await store.close();
  }
}
