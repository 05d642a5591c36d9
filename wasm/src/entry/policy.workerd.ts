import * as wasm from "../../generated/policy.js";
import module from "../../generated/policy_bg.wasm";
import { providePolicy } from "../policy/runtime.js";

wasm.initSync({ module });
providePolicy(wasm);

export * from "../policy/index.js";
