import { readFileSync } from "node:fs";
import * as wasm from "../../generated/core.js";
import { provide } from "../core/runtime.js";

wasm.initSync({ module: readFileSync(new URL("../../generated/core_bg.wasm", import.meta.url)) });
provide(wasm);

export * from "../core/index.js";
