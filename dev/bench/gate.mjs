// The official filesystem server with the gate and without, through the official client: the time of a
// call, what it leaves in the store, and the gate's memory. Linux only.
// usage: PARLEY_BIN=target/release/parley node dev/bench/gate.mjs [CALLS_FOR_MEMORY]

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import Database from "better-sqlite3";
import { call, connectOlder } from "../../servers/tests/gates/support/clients.mjs";
import { FILESYSTEM, Home, root, temporaryFolder } from "../../servers/tests/gates/support/home.mjs";

const [WARM_UP, PAIRS, STORED] = [1000, 3000, 1000];
const memoryCalls = Number(process.argv[2] ?? 100_000);

const cleanups = [];
const scope = { after: (cleanup) => cleanups.unshift(cleanup) };
const folder = temporaryFolder(scope);
const content = "x".repeat(1024);
writeFileSync(`${folder}/read.txt`, content);
const policy = `resources = ["${folder}/*"]\nread = "allow"\nwrite.budget = "1000000 uses a day"`;
const home = new Home(scope, policy);
const server = [process.execPath, FILESYSTEM, folder];
const direct = await connectOlder(scope, { command: server[0], args: server.slice(1), stderr: "ignore" });
const tools = readFileSync(`${root}/examples/gates/files.tools.toml`, "utf8");
const gated = await connectOlder(scope, home.gate(server, tools));

const jobs = {
  read: async (client) => assert.equal(await call(client, "read_text_file", { path: `${folder}/read.txt` }), content),
  write: async (client) => assert.match(await call(client, "write_file", { path: `${folder}/w`, content }), /^Succ/),
};

for (const [name, job] of Object.entries(jobs)) {
  const times = [[], []];
  for (let pair = 0; pair < WARM_UP + PAIRS; pair++) {
    for (const side of pair % 2 ? [0, 1] : [1, 0]) {
      const start = performance.now();
      await job([direct, gated][side]);
      if (pair >= WARM_UP) times[side].push(performance.now() - start);
    }
  }
  const [without, through] = times.map((all) => all.sort((a, b) => a - b)[PAIRS / 2]);
  const ratio = (through / without).toFixed(2);
  console.log(`${name}: ${without.toFixed(3)} ms direct, ${through.toFixed(3)} ms gated, ratio ${ratio}`);
}

/** The bytes of the pages in use, indexes and all: now, once every row that expires is swept, and less the arguments. */
function used({ path }) {
  const database = new Database(`${path}/parley.db`);
  const pragma = (name) => database.pragma(name, { simple: true });
  const bytes = () => (pragma("page_count") - pragma("freelist_count")) * pragma("page_size");
  const now = bytes();
  database.exec("BEGIN; DELETE FROM parley_rows WHERE keep_until IS NOT NULL");
  const swept = bytes();
  const given = database.prepare("SELECT total(length(entry -> 'arguments')) FROM parley_log").pluck().get();
  database.exec("ROLLBACK").close();
  return { now, swept, bare: swept - given };
}

for (const content of ["", "x".repeat(1024)]) {
  const fresh = new Home(scope, policy);
  const client = await connectOlder(scope, fresh.gate(server, tools));
  const before = used(fresh);
  for (let done = 0; done < STORED; done++) {
    assert.match(await call(client, "write_file", { path: `${folder}/w`, content }), /^Succ/);
  }
  const after = used(fresh);
  const [now, swept, bare] = ["now", "swept", "bare"].map((when) => Math.round((after[when] - before[when]) / STORED));
  console.log(
    `store, for a write of ${content.length} bytes: ${now} bytes, ${swept} once swept, ${bare} without arguments`,
  );
}

const resident = () => readFileSync(`/proc/${gated.transport.pid}/status`, "utf8").match(/VmRSS:\s*(.*)/)?.[1];
for (let done = 0; done < memoryCalls; done += 10) {
  await Promise.all(Array.from({ length: 10 }, (_, place) => (place ? jobs.read : jobs.write)(gated)));
  if ((done + 10) % (memoryCalls / 10) === 0) console.log(`after ${done + 10} calls: ${resident()} resident`);
}
for (const cleanup of cleanups) await cleanup();
