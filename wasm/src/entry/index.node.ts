import bytes from "#wasm/protocol";
import * as wasm from "../../generated/protocol.js";
import { dial } from "../node/dial.js";
import { disk, lookUp } from "../node/disk.js";
import { homeKey, homeStore, homeTrust, listedTrust } from "../node/home.js";
import { storeOpener } from "../node/store.js";
import { provideProtocol } from "../protocol/runtime.js";

wasm.initSync({ module: bytes() });
provideProtocol(wasm, { storeOpener, homeStore, homeKey, homeTrust, listedTrust, dial, disk, lookUp });

export * from "../protocol/index.js";
