// The official filesystem server with the gate and without, through the official client. Linux only.
// usage: PARLEY_BIN=target/release/parley node dev/bench/gate.mjs [CALLS_FOR_MEMORY]

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { call, connectOlder } from "../../servers/tests/gates/support/clients.mjs";
import { FILESYSTEM, Home, root, temporaryFolder } from "../../servers/tests/gates/support/home.mjs";

const [WARM_UP, PAIRS] = [1000, 3000];
const memoryCalls = Number(process.argv[2] ?? 100_000);

const cleanups = [];
const scope = { after: (cleanup) => cleanups.unshift(cleanup) };
const folder = temporaryFolder(scope);
const content = "x".repeat(1024);
writeFileSync(`${folder}/read.txt`, content);
const home = new Home(scope, `resources = ["${folder}/*"]\nread = "allow"\nwrite.budget = "1000000 uses a day"`);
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

const resident = () => readFileSync(`/proc/${gated.transport.pid}/status`, "utf8").match(/VmRSS:\s*(.*)/)?.[1];
for (let done = 0; done < memoryCalls; done += 10) {
  await Promise.all(Array.from({ length: 10 }, (_, place) => (place ? jobs.read : jobs.write)(gated)));
  if ((done + 10) % (memoryCalls / 10) === 0) console.log(`after ${done + 10} calls: ${resident()} resident`);
}
for (const cleanup of cleanups) await cleanup();
