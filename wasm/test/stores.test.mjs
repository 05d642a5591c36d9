// The store contract and the ledger's promises, on real databases.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join, resolve } from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";
import Database from "better-sqlite3";
import { connect, memoryStore, openStore } from "parley-protocol/node";
import pg from "pg";
import { homeFolder } from "../dist/node/home.js";
import { limits } from "../dist/protocol/runtime.js";
import { keepsTheContract, race } from "./support/contract.mjs";
import { agent, grant, openTill, pay, start, until, usd } from "./support/fixtures.mjs";
import { administer, newDatabase, server } from "./support/postgres.mjs";
import { installTarball, lend, root, temporaryFolder } from "./support/project.mjs";

/** The same database through PgBouncer. */
const pooled = (url) => new URL(new URL(url).pathname, process.env.PARLEY_TEST_POSTGRES_POOLER).href;

const jsonLines = (file) =>
  readFileSync(file, "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));

async function withVariables(variables, job) {
  const before = Object.fromEntries(Object.keys(variables).map((name) => [name, process.env[name]]));
  const set = (values) => {
    for (const [name, value] of Object.entries(values)) {
      if (typeof value === "string") process.env[name] = value;
      else delete process.env[name];
    }
  };
  set(variables);
  try {
    await job();
  } finally {
    set(before);
  }
}

const DURABLE = {
  SQLite: async () => join(temporaryFolder(), "new folder", "ledger.db"),
  PostgreSQL: newDatabase,
};

const put = (key, expect = "any") => ({
  writes: [{ put: { key, value: "1", keep: "indefinitely", expect } }],
  log: [],
});

for (const [name, place] of Object.entries({ memory: async () => ":memory:", ...DURABLE })) {
  test(`${name} keeps the contract`, async (t) => {
    const store = await openStore(await place());
    t.after(() => store.close());
    await keepsTheContract(store);
  });
}

for (const [name, place] of Object.entries(DURABLE)) {
  const replica = (t, store) => start(t, ["wasm/test/support/till.mjs", "tcp", store]);
  const runs = async (clients) => {
    const counts = await Promise.all(clients.map(async (client) => (await client.ask("till.runs")).data));
    return counts.reduce((sum, count) => sum + count);
  };

  test(`on ${name}, two processes run 100 of 200 commits against a cap of 100, and one commit once`, async (t) => {
    const store = await place();
    const replicas = await Promise.all([replica(t, store), replica(t, store)]);
    const visit = (grants) => Promise.all(replicas.map(({ url }) => connect(url, { key: agent, grants })));

    const clients = await visit([grant({ spend: usd(100) })]);
    const each = (job) => Promise.all(Array.from({ length: 200 }, (_, n) => job(clients[n % 2], n)));
    const offers = await each((client) => client.intent("till.pay", { cents: 1 }));
    const replies = await each((client, n) => client.commit(offers[n].proposals[0]));
    const count = (outcome) => replies.filter((reply) => (reply.fault?.code ?? reply.kind) === outcome).length;
    assert.deepEqual([count("RECEIPT"), count("consent_required"), await runs(clients)], [100, 100, 100]);

    const both = await visit([grant()]);
    const [proposal] = (await both[0].intent("till.pay", { cents: 1 })).proposals;
    const [one, other] = await Promise.all(both.map((client) => client.commit(proposal)));
    assert.deepEqual([one.requireOk().receipt.id, await runs(both)], [other.requireOk().receipt.id, 101]);
  });

  test(`on ${name}, receipts and open proposals outlive a killed service`, async (t) => {
    const [store, options] = [await place(), { key: agent, grants: [grant()] }];
    const first = await replica(t, store);
    const before = await connect(first.url, options);
    const offer = async () => (await before.intent("till.pay", { cents: 1 })).proposals[0];
    const [done, open] = [await offer(), await offer()];
    const { receipt } = await before.commit(done);
    await first.kill();

    const after = await connect((await replica(t, store)).url, options);
    assert.deepEqual((await after.commit(done)).requireOk().receipt, receipt);
    assert.equal((await after.commit(open)).kind, "RECEIPT");
    assert.equal(await runs([after]), 1);
  });
}

test("a store that is down fails closed, and the service recovers with it", async (t) => {
  const memory = memoryStore();
  let isDown = false;
  const store = {
    ...memory,
    apply: (batch) => (isDown ? Promise.reject(new Error("disk full")) : memory.apply(batch)),
  };
  const { visit, runs, errors } = await openTill(t, {}, { store });
  const client = await visit();
  const [proposal] = (await client.intent("till.pay", { cents: 1 })).proposals;
  isDown = true;
  assert.deepEqual(
    [(await client.commit(proposal)).fault.code, runs, errors[0].message],
    ["unavailable", [], "disk full"],
  );
  isDown = false;
  assert.equal((await client.commit(proposal)).kind, "RECEIPT");
});

test("a service recovers when PostgreSQL has dropped it and takes connections again", async (t) => {
  const store = await DURABLE.PostgreSQL();
  const database = new URL(store).pathname.slice(1);
  const { visit, runs } = await openTill(t, {}, { store });
  const client = await visit();
  const [proposal] = (await client.intent("till.pay", { cents: 1 })).proposals;
  await administer(`ALTER DATABASE ${database} ALLOW_CONNECTIONS false`);
  await administer(`SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity WHERE datname = '${database}'`);
  assert.deepEqual([(await client.commit(proposal)).fault.code, runs], ["unavailable", []]);
  await administer(`ALTER DATABASE ${database} ALLOW_CONNECTIONS true`);
  await until(async () => (await client.commit(proposal)).kind === "RECEIPT");
  assert.equal((await pay(client, { cents: 1 })).kind, "RECEIPT");
});

test("PostgreSQL is reached as each case says", async (t) => {
  const file = process.env.PARLEY_TEST_POSTGRES_CASES;
  const [watcher, password] = [await DURABLE.PostgreSQL(), new URL(server).password];
  const look = new pg.Client(watcher);
  await look.connect();
  t.after(() => look.end());
  for (const { case: name, url, home = "empty", env, gives, refused } of jsonLines(file)) {
    await withVariables({ HOME: join(file, "../homes", home), ...env }, async () => {
      const isRight = ({ message }) => new RegExp(refused).test(message) && !message.includes(password);
      if (refused) return assert.rejects(openStore(url), isRight, name);
      const store = await openStore(url).catch((error) => assert.fail(`${name}: ${error}`));
      await store.read({ keys: ["a"] });
      assert.deepEqual((await look.query({ text: "TABLE last_client", rowMode: "array" })).rows, [[gives]], name);
      await store.close();
    });
  }
  await assert.rejects(openStore(`${watcher}?channel_binding=require`), /channel_binding/);
});

test("a silent host is left after connect_timeout", async (t) => {
  const silent = createServer((socket) => socket.resume());
  await once(silent.listen(0, "127.0.0.1"), "listening");
  t.after(() => silent.close());
  const url = (await DURABLE.PostgreSQL()).replace("@", `@127.0.0.1:${silent.address().port},`);
  await (await openStore(`${url}?connect_timeout=2`)).close();
});

test("through PgBouncer a batch has its own settings, and the session keeps the application's", async (t) => {
  const url = await DURABLE.PostgreSQL();
  await administer("CALL be_hostile()", url);
  const before = await administer("TABLE session", pooled(url));
  const store = await openStore(pooled(url));
  t.after(() => store.close());
  await keepsTheContract(store);
  await administer("CALL witness_batches()", url);
  await store.apply(put("settings"));
  assert.deepEqual(await store.read({ keys: ["settings"] }), [{ key: "settings", value: "read committed, 10s, on" }]);
  assert.deepEqual(await administer("TABLE session", pooled(url)), before);
});

test("a cap holds over several of PgBouncer's sessions", async (t) => {
  const url = server.replace(/postgres$/, "wide");
  await administer("CALL be_hostile()", url);
  const stores = await Promise.all([openStore(pooled(url)), openStore(pooled(url))]);
  t.after(() => Promise.all(stores.map((store) => store.close())));
  const [first, second] = await Promise.all(stores.map((store) => race(store, 150, 100)));
  assert.equal(first + second, 100);
});

test("PostgreSQL gets as many connections as the rules allow", async (t) => {
  const url = await DURABLE.PostgreSQL();
  const [store, other] = [await openStore(url), new pg.Client(url)];
  t.after(() => store.close());
  await other.connect();
  await other.query("BEGIN; LOCK parley.parley_log");
  const page = { log: { principal: "ann", newest_first: false, limit: 1 } };
  const reads = Promise.all(Array.from({ length: 40 }, () => store.read(page)));
  const waiting = async () => Number((await administer("TABLE waiting", url))[0].count);
  await until(async () => (await waiting()) >= limits.max_store_connections);
  assert.equal(await waiting(), limits.max_store_connections);
  await other.end();
  assert.deepEqual((await reads).flat(), []);
});

test("on PostgreSQL, batches and reads that go together each get their own answer", async (t) => {
  const url = await DURABLE.PostgreSQL();
  const store = await openStore(url);
  t.after(() => store.close());
  const put = (key, keep = "indefinitely", expect = "any") => ({ put: { key, value: key, keep, expect } });
  await store.apply({ writes: [put("fixed", "permanently")], log: [] });
  const keys = Array.from({ length: 30 }, (_, n) => `row/${10 + n}`);
  const others = (n) => (n === 3 ? [put("fixed")] : n % 2 ? [put("fixed", "indefinitely", "absent")] : []);
  const apply = (key, n) => store.apply({ writes: [put(key), ...others(n)], log: [] }).catch(() => "failed");
  const outcomes = keys.map((_, n) => (n === 3 ? "failed" : n % 2 === 0));
  assert.deepEqual(await Promise.all(keys.map(apply)), outcomes);
  const rows = keys.map((key, n) => (n % 2 ? [] : [{ key, value: key }]));
  assert.deepEqual(await Promise.all(keys.map((key) => store.read({ keys: [key] }))), rows);
  assert.deepEqual(await Promise.all(keys.map((prefix) => store.read({ range: { prefix, limit: 9 } }))), rows);
  const [{ count }] = await administer("SELECT count(DISTINCT xmin::text) FROM parley.parley_rows", url);
  assert.ok(Number(count) <= 6, `${count} transactions`);
});

test("PARLEY_HOME is read by the rule", async (t) => {
  const cases = temporaryFolder();
  t.after(() => process.chdir(root));
  for (const { given, exists = [], means, refused } of jsonLines(join(root, "host/tests/homes.jsonl"))) {
    const folder = join(cases, randomUUID());
    for (const name of ["user", "work", ...exists]) mkdirSync(join(folder, name), { recursive: true });
    process.chdir(join(folder, "work"));
    await withVariables({ HOME: join(folder, "user"), PARLEY_HOME: given }, () => {
      if (refused) assert.throws(homeFolder, { code: "bad_request", message: new RegExp(refused) });
      else assert.equal(resolve(homeFolder()), join(folder, means));
    });
  }
});

test("a store's name may start with a tilde", async () => {
  const HOME = temporaryFolder();
  await withVariables({ HOME }, async () => (await openStore("~/ledger.db")).close());
  assert.deepEqual(readdirSync(HOME), ["ledger.db"]);
});

test("without better-sqlite3, another SQLite shares the store, or the error says what is missing", async (t) => {
  const project = installTarball();
  const run = (node, flags, script) =>
    promisify(execFile)(node, [...flags, "--input-type=module", "--eval", script], { cwd: project });

  const none = process.allowedNodeEnvironmentFlags.has("--experimental-sqlite") ? ["--no-experimental-sqlite"] : [];
  await assert.rejects(run(process.execPath, none, `import { Guard } from "parley-protocol"; new Guard()`), {
    stderr: /has no SQLite for the store \(better-sqlite3: Cannot find module.*Install better-sqlite3/,
  });

  async function sharesWith(node, flags) {
    const file = await DURABLE.SQLite();
    const store = await openStore(file);
    t.after(() => store.close());
    let isRunning = true;
    const script = `
      import { openStore } from "parley-protocol/node";
      import { keepsTheContract, race } from ${JSON.stringify(import.meta.resolve("./support/contract.mjs"))};
      await keepsTheContract(await openStore(${JSON.stringify(await DURABLE.SQLite())}));
      const store = await openStore(${JSON.stringify(file)});
      for (let round = 0; round < 100; round++) await race(store, 2, null);`;
    const other = run(node, flags, script).finally(() => (isRunning = false));
    let added = 0;
    const adding = until(async () => {
      added += await race(store, 1, null);
      return !isRunning;
    });
    await Promise.all([other, adding]);
    assert.deepEqual(await store.read({ keys: ["race"] }), [{ key: "race", value: `${added + 200}` }]);
  }
  await sharesWith(process.env.PARLEY_TEST_LATER_NODE, []);
  lend(project, "@photostructure/sqlite");
  await sharesWith(process.execPath, none);
});

test("a SQLite file is its owner's alone, and another program's file is left as it was", async () => {
  const file = await DURABLE.SQLite();
  await (await openStore(file)).close();
  assert.equal(statSync(file).mode & 0o777, 0o600);

  const [foreign, text] = ["foreign.db", "notes.txt"].map((name) => join(temporaryFolder(), name));
  new Database(foreign).exec("CREATE TABLE mine (n)").close();
  writeFileSync(text, "not a database\n".repeat(100));
  for (const path of [foreign, text]) {
    const before = readFileSync(path);
    await assert.rejects(openStore(path), { message: /^cannot open the store .*(another program's|not a database)/ });
    assert.deepEqual(readFileSync(path), before);
  }
});

test("SQLite waits for another writer without blocking, and a batch that fails spares its group", async () => {
  const file = await DURABLE.SQLite();
  const store = await openStore(file);
  await store.apply({ writes: [{ put: { key: "fixed", value: "0", keep: "permanently", expect: "any" } }], log: [] });
  const other = new Database(file).exec("BEGIN IMMEDIATE");
  const group = Promise.allSettled(
    [put("a"), put("fixed"), put("a", "absent"), put("b")].map((batch) => store.apply(batch)),
  );
  await new Promise((wake) => setTimeout(wake, 20));
  assert.deepEqual(await store.read({ keys: ["a"] }), []);
  other.exec("COMMIT").close();
  assert.deepEqual(
    (await group).map(({ value, status }) => value ?? status),
    [true, "rejected", false, true],
  );
  await store.close();
});
