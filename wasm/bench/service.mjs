// A Node service under load over TCP, on each store: service.mjs [POSTGRES_URL]
// The frames are signed beforehand, and the server is a process of its own, whose CPU time is what is reported.

import { fork } from "node:child_process";
import { generateKeyPairSync, randomUUID, sign, verify } from "node:crypto";
import { once } from "node:events";
import { connect } from "node:net";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { listen, SecretKey, service } from "parley-protocol/node";
import { temporaryFolder } from "../test/support/project.mjs";

const ID = "bench.example";
const ASKS = 8000;
const COMMITS = 1000;
const SOAK = 1_000_000;

async function serve(store, principal) {
  const plan = { summary: "Pay", effects: [{ op: "charge", target: "card" }], cost: { amount: 1, currency: "USD" } };
  const bench = service({ id: ID, name: "Bench", trust: [principal], store })
    .ask("read", { run: () => ({ ok: true }) })
    .intent("pay", { plan: () => plan, commit: () => null });
  process.on("message", () => {
    globalThis.gc();
    const { user, system } = process.cpuUsage();
    process.send({ cpu: user + system, rss: process.memoryUsage().rss });
  });
  process.on("disconnect", () => process.exit());
  process.send((await listen(bench, { port: 0 })).url);
}

async function start(store) {
  const [person, agent] = [SecretKey.generate(), SecretKey.generate()];
  const grants = [person.issue({ holder: agent.publicKey, caveats: [{ spend: { max: 1e9, currency: "USD" } }] })];
  const server = fork(new URL(import.meta.url), [store, person.publicKey], { execArgv: ["--expose-gc"] });
  const [url] = await once(server, "message");
  const usage = async () => server.send(0) && (await once(server, "message"))[0];

  const frame = (verb, fields, isSigned = true) => {
    const action = { service: ID, verb, capability: fields.capability ?? "pay", hash: fields.hash, risk: "low" };
    const shown = isSigned && { grants, proof: agent.prove(action) };
    return `${JSON.stringify({ parley: 1, id: randomUUID(), verb, ...fields, ...shown })}\n`;
  };

  async function open() {
    const socket = connect({ port: new URL(url).port, host: "127.0.0.1", noDelay: true });
    const lines = createInterface({ input: socket })[Symbol.asyncIterator]();
    socket.write(frame("HELLO", {}, false));
    await lines.next();
    return { socket, lines };
  }

  /** Sends `count` frames from `clients` connections, each of which waits for a reply before it sends again. */
  async function load(count, clients, frameAt, kind, onReply) {
    const connections = await Promise.all(Array.from({ length: clients }, open));
    const [latencies, before, began] = [[], await usage(), performance.now()];
    let next = 0;
    async function client({ socket, lines }) {
      while (next < count) {
        const sent = performance.now();
        socket.write(frameAt(next++));
        const reply = JSON.parse((await lines.next()).value);
        latencies.push(performance.now() - sent);
        if (reply.kind !== kind) throw new Error(JSON.stringify(reply));
        onReply?.(reply);
      }
      socket.end();
    }
    await Promise.all(connections.map(client));
    const [seconds, after] = [(performance.now() - began) / 1000, await usage()];
    return {
      "a second": Math.round(count / seconds),
      "p99 ms": +latencies.sort((a, b) => a - b)[Math.floor(count * 0.99)].toFixed(1),
      "server CPU µs": Math.round((after.cpu - before.cpu) / count),
      "RSS MB": Math.round(after.rss / 1e6),
    };
  }
  return { frame, load, stop: () => server.disconnect() };
}

async function measure(name, store, rows) {
  const { frame, load, stop } = await start(store);
  const ask = frame("ASK", { capability: "read" });
  await load(ASKS, 64, () => ask, "ANSWER");
  rows[`${name}: ASK, 64 clients`] = await load(ASKS, 64, () => ask, "ANSWER");
  // The first round warms the compiler up, and the second replaces its row.
  for (const clients of [64, 64, 1]) {
    const [intent, commits] = [frame("INTENT", { capability: "pay" }), []];
    const keep = ({ proposals: [{ id, hash }] }) => commits.push(frame("COMMIT", { proposal: id, hash }));
    await load(COMMITS, 64, () => intent, "PROPOSALS", keep);
    rows[`${name}: COMMIT, ${clients}`] = await load(COMMITS, clients, (n) => commits[n], "RECEIPT");
  }
  stop();
}

async function soak(rows) {
  const { frame, load, stop } = await start(":memory:");
  const ask = frame("ASK", { capability: "read" }, false);
  rows["anonymous ASK, first tenth of a million"] = await load(SOAK / 10, 64, () => ask, "ANSWER");
  rows["anonymous ASK, the rest"] = await load(SOAK * 0.9, 64, () => ask, "ANSWER");
  stop();
}

function signatureCheck() {
  const [{ publicKey, privateKey }, message] = [generateKeyPairSync("ed25519"), Buffer.alloc(100)];
  const [signature, began] = [sign(null, message, privateKey), process.cpuUsage()];
  for (let n = 0; n < ASKS; n++) verify(null, message, publicKey, signature);
  return { "server CPU µs": Math.round(process.cpuUsage(began).user / ASKS) };
}

if (process.send) {
  await serve(...process.argv.slice(2));
} else {
  const rows = { "crypto.verify": signatureCheck() };
  const stores = { memory: ":memory:", SQLite: join(temporaryFolder(), "bench.db"), PostgreSQL: process.argv[2] };
  for (const [name, store] of Object.entries(stores)) if (store) await measure(name, store, rows);
  await soak(rows);
  console.table(rows);
}
