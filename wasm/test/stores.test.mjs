// The store contract and the ledger's promises, on real databases.

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { readFileSync, statSync, writeFileSync } from "node:fs";
import { createConnection, createServer } from "node:net";
import { join } from "node:path";
import { pipeline } from "node:stream";
import { test } from "node:test";
import Database from "better-sqlite3";
import { connect, memoryStore, openStore } from "parley-protocol/node";
import pg from "pg";
import { parse } from "../dist/core/json.js";
import { agent, grant, openTill, pay, start, until, usd } from "./support/fixtures.mjs";
import { root, temporaryFolder } from "./support/project.mjs";

const server = process.env.PARLEY_TEST_POSTGRES;

async function administer(sql) {
  assert.ok(server, "PARLEY_TEST_POSTGRES is not set: run `cargo xtask test npm`");
  const client = new pg.Client(server);
  await client.connect();
  await client.query(sql).finally(() => client.end());
}

const DURABLE = {
  SQLite: async () => join(temporaryFolder(), "new folder", "ledger.db"),
  async PostgreSQL() {
    const name = `npm_${randomUUID().replaceAll("-", "")}`;
    await administer(`CREATE DATABASE ${name}`);
    return server.replace(/postgres$/, name);
  },
};

const put = (key, expect = "any") => ({
  writes: [{ put: { key, value: "1", keep: "indefinitely", expect } }],
  log: [],
});

for (const [name, place] of Object.entries({ memory: async () => ":memory:", ...DURABLE })) {
  test(`${name} keeps the contract`, async (t) => {
    const store = await openStore(await place());
    t.after(() => store.close());
    const lines = readFileSync(join(root, "sql/contract.jsonl"), "utf8").trim().split("\n");
    assert.ok(lines.length > 100);
    for (const line of lines) {
      const { batch, outcome, read, rows } = parse(line);
      if (batch) {
        const found = await store.apply(batch).then(
          (applied) => (applied ? "applied" : "refused"),
          () => "failed",
        );
        assert.equal(found, outcome, line.slice(0, 500));
      } else {
        const found = await store.read(read);
        assert.deepEqual(read.keys ? found.sort((a, b) => (a.key < b.key ? -1 : 1)) : found, rows, line.slice(0, 500));
      }
    }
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

test("PostgreSQL's certificate is checked, and no error shows the password", async () => {
  const url = `${await DURABLE.PostgreSQL()}?sslmode=verify-full`;
  const trusted = `${url}&sslrootcert=${encodeURIComponent(process.env.PARLEY_TEST_POSTGRES_ROOT)}`;
  await (await openStore(trusted)).close();
  const { password } = new URL(url);
  const refusals = [
    [url, /certificate/],
    [trusted.replace("@localhost", "@127.0.0.1"), /does not match/],
    [trusted.replace(password, `${password}x`), /password authentication failed/],
    [trusted.replace(password, `a@${password}`), /write @ as %40/],
    [`host=localhost password=${password}`, /a store is the path of a file/],
  ];
  for (const [place, pattern] of refusals) {
    await assert.rejects(openStore(place), ({ message }) => pattern.test(message) && !message.includes(password));
  }
});

test("PostgreSQL is reached over TLS if it offers it, and PGSSLMODE counts", async (t) => {
  const url = await DURABLE.PostgreSQL();
  const root = encodeURIComponent(process.env.PARLEY_TEST_POSTGRES_ROOT);
  const admin = new pg.Client(server);
  await admin.connect();
  t.after(() => admin.end());
  const cases = { "": true, "sslmode=disable&": false, [`sslmode=verify-ca&sslrootcert=${root}&`]: true };
  for (const [settings, ssl] of Object.entries(cases)) {
    const name = randomUUID();
    const store = await openStore(`${url.replace("@localhost", "@127.0.0.1")}?${settings}application_name=${name}`);
    const query = "SELECT ssl FROM pg_stat_ssl JOIN pg_stat_activity USING (pid) WHERE application_name = $1";
    assert.deepEqual((await admin.query(query, [name])).rows, [{ ssl }], settings);
    await store.close();
  }
  process.env.PGSSLMODE = "verify-full";
  t.after(() => delete process.env.PGSSLMODE);
  await assert.rejects(openStore(url), /certificate/);
});

test("with a server that offers no TLS, only the default mode goes on in the clear", async (t) => {
  const url = new URL(await DURABLE.PostgreSQL());
  const port = Number(url.port);
  const SSL_REQUEST = 80877103;
  const relay = createServer((socket) =>
    socket.once("data", (first) => {
      if (first.readUInt32BE(4) === SSL_REQUEST) return socket.end("N");
      const upstream = createConnection(port, "127.0.0.1");
      upstream.write(first);
      pipeline(socket, upstream, socket, () => {});
    }),
  );
  await once(relay.listen(0, "127.0.0.1"), "listening");
  t.after(() => relay.close());
  url.host = `127.0.0.1:${relay.address().port}`;
  await (await openStore(url.href)).close();
  await assert.rejects(openStore(`${url}?sslmode=require`), /does not support SSL/);
  await assert.rejects(openStore(`${url}?channel_binding=require`), /verify-full/);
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
  await new Promise((resolve) => setTimeout(resolve, 20));
  assert.deepEqual(await store.read({ keys: ["a"] }), []);
  other.exec("COMMIT").close();
  assert.deepEqual(
    (await group).map(({ value, status }) => value ?? status),
    [true, "rejected", false, true],
  );
  await store.close();
});
