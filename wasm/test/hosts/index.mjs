// Each host loads `entry` as installed in `project`, runs jobs.mjs on `inputs`, and returns the results.

import { page, viteBuild, viteDev } from "./browser.mjs";
import { node } from "./node.mjs";
import { workerd } from "./workerd.mjs";

export const hosts = { node, page, "vite-build": viteBuild, "vite-dev": viteDev, workerd };
