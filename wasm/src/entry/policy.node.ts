import bytes from "#wasm/policy";
import * as wasm from "../../generated/policy.js";
import { providePolicy } from "../policy/runtime.js";

wasm.initSync({ module: bytes() });
providePolicy(wasm);

export * from "../policy/index.js";
