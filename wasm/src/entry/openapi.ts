import bytes from "#wasm/openapi";
import { initSync } from "../../generated/openapi.js";
import "./index.node.js";

initSync({ module: bytes() });

export { fromOpenAPI, loadOpenAPI, loadPreset, type OpenAPIOptions, type Spec } from "../openapi/index.js";
