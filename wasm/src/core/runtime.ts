// The WASM module under the typed API. Each entry point loads one in its host's way, and hands it over here.

import type * as Core from "../../generated/core.js";

type Runtime = Pick<typeof Core, "Engine" | "proveAction" | "maxBytes" | "maxDepth">;

export let runtime: Runtime;

/** Both modules hold the same core, so a program that imports both entry points keeps the first. */
export function provide(loaded: Runtime): void {
  runtime ??= loaded;
}
