import { readFileSync } from "node:fs";
import * as wasm from "../../generated/policy.js";
import { providePolicy } from "../policy/runtime.js";

wasm.initSync({ module: readFileSync(new URL("../../generated/policy_bg.wasm", import.meta.url)) });
providePolicy(wasm);

export * from "../policy/index.js";
