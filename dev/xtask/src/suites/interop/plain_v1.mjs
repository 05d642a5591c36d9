// A client that knows only plain v1, and uses nothing of this project: plain_v1.mjs [URL]
// With no URL it prints the key of its principal, for the service to trust.

import { createHash, createPrivateKey, createPublicKey, sign } from "node:crypto";
import { connect } from "node:net";
import { createInterface } from "node:readline";

const sorted = (_, v) =>
  v?.constructor === Object ? Object.fromEntries(Object.entries(v).sort(([a], [b]) => (a < b ? -1 : 1))) : v;
const canonical = (value) => Buffer.from(JSON.stringify(value, sorted));
const pkcs8 = (byte) => Buffer.concat([Buffer.from("302e020100300506032b657004220420", "hex"), Buffer.alloc(32, byte)]);
const [person, agent] = [7, 8].map((byte) => createPrivateKey({ key: pkcs8(byte), format: "der", type: "pkcs8" }));
const name = (key) => `ed25519:${createPublicKey(key).export({ format: "jwk" }).x}`;
const signature = (key, value) => sign(null, canonical(value), key).toString("base64url");
const now = Math.floor(Date.now() / 1000);

function grant(caveats) {
  const p = { iss: name(person), sub: name(agent), caveats, iat: now, nonce: "n" };
  return `pg1.${canonical([{ p, s: signature(person, p) }]).toString("base64url")}`;
}

async function story(url) {
  const socket = connect(url.port, url.hostname);
  const lines = createInterface(socket)[Symbol.asyncIterator]();
  const grants = [grant([{ per: { max: 4000, currency: "USD" } }])];

  async function send(verb, target, fields) {
    const proof = { key: name(agent), ts: now, sig: signature(agent, { aud: "shop.example", verb, target, ts: now }) };
    socket.write(`${JSON.stringify({ parley: 1, id: "a", verb, grants, proof, ...fields })}\n`);
    for (;;) {
      const reply = JSON.parse((await lines.next()).value);
      console.log(JSON.stringify(reply));
      if (reply.kind !== "EVENT") return reply;
    }
  }

  const offer = await send("INTENT", "shop.order", { capability: "shop.order", params: { sku: "t60", qty: 1 } });
  const { hash, data: _, ...hashed } = offer.proposals[0];
  if (hash !== createHash("sha256").update(canonical(hashed)).digest("base64url")) throw new Error("wrong hash");
  const { consent } = await send("COMMIT", hash, { proposal: hashed.id, hash });
  const only = [{ svc: [consent.service] }, { verbs: ["COMMIT"] }, { can: [consent.capability] }, { only: hash }];
  const approved = [...grants, grant([...only, { exp: consent.expires }])];
  const { receipt } = await send("COMMIT", hash, { proposal: hashed.id, hash, grants: approved });
  await send("UNDO", receipt.id, { receipt: receipt.id });
  socket.end();
}

if (process.argv[2]) await story(new URL(process.argv[2]));
else console.log(name(person));
