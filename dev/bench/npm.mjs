// The size of the WASM beside its peers', and the cost of a decision beside one crypto.verify: npm.mjs [ENTRY]

import { execFileSync } from "node:child_process";
import { generateKeyPairSync, randomBytes, sign, verify } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { root, temporaryFolder } from "../../wasm/test/support/project.mjs";

const entry = process.argv[2] ?? "parley-protocol";
const { authorize, call, Engine, SecretKey, unixNow } = await import(entry);

const PEERS = {
  "@biscuit-auth/biscuit-wasm@0.6.0": "module/biscuit_bg.wasm",
  "@cedar-policy/cedar-wasm@4.13.0": "web/cedar_wasm_bg.wasm",
};
const ROUNDS = 101;
const BATCH = 100;

function sizes() {
  const generated = join(root, "wasm/generated");
  const ours = readdirSync(generated).filter((file) => file.endsWith(".wasm"));
  const modules = ours.map((file) => [file, readFileSync(join(generated, file))]);
  for (const [spec, file] of Object.entries(PEERS)) {
    const options = { cwd: temporaryFolder(), maxBuffer: 1 << 26 };
    const [{ filename }] = JSON.parse(execFileSync("npm", ["pack", "--json", spec], options));
    modules.push([spec, execFileSync("tar", ["-xzOf", filename, `package/${file}`], options)]);
  }
  const kilobytes = (bytes) => Math.round(bytes.length / 1000);
  const row = (bytes) => ({ KB: kilobytes(bytes), "KB gzipped": kilobytes(gzipSync(bytes, { level: 9 })) });
  return Object.fromEntries(modules.map(([name, bytes]) => [name, row(bytes)]));
}

function speeds() {
  const now = unixNow();
  const [person, ...agents] = Array.from({ length: 4 }, () => SecretKey.generate());
  const usd = (max) => ({ max, currency: "USD" });
  const caveats = [{ svc: ["shop.example"] }, { exp: now + 3600 }, { per: usd(4000) }, { spend: usd(20_000) }];
  let token = person.issue({ holder: agents[0].publicKey, caveats });
  token = agents[0].delegate(token, { holder: agents[1].publicKey, caveats: [{ can: ["shop.*"] }] });
  token = agents[1].delegate(token, { holder: agents[2].publicKey, caveats: [{ risk: "low" }] });
  const requests = Array.from({ length: BATCH }, (_, n) => {
    const order = { service: "shop.example", verb: "COMMIT", capability: "shop.order", hash: `H${n}`, risk: "low" };
    const action = { ...order, cost: { amount: 1250, currency: "USD" } };
    return { now, trust: [person.publicKey], grants: [token], proof: agents[2].prove(action), action, usage: {} };
  });
  const texts = requests.map((request) => JSON.stringify(request));
  const { publicKey, privateKey } = generateKeyPairSync("ed25519");
  const messages = requests.map(() => randomBytes(100));
  const signatures = messages.map((message) => sign(null, message, privateKey));
  const uncached = new Engine({ capacity: 0 });

  const jobs = {
    "crypto.verify": (n) => verify(null, messages[n], publicKey, signatures[n]),
    "authorize, token seen": (n) => authorize(requests[n]).allowed,
    "call, token seen": (n) => call("authorize", texts[n]).startsWith('{"ok":{"decision":"ALLOW"'),
    "authorize, token new": (n) => uncached.authorize(requests[n]).allowed,
  };
  // Interleaved and in CPU time, so that other work on the machine falls on all alike.
  const samples = Object.fromEntries(Object.keys(jobs).map((name) => [name, []]));
  for (let round = 0; round < ROUNDS; round++) {
    for (const [name, job] of Object.entries(jobs)) {
      const start = process.cpuUsage();
      for (let n = 0; n < BATCH; n++) if (!job(n)) throw new Error(`${name} refused a good request`);
      const { user, system } = process.cpuUsage(start);
      samples[name].push((user + system) / BATCH);
    }
  }
  const median = (name) => samples[name].toSorted((a, b) => a - b)[ROUNDS >> 1];
  const row = (name) => ({ µs: Math.round(median(name)), ratio: +(median(name) / median("crypto.verify")).toFixed(2) });
  return Object.fromEntries(Object.keys(jobs).map((name) => [name, row(name)]));
}

console.log(`${entry} in Node ${process.version}`);
console.table(speeds());
console.table(sizes());
