import * as wasm from "../../generated/core.js";
import { provide } from "../core/runtime.js";

await wasm.default();
provide(wasm);

export * from "../core/index.js";
