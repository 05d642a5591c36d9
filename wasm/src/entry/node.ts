export { homeKey } from "../node/home.js";
export { type Listener, type ListenOptions, listen } from "../node/listen.js";
export { openStore } from "../node/store.js";
export * from "./index.node.js";
