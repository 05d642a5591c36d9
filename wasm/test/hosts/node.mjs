import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";

export const JOBS = fileURLToPath(new URL("jobs.mjs", import.meta.url));

/** The output of an ES module that runs in `project`. */
export function evaluate(project, source, { flags = [], input } = {}) {
  const options = { cwd: project, input, encoding: "utf8", maxBuffer: Number.POSITIVE_INFINITY };
  return execFileSync(process.execPath, [...flags, "--input-type=module", "--eval", source], options);
}

export function node({ entry, project }, inputs) {
  const source = `
    import * as parley from ${JSON.stringify(entry)};
    import { json } from "node:stream/consumers";
    import { runJobs } from ${JSON.stringify(JOBS)};
    console.log(JSON.stringify(await runJobs(parley, await json(process.stdin))));`;
  return JSON.parse(evaluate(project, source, { input: JSON.stringify(inputs) }));
}
