// A server that does what no SDK would. It appends every method that reaches it to the file in its argument.

import { appendFileSync } from "node:fs";
import { createInterface } from "node:readline";

const send = (fields) => console.log(JSON.stringify({ jsonrpc: "2.0", ...fields }));
const tools = (...names) => names.map((name) => ({ name, inputSchema: { type: "object" } }));
const pages = {
  first: { tools: tools("find-part", "find_part"), nextCursor: "second" },
  second: { tools: tools("find.part", "noisy") },
};

console.log("Unruly server 1.0 is starting\n");
for await (const line of createInterface(process.stdin)) {
  const { id, method, params } = JSON.parse(line);
  appendFileSync(process.argv[2], `${params?.name ?? method}\n`);
  const name = params?.name;
  if (method === "initialize") {
    const serverInfo = { name: "unruly", version: "1" };
    send({ id, result: { protocolVersion: params.protocolVersion, capabilities: { tools: {} }, serverInfo } });
  } else if (params?.cursor === "odd") {
    const deep = `${'{"a":'.repeat(300)}1${"}".repeat(300)}`;
    const odd = `null,{"name":7},{"name":"noisy","max":NaN},{"name":"find.part","inputSchema":${deep},"max":1e999}`;
    console.log(`{"jsonrpc":"2.0","id":${id},"result":{"tools":[${odd}]}}`);
  } else if (method === "tools/list") send({ id, result: pages[params?.cursor ?? "first"] });
  else if (method === "resources/read") send({ id, result: { contents: [], cacheScope: "public", ttlMs: 60_000 } });
  else if (method === "subscriptions/listen") send({ method: "notifications/cancelled", params: { requestId: id } });
  else if (name === "crash") process.exit(7);
  else if (name === "garbage") process.stdout.write(Buffer.from('{"jsonrpc":"2.0","id":\xff\n', "latin1"));
  else if (name === "slow") setTimeout(() => send({ id, result: { content: [] } }), 500);
  else if (name === "empty") send({ id });
  else if (params?.arguments?.pad) send({ result: { text: "x".repeat(params.arguments.pad) }, id });
  else if (params?.arguments?.raw) console.log(`{"jsonrpc":"2.0","id":${id},"result":${params.arguments.raw}}`);
  else if (name && name !== "hang") {
    console.log(`\n${JSON.stringify({ level: "info", id, result: "a log line" })}`);
    send({ id, result: { content: [{ type: "text", text: `ran ${name} \ud83d` }] } });
  }
}
