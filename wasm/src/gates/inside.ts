// How the gates reach a guard's jobs, which are no part of its public API.

import type { Runner } from "../protocol/runner.js";
import type { GuardChoice } from "./tool.js";

export interface Inside {
  runner: Runner;
  /** Whether it can answer for the person, as a User can. */
  signs: boolean;
}

export const insides = new WeakMap<object, Inside>();

export function inside(guard: object): Inside {
  const found = insides.get(guard);
  if (!found) throw new TypeError("a gate needs a Guard or a User");
  return found;
}

/** Throws at once if `choice` is neither a guard nor a function. */
export function chooser<Call extends unknown[]>(choice: GuardChoice<Call>): (...call: Call) => Promise<Inside> {
  if (typeof choice === "function") return async (...call) => inside(await choice(...call));
  const only = inside(choice);
  return async () => only;
}
