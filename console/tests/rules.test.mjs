// The page's WebAssembly against the conformance vectors. PARLEY_RULES names a build other than the committed one.

import assert from "node:assert/strict";
import { createPrivateKey, createPublicKey, sign } from "node:crypto";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { ask, call, loadRules } from "../page/rules.js";

const module = readFileSync(process.env.PARLEY_RULES ?? new URL("../page/rules.wasm", import.meta.url));
await loadRules(module);

function vectors(file, op) {
  const all = JSON.parse(readFileSync(new URL(`../../vectors/${file}.json`, import.meta.url), "utf8"));
  const cases = all.filter((it) => it.op === op);
  assert.ok(
    cases.some((it) => "ok" in it),
    `there are vectors for ${op}`,
  );
  return cases;
}

/** Node stands in for the browser's WebCrypto. */
function signer(seed) {
  const der = Buffer.concat([Buffer.from("302e020100300506032b657004220420", "hex"), Buffer.from(seed, "base64url")]);
  const secret = createPrivateKey({ key: der, format: "der", type: "pkcs8" });
  const key = `ed25519:${createPublicKey(secret).export({ format: "jwk" }).x}`;
  return { key, sign: (text) => sign(null, Buffer.from(text), secret).toString("base64url") };
}

test("hashes and printable text", () => {
  for (const { name, op, input, ok, error } of [...vectors("encoding", "hash"), ...vectors("text", "printable")]) {
    const answer = JSON.parse(call(op, input));
    assert.deepEqual([answer.ok, answer.error?.code], [ok, error?.code], name);
  }
});

test("proofs", () => {
  for (const { name, input, ok } of vectors("signing", "prove").filter((it) => it.ok)) {
    assert.equal(signer(JSON.parse(input).seed).sign(JSON.parse(call("proof", input)).ok), ok.sig, name);
  }
});

test("statements", () => {
  for (const { name, input, ok } of vectors("signing", "sign_statement").filter((it) => it.ok)) {
    const { seed, ...draft } = JSON.parse(input);
    const payload = ask("payload", { ...draft, key: signer(seed).key });
    assert.equal(ask("assemble", { payload, signature: signer(seed).sign(payload) }), ok, name);
  }
});

test("a request is neither shown nor signed unless it matches its proposal, nor signed once it has expired", () => {
  const { key } = signer("A".repeat(43));
  const effects = [{ op: "update", target: "meeting", field: "room", from: null, to: 4 }];
  const fields = { id: "p", capability: "c", summary: "Move it", effects, risk: "low", expires: 100 };
  const hash = ask("hash", fields);
  const consent = { proposal: "p", capability: "c", service: "s", principal: key, holder: key, chain: "b", waives: [] };
  const request = (changes) =>
    JSON.stringify({ ...consent, hash, summary: "A lie", expires: 100, detail: { ...fields, hash, ...changes } });

  const { summary, effects: shown } = ask("review", { request: request() });
  assert.deepEqual([summary, shown[0].change], ["Move it", "null → 4"]);
  assert.deepEqual(ask("approval", { request: request(), now: 99 }).body, {
    chain: "b",
    service: "s",
    hash,
    waives: [],
  });
  assert.throws(() => ask("approval", { request: request(), now: 100 }), /expired/);
  const rehashed = { summary: "Other", hash: ask("hash", { ...fields, summary: "Other" }) };
  for (const op of ["review", "approval"]) {
    assert.throws(() => ask(op, { request: request({ summary: "Other" }), now: 0 }), /not the hash/);
    assert.throws(() => ask(op, { request: request(rehashed), now: 0 }), /does not match/);
  }
});

test("the module is small and imports nothing", () => {
  assert.ok(module.length < 256 << 10, `${module.length} bytes`);
  assert.deepEqual(WebAssembly.Module.imports(new WebAssembly.Module(module)), []);
});
