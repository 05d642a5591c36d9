import * as wasm from "../../generated/protocol.js";
import { provideProtocol } from "../protocol/runtime.js";

await wasm.default();
provideProtocol(wasm);

export * from "../protocol/index.js";
