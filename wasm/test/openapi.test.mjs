// The OpenAPI adapter, between a client and a real HTTP server. The mapping's own tests are in Rust.

import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { connect, listen } from "parley-protocol/node";
import { fromOpenAPI, loadOpenAPI, loadPreset } from "parley-protocol/openapi";
import { Outbound } from "../dist/openapi/outbound.js";
import { agent, grant, person, start } from "./support/fixtures.mjs";
import { root, temporaryFolder } from "./support/project.mjs";

const ID = 2n ** 63n - 1n;
const TOKEN = "tok_9f8e7d6c5b4a";
const SPEC = `openapi: 3.1.0
info: {title: Zoo}
paths:
  /pets/{id}:
    get: {operationId: get}
    delete: {operationId: remove, requestBody: {content: {application/json: {schema: {$ref: why.json}}}}}
    head: {}
  /admin: {post: {operationId: admin}}`;
const FILES = { "/zoo.yaml": SPEC, "/why.json": '{"properties": {"why": {}}}' };

/** The last segment of the path says how it answers. */
async function upstream(t) {
  const seen = [];
  const server = createServer(async (request, response) => {
    const { method, url, headers, socket } = request;
    if (url in FILES) return response.end(FILES[url]);
    seen.push({ method, url, headers, socket, body: await text(request) });
    const pour = () => !response.destroyed && response.write(Buffer.alloc(65_536, "["), pour);
    if (url.endsWith("drops")) socket.destroy();
    else if (url.endsWith("endless")) pour();
    else if (!url.endsWith("hangs")) response.end(`{"id": ${ID}, "login": "${headers.authorization}"}`);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  return { seen, server, origin: `http://127.0.0.1:${server.address().port}` };
}

async function visit(t, spec, options) {
  const defaults = { trust: [person.publicKey], store: ":memory:", onSkip() {} };
  const listener = await listen(fromOpenAPI(spec, { ...defaults, ...options }), { port: 0 });
  const client = await connect(listener.url, { key: agent, grants: [grant()] });
  t.after(() => client.close().then(() => listener.close()));
  return client;
}

const commit = async (client, name, params) => client.commit((await client.intent(name, params)).proposals[0]);

test("a spec in files: read, preview and commit, over one connection", async (t) => {
  const [{ seen, origin }, folder, skipped] = [await upstream(t), temporaryFolder(), []];
  for (const [name, content] of Object.entries(FILES)) writeFileSync(join(folder, name), content);
  const client = await visit(t, await loadOpenAPI(join(folder, "zoo.yaml")), {
    baseUrl: origin,
    headers: { Authorization: `Bearer ${TOKEN}` },
    include: (_, path) => path !== "/admin",
    risk: (method) => (method === "DELETE" ? "high" : undefined),
    onSkip: (line) => skipped.push(line),
  });
  assert.match(skipped.join(), /^HEAD \/pets\/\{id\}: /);
  assert.doesNotMatch(client.brief.lens, /admin/);
  assert.deepEqual((await client.ask("zoo.get", { id: ID })).data, { id: ID, login: "[redacted]" });

  const proposed = await client.intent("zoo.remove", { id: "a/b", why: "é" });
  assert.match(proposed.lens, /DELETE \/pets\/a%2Fb\n.* — body \{"why":"é"\}\n.*risk: high/);
  assert.equal(seen.length, 1);
  assert.equal((await client.commit(proposed.proposals[0])).data.id, ID);
  const requests = seen.map(({ method, url, body }) => `${method} ${url} ${body}`);
  assert.deepEqual(requests, [`GET /pets/${ID} `, 'DELETE /pets/a%2Fb {"why":"é"}']);
  assert.equal(seen[1].headers.authorization, `Bearer ${TOKEN}`);
  assert.equal(seen[0].socket, seen[1].socket);
});

test("a write is in doubt exactly when the server may have seen it", async (t) => {
  const { seen, server, origin } = await upstream(t);
  const client = await visit(t, await loadOpenAPI(`${origin}/zoo.yaml`), { timeout: 2 });
  await client.ask("zoo.get", { id: "leaves a connection open" });
  for (const id of ["drops", "hangs"]) assert.match((await commit(client, "zoo.remove", { id })).lens, /in doubt/);
  assert.equal(seen.length, 3);
  server.close().closeAllConnections();
  assert.match((await commit(client, "zoo.remove", { id: 1 })).lens, /gave no answer/);
});

test("an endless reply is cut off", async (t) => {
  const client = await visit(t, await loadOpenAPI(`${(await upstream(t)).origin}/zoo.yaml`));
  assert.match((await client.ask("zoo.get", { id: "endless" })).lens, /longer than 16 MiB/);
});

test("a preset reads its variable, and a document may be an object", async (t) => {
  const { seen, origin } = await upstream(t);
  process.env.GITHUB_TOKEN = TOKEN;
  const github = await visit(t, await loadPreset("github"), { baseUrl: origin });
  assert.equal((await github.ask("github.users_get_authenticated", {})).lens, 'login: "[redacted]"');
  assert.equal(seen[0].headers.authorization, `Bearer ${TOKEN}`);

  const plain = await visit(t, { openapi: "3.0.0", servers: [{ url: origin }], paths: { "/a": { get: {} } } });
  assert.equal((await plain.ask("api.get_a", {})).data.id, ID);
});

test("the manual's example", async (t) => {
  const [{ seen, origin }, folder] = [await upstream(t), temporaryFolder()];
  writeFileSync(join(folder, "why.json"), FILES["/why.json"]);
  writeFileSync(join(folder, "openapi.yaml"), `${SPEC}\nservers: [{url: "${origin}"}]`);
  const [, example] = readFileSync(join(root, "docs/guides/openapi.md"), "utf8").match(/```ts\n(.*?)```/s);
  const code = example
    .replace('"openapi.yaml"', JSON.stringify(join(folder, "openapi.yaml")))
    .replace("await listen(api, { port: 7447 })", "console.log((await listen(api, { port: 0 })).url)");
  const env = { TOKEN, PARLEY_HOME: folder, PARLEY_TRUST: `${person.publicKey}` };
  const { url } = await start(t, ["--input-type=module", "--eval", code], env);
  const client = await connect(url, { key: agent, grants: [grant()] });
  t.after(() => client.close());
  assert.doesNotMatch(client.brief.lens, /admin/);
  await client.ask("zoo.get", { id: 1 });
  assert.equal(seen[0].headers.authorization, `Bearer ${TOKEN}`);
});

test("a broken spec is named", async () => {
  const file = join(temporaryFolder(), "bad.json");
  await assert.rejects(loadOpenAPI(file), { code: "bad_request", message: /bad\.json: cannot be read/ });
  writeFileSync(file, "{\n,}");
  await assert.rejects(loadOpenAPI(file), /bad\.json: invalid JSON.* line 2/);
  assert.throws(() => fromOpenAPI(file), /loadOpenAPI/);
});

test("a guarded request is judged by what its name resolves to", async (t) => {
  const { seen, origin } = await upstream(t);
  const judged = [];
  const outbound = new Outbound((addresses) => judged.push(...addresses) && "not public");
  const url = origin.replace("127.0.0.1", "localhost");
  const request = { method: "GET", url, headers: [], body: null, max_bytes: 100, timeout: 60 };
  assert.equal((await outbound.send({ ...request, public_only: false })).outcome.response.peer, "127.0.0.1");
  assert.deepEqual((await outbound.send({ ...request, public_only: true })).outcome, {
    failure: { not_sent: "not public" },
  });
  assert.ok(judged.includes("127.0.0.1"));
  assert.equal(seen.length, 1);
});
