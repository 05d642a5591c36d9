import * as wasm from "../../generated/core.js";
import module from "../../generated/core_bg.wasm";
import { provide } from "../core/runtime.js";

wasm.initSync({ module });
provide(wasm);

export * from "../core/index.js";
