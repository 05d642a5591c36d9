// The policies' WASM. Each entry point loads it in its host's way, and hands it over here.

import type * as Policy from "../../generated/policy.js";
import { stringify, unwrap } from "../core/json.js";
import { provide } from "../core/runtime.js";

let native: typeof Policy;

export function providePolicy(loaded: typeof Policy): void {
  provide(loaded);
  native = loaded;
}

export function run<T>(op: string, input: unknown): T {
  return unwrap(native.policy(op, stringify(input)));
}
