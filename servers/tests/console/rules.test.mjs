// The page's WebAssembly against the conformance vectors. PARLEY_RULES names a build other than the committed one.

import assert from "node:assert/strict";
import { createPrivateKey, createPublicKey, sign } from "node:crypto";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { ask, call, loadRules } from "../../page/rules.js";

const module = readFileSync(process.env.PARLEY_RULES ?? new URL("../../page/rules.wasm", import.meta.url));
await loadRules(module);

function vectors(file, op) {
  const all = JSON.parse(readFileSync(new URL(`../../../vectors/${file}.json`, import.meta.url), "utf8"));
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

test("hashes", () => {
  for (const { name, op, input, ok, error } of vectors("encoding", "hash")) {
    const answer = JSON.parse(call(op, input));
    assert.deepEqual([answer.ok, answer.error?.code], [ok, error?.code], name);
  }
});

test("text is escaped as in a terminal, but for a joiner that shapes an emoji or a word", () => {
  for (const { name, input, ok } of vectors("text", "printable").filter((it) => "ok" in it)) {
    if (!/\\u\{200[cd]\}/.test(ok)) assert.equal(JSON.parse(call("legible", input)).ok, ok, name);
  }
  for (const text of ["👩\u200d👩\u200d👧", "می\u200cخواهم"]) assert.equal(ask("legible", text), text);
  assert.equal(ask("legible", "pay\u200dpal 1\u200c0"), String.raw`pay\u{200d}pal 1\u{200c}0`);
});

test("amounts come first and have their thousands separated, and other numbers stay as they were written", () => {
  const text = '{"zip":94107,"year":2026,"to":{"id":18446744073709551615},"seats":[12000],"amount":"250000.5"}';
  assert.deepEqual(ask("fields", text), [
    ["amount", "250,000.5"],
    ["zip", "94107"],
    ["year", "2026"],
    ["to › id", "18446744073709551615"],
    ["seats › 1", "12,000"],
  ]);
  assert.deepEqual(ask("pieces", "Pay 1,200.00 USD now"), ["Pay ", "1,200.00 USD", " now"]);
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

const { key } = signer("A".repeat(43));
const effects = [{ op: "update", target: "meeting", field: "room", from: null, to: 4 }];
const fields = { id: "p", capability: "c", summary: "Move it", effects, risk: "low", expires: 100 };

/** A request about the proposal `hashed`, which has since undergone `changes`. */
function requestFor(hashed, changes) {
  const hash = ask("hash", hashed);
  const consent = { proposal: "p", capability: "c", service: "s", principal: key, holder: key, chain: "b", waives: [] };
  return JSON.stringify({ ...consent, hash, summary: "A lie", expires: 100, detail: { ...hashed, hash, ...changes } });
}

test("a request is neither shown nor signed unless it matches its proposal, nor signed once it has expired", () => {
  const [hash, request] = [ask("hash", fields), (changes) => requestFor(fields, changes)];
  const { title, effects: shown } = ask("review", { request: request() });
  assert.deepEqual([title, shown[0].notes], ["Move it", ["null → 4"]]);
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

test("all that the hash covers is shown, even what we do not know, and nothing else", () => {
  const more = { renews: "monthly", effects: [{ ...effects[0], fee: 5 }], context: { country: "DE", gift: true } };
  const review = ask("review", { request: requestFor({ ...fields, ...more }, { data: "unhashed" }) });
  assert.deepEqual(review.fields, [["country", "DE"]]);
  assert.deepEqual(Object.fromEntries(review.also), {
    renews: "monthly",
    "effects.0.fee": "5",
    "context.gift": "true",
  });
  assert.doesNotMatch(JSON.stringify(review), /unhashed/);
});

test("a command holds no id that a shell or the program would read as more", () => {
  assert.equal(ask("command", ["resume", key]), `parley resume ${key}`);
  assert.equal(ask("command", ["approve", "--v1", "a_1"]), "parley approve --v1 a_1");
  for (const id of ["a b", "a;b", "$(a)", "a`b`", "a\nb", "a'b", "--help", "~a", "a*", "é", ""]) {
    assert.equal(ask("command", ["reconnect", id]), "parley reconnect ID", id);
  }
});
