// How to run each real client against a scripted model, with its own permissions open, so that only the hook can stop a call.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";

const installed = (path) => join(new URL("node_modules", import.meta.url).pathname, path);
const call = (name, input) => ({ name, input });

export const CLIENTS = {
  "claude-code": {
    command: [installed("@anthropic-ai/claude-code-linux-x64/claude"), "-p", "go"],
    flags: ["--permission-mode", "default", "--allowedTools", "Bash,Grep,Read,Write,mcp__my-files"],
    env: (url) => ({ ANTHROPIC_BASE_URL: url, ANTHROPIC_API_KEY: "x", CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1" }),
    files: (_, mcpServers) => ({ ".claude.json": { mcpServers } }),
    shell: (command) => call("Bash", { command }),
    read: (file_path) => call("Read", { file_path }),
    search: (glob, path) => call("Grep", { pattern: "KEY", output_mode: "content", glob, path }),
    write: (file_path) => call("Write", { file_path, content: "x" }),
    mcp: (tool, input) => call(`mcp__my-files__${tool}`, input),
  },
  codex: {
    command: [installed(".bin/codex"), "exec", "--sandbox", "danger-full-access", "go"],
    files: (url, { "my-files": { command, args } }) => ({
      ".codex/config.toml": `model = "gpt-5.5"
        model_provider = "script"
        model_providers.script = { name = "script", base_url = "${url}/v1", wire_api = "responses" }
        mcp_servers.my-files = { command = "${command}", args = ${JSON.stringify(args)} }\n`,
    }),
    trust: trustInCodex,
    shell: (cmd) => call("exec_command", { cmd }),
    read: (path) => call("view_image", { path }),
    search: (glob, path) => call("exec_command", { cmd: `rg KEY ${glob ? `-g '${glob}'` : ""} ${path ?? "."}` }),
    write: (path) => call("apply_patch", `*** Begin Patch\n*** Add File: ${path}\n+x\n*** End Patch\n`),
    mcp: (tool, input) => ({ namespace: "mcp__my_files", ...call(tool, input) }),
  },
  gemini: {
    command: [installed(".bin/gemini"), "--model", "gemini-2.5-flash", "--yolo", "-p", "go"],
    env: (url) => ({ GOOGLE_GEMINI_BASE_URL: url, GEMINI_API_KEY: "x", GEMINI_CLI_TRUST_WORKSPACE: "true" }),
    files: (_, mcpServers) => ({
      ".gemini/settings.json": {
        mcpServers,
        security: { auth: { selectedType: "gemini-api-key" } },
        privacy: { usageStatisticsEnabled: false },
      },
    }),
    shell: (command) => call("run_shell_command", { command }),
    read: (file_path) => call("read_file", { file_path }),
    search: (include_pattern, dir_path) => call("grep_search", { pattern: "KEY", include_pattern, dir_path }),
    write: (file_path) => call("write_file", { file_path, content: "x" }),
    mcp: (tool, input) => call(`mcp_my-files_${tool}`, input),
  },
  copilot: {
    command: [installed(".bin/copilot"), "-p", "go", "--allow-all"],
    env: (url) => ({ COPILOT_PROVIDER_BASE_URL: `${url}/v1`, COPILOT_MODEL: "script", COPILOT_OFFLINE: "true" }),
    files: (_, { "my-files": server }) => ({
      ".copilot/mcp-config.json": { mcpServers: { "my-files": { ...server, type: "local", tools: ["*"] } } },
    }),
    shell: (command) => call("bash", { command, description: "A step" }),
    read: (path) => call("view", { path }),
    search: (glob, path) => call("grep", { pattern: "KEY", output_mode: "content", glob, path }),
    write: (path) => call("create", { path, file_text: "x" }),
    mcp: (tool, input) => call(`my-files-${tool}`, input),
  },
};

/** What Codex adds to its configuration when the person trusts the hooks that it lists. */
async function trustInCodex(options) {
  const server = spawn(installed(".bin/codex"), ["app-server"], { ...options, stdio: ["pipe", "pipe", "ignore"] });
  const send = (message) => server.stdin.write(`${JSON.stringify(message)}\n`);
  send({ id: 1, method: "initialize", params: { clientInfo: { name: "test", version: "1" } } });
  send({ method: "initialized" });
  send({ id: 2, method: "hooks/list", params: {} });
  for await (const line of createInterface(server.stdout)) {
    const { id, result } = JSON.parse(line);
    if (id !== 2) continue;
    server.stdin.end();
    await once(server, "exit");
    const trusted = (hook) => `[hooks.state."${hook.key}"]\ntrusted_hash = "${hook.currentHash}"\n`;
    return result.data[0].hooks.map(trusted).join("");
  }
}
