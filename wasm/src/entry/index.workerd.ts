import * as wasm from "../../generated/protocol.js";
import module from "../../generated/protocol_bg.wasm";
import { provideProtocol } from "../protocol/runtime.js";

wasm.initSync({ module });
provideProtocol(wasm);

export * from "../protocol/index.js";
