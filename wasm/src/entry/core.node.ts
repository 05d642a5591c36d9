import bytes from "#wasm/core";
import * as wasm from "../../generated/core.js";
import { provide } from "../core/runtime.js";

wasm.initSync({ module: bytes() });
provide(wasm);

export * from "../core/index.js";
