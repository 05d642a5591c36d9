// How the gates reach a guard's jobs, which are no part of its public API.

import type { Done, Guard, Work } from "../protocol/guard.js";

export interface Inside {
  /** Runs a job that judges, and throws unless it allows. */
  guard<T>(op: string, input: string, work: Work<T>): Promise<Done<T> & { context?: string }>;
  job<T>(op: string, input: string): Promise<T>;
}

export const insides = new WeakMap<Guard, Inside>();

export function inside(guard: Guard): Inside {
  const found = insides.get(guard);
  if (!found) throw new TypeError("a gate's first argument is a Guard");
  return found;
}
