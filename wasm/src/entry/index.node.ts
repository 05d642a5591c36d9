import { readFileSync } from "node:fs";
import * as wasm from "../../generated/protocol.js";
import { dial } from "../node/dial.js";
import { disk, lookUp } from "../node/disk.js";
import { homeKey, homeStore, homeTrust } from "../node/home.js";
import { storeOpener } from "../node/store.js";
import { provideProtocol } from "../protocol/runtime.js";

wasm.initSync({ module: readFileSync(new URL("../../generated/protocol_bg.wasm", import.meta.url)) });
provideProtocol(wasm, { storeOpener, homeStore, homeKey, homeTrust, dial, disk, lookUp });

export * from "../protocol/index.js";
