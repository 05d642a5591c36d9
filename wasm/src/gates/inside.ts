// How the gates reach a guard's jobs, which are no part of its public API.

import type { Done, Guard, Reserved, Work } from "../protocol/guard.js";
import type { Disk } from "../protocol/runtime.js";

export interface Inside {
  /** Runs a job that judges, and throws unless it allows. */
  reserve(op: string, input: string, disk?: Disk): Promise<Reserved & { context?: string }>;
  attend<T>(reserved: Reserved, work: Work<T>): Promise<Done<T>>;
  job<T>(op: string, input: string): Promise<T>;
}

export const insides = new WeakMap<Guard, Inside>();

export function inside(guard: Guard): Inside {
  const found = insides.get(guard);
  if (!found) throw new TypeError("a gate's first argument is a Guard");
  return found;
}
