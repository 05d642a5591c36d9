// Chromium: on a plain page, on Vite's build and on Vite's development server.

import { once } from "node:events";
import { copyFileSync, existsSync, mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { delimiter, extname, join } from "node:path";
import { JOBS } from "./node.mjs";

const TYPES = {
  ".css": "text/css",
  ".html": "text/html",
  ".js": "text/javascript",
  ".mjs": "text/javascript",
  ".wasm": "application/wasm",
};

export async function page({ entry, project }, inputs) {
  const installed = "node_modules/parley-protocol";
  const { exports } = JSON.parse(readFileSync(join(project, installed, "package.json"), "utf8"));
  const folder = writeApp(project, `/${join(installed, exports[entry.replace("parley-protocol", ".")].default)}`);
  return serveAndVisit(project, `${folder.slice(project.length)}/index.html`, inputs);
}

export async function viteBuild({ entry, project }, inputs) {
  const root = writeApp(project, entry);
  await (await import("vite")).build({ root, logLevel: "error" });
  return serveAndVisit(join(root, "dist"), "/index.html", inputs);
}

export async function viteDev({ entry, project }, inputs) {
  const root = writeApp(project, entry);
  const server = { host: "127.0.0.1", port: 0, fs: { allow: [project] } };
  const vite = await (await import("vite")).createServer({ root, server, logLevel: "error" });
  try {
    await vite.listen();
    return await visit(vite.resolvedUrls.local[0], inputs);
  } finally {
    await vite.close();
  }
}

function writeApp(project, specifier) {
  const folder = mkdtempSync(join(project, "app-"));
  copyFileSync(JOBS, join(folder, "jobs.mjs"));
  writeFileSync(join(folder, "index.html"), '<!doctype html><script type="module" src="./main.js"></script>');
  writeFileSync(
    join(folder, "main.js"),
    `import * as parley from ${JSON.stringify(specifier)};
     import { runJobs } from "./jobs.mjs";
     globalThis.run = async (inputs) => JSON.stringify(await runJobs(parley, JSON.parse(inputs)));`,
  );
  return folder;
}

function serveAndVisit(root, path, inputs) {
  return serving(root, (origin) => visit(origin + path, inputs));
}

/** Serves a folder's files for as long as `use` runs. */
export async function serving(root, use) {
  const server = createServer((request, response) => {
    const file = join(root, new URL(request.url, "http://localhost").pathname);
    const type = existsSync(file) && TYPES[extname(file)];
    if (type) response.writeHead(200, { "content-type": `${type}` }).end(readFileSync(file));
    else response.writeHead(404).end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  try {
    return await use(`http://127.0.0.1:${server.address().port}`);
  } finally {
    server.close();
  }
}

export async function launch() {
  const executablePath = process.env.PATH.split(delimiter)
    .map((folder) => join(folder, "chromium"))
    .find(existsSync);
  if (!executablePath) throw new Error("chromium is not on PATH");
  const { chromium } = await import("playwright-core");
  return chromium.launch({ executablePath, args: ["--disable-quic"] });
}

async function visit(url, inputs) {
  const browser = await launch();
  try {
    const tab = await browser.newPage();
    tab.setDefaultTimeout(120_000);
    const failed = new Promise((_, reject) => tab.on("pageerror", reject));
    await Promise.race([failed, tab.goto(url).then(() => tab.waitForFunction("globalThis.run !== undefined"))]);
    return JSON.parse(await tab.evaluate((text) => globalThis.run(text), JSON.stringify(inputs)));
  } finally {
    await browser.close();
  }
}
