import * as wasm from "../../generated/policy.js";
import { providePolicy } from "../policy/runtime.js";

await wasm.default();
providePolicy(wasm);

export * from "../policy/index.js";
