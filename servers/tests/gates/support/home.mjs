// A person, an agent and their home, run through the real `parley` program.

import assert from "node:assert/strict";
import { execFile, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

export const root = fileURLToPath(new URL("../../../..", import.meta.url));
export const PARLEY = process.env.PARLEY_BIN ?? join(root, "target/debug/parley");
export const PYTHON = process.env.PARLEY_PYTHON ?? join(root, "target/venv/bin/python");
export const FILESYSTEM = join(root, "node_modules/@modelcontextprotocol/server-filesystem/dist/index.js");

export function temporaryFolder(t) {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "parley-gates-")));
  t.after(() => rmSync(folder, { recursive: true, force: true, maxRetries: 5 }));
  return folder;
}

/** The command that runs a TypeScript, JavaScript or Python file of the checkout. */
export function program(file) {
  const loader = file.endsWith(".ts") ? ["--import", "tsx"] : [];
  return [file.endsWith(".py") ? PYTHON : process.execPath, ...loader, join(root, file)];
}

export class Home {
  constructor(t, policy) {
    this.t = t;
    this.path = temporaryFolder(t);
    this.env = { PATH: process.env.PATH, PARLEY_HOME: this.path, no_proxy: "*" };
    this.parley("init", "--no-passphrase");
    this.principal = readFileSync(join(this.path, "principal.pub"), "utf8").trim();
    if (policy) this.parley("grant", "--policy", this.file("policy.toml", policy));
  }

  file(name, text) {
    writeFileSync(join(this.path, name), text);
    return join(this.path, name);
  }

  parley(...args) {
    return execFileSync(PARLEY, args, { env: this.env, encoding: "utf8", stdio: "pipe", maxBuffer: Infinity });
  }

  /** Does what a refusal tells the person to do. */
  approve(refusal, ...flags) {
    const [, id] = refusal.match(/`parley approve (\S+)`/) ?? assert.fail(`no approval is asked for: ${refusal}`);
    this.parley("approve", id, "--yes", ...flags);
  }

  /** The options with which an MCP client starts the gate. `server` is a command or a URL. */
  gate(server, tools, ...flags) {
    const file = tools ? ["--tools", this.file("tools.toml", tools)] : [];
    const upstream = Array.isArray(server) ? ["--", ...server] : [server];
    const args = ["gate", "mcp", "--id", "mcp.example", ...file, ...flags, ...upstream];
    return { command: PARLEY, args, env: this.env, stderr: "ignore" };
  }

  async run([command, ...args], env = {}) {
    return (await promisify(execFile)(command, args, { cwd: root, env: { ...this.env, ...env } })).stdout.trim();
  }

  /** Starts a server for the length of the test, and returns the first line that it prints. */
  async serve([command, ...args], env = {}) {
    const child = spawn(command, args, {
      cwd: root,
      env: { ...this.env, ...env },
      stdio: ["ignore", "pipe", "inherit"],
    });
    this.t.after(() => child.kill("SIGKILL"));
    const [line] = await Promise.race([once(createInterface(child.stdout), "line"), once(child, "exit")]);
    assert.equal(typeof line, "string", `${args.at(-1)} did not start`);
    return line;
  }
}
