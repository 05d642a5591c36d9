// The ops that need no key, with values in and out. Each throws a ParleyError on bad input.

import { run } from "./engine.js";
import type { Inspection, Statement } from "./types.js";

/** What a token says, in words too. It reads even a token whose signatures fail: see `verified`. */
export function inspect(token: string): Inspection {
  return run("inspect", token);
}

/** Checks a statement's signature, and reads it. */
export function readStatement(token: string): Statement {
  return run("read_statement", token);
}

/** The JSON text that hashes and signatures cover. */
export function canonical(value: unknown): string {
  return run("canonical", value);
}

/** A proposal's hash, which covers all but its `hash` and `data`. */
export function proposalHash(proposal: object): string {
  return run("hash", proposal);
}

/** A value as Lens: compact text for a model. */
export function lens(value: unknown): string {
  return run("lens", value);
}

/** A reply frame as Lens, with its free text raw. To show it to a person or a model, use `displayReply`. */
export function lensReply(reply: object): string {
  return run("lens_reply", reply);
}

/** A reply frame as Lens in which no text of the sender can forge a line. */
export function displayReply(reply: object): string {
  return run("display_reply", reply);
}

/** `text` with its control and invisible characters spelled out. */
export function printable(text: string): string {
  return run("printable", text);
}

/** Roughly how many tokens a model reads in `text`. */
export function estimate(text: string): number {
  return run("estimate", text);
}
