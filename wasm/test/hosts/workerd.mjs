// workerd, the runtime of Cloudflare Workers, with no Node compatibility flag.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, readdirSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { evaluate, JOBS } from "./node.mjs";

export async function workerd(installed, inputs) {
  const main = `
    import { runJobs } from "./jobs.mjs";
    export default { fetch: async (request) => Response.json(await runJobs(parley, await request.json())) };`;
  return withWorker(installed, main, async (url) => {
    const response = await fetch(url, { method: "POST", body: JSON.stringify(inputs) });
    return response.json();
  });
}

/** Serves a worker whose source is `main`, with the package in scope as `parley`, while `use` runs. */
export async function withWorker({ entry, project }, main, use) {
  const resolved = evaluate(project, `console.log(import.meta.resolve("${entry}"))`, {
    flags: ["--conditions=workerd"],
  });
  const entryFile = resolved.trim().slice(resolved.indexOf("node_modules/"));
  copyFileSync(JOBS, join(project, "jobs.mjs"));
  writeFileSync(join(project, "worker.js"), `import * as parley from "./${entryFile}";${main}`);

  const installed = "node_modules/parley-protocol/wasm";
  const files = readdirSync(join(project, installed), { recursive: true }).filter((file) =>
    /(?<!\.inline)\.(js|wasm)$/.test(file),
  );
  const modules = ["worker.js", "jobs.mjs", ...files.map((file) => join(installed, file))].map(
    (file) => `(name = "${file}", ${file.endsWith(".wasm") ? "wasm" : "esModule"} = embed "${file}")`,
  );
  writeFileSync(
    join(project, "workerd.capnp"),
    `using Workerd = import "/workerd/workerd.capnp";
     const config :Workerd.Config = (
       services = [(name = "main", worker = (modules = [${modules.join(", ")}], compatibilityDate = "2025-01-01"))],
       sockets = [(name = "http", address = "127.0.0.1:0", http = (), service = "main")],
     );`,
  );

  const program = createRequire(import.meta.url)("workerd").default;
  const stdio = ["ignore", 2, 2, "pipe"];
  const server = spawn(program, ["serve", "workerd.capnp", "--control-fd=3"], { cwd: project, stdio });
  const exited = once(server, "exit");
  try {
    for await (const line of createInterface({ input: server.stdio[3] })) {
      const { event, port } = JSON.parse(line);
      if (event === "listen") return await use(`http://127.0.0.1:${port}`);
    }
    throw new Error("workerd stopped before it listened");
  } finally {
    server.kill("SIGKILL");
    await exited;
  }
}
