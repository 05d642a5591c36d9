// The official MCP clients: one for the revisions that begin with `initialize`, and one for the stateless revision.

import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { Client as OlderClient } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport as OlderTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const about = { name: "test", version: "1" };

export async function connectOlder(t, options) {
  const client = new OlderClient(about);
  t.after(() => client.close());
  await client.connect(new OlderTransport(options));
  return client;
}

export async function connect(t, options, settings) {
  const client = new Client(about, settings);
  t.after(() => client.close());
  await client.connect(new StdioClientTransport(options));
  return client;
}

/** A tool's text. That of a failure starts with `error `. */
export async function call(client, name, args = {}, ...options) {
  const { isError, content } = await client.callTool({ name, arguments: args }, ...options);
  return `${isError ? "error " : ""}${content[0].text}`;
}

export async function toolNames(client) {
  return (await client.listTools()).tools.map((tool) => tool.name).sort();
}
