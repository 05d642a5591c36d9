import { readFileSync } from "node:fs";
import { initSync } from "../../generated/openapi.js";
import "./index.node.js";

initSync({ module: readFileSync(new URL("../../generated/openapi_bg.wasm", import.meta.url)) });

export { fromOpenAPI, loadOpenAPI, loadPreset, type OpenAPIOptions, type Spec } from "../openapi/index.js";
