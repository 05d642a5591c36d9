// A home of version 1 opens, and a later home or store is refused untouched.

import assert from "node:assert/strict";
import { cpSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import Database from "better-sqlite3";
import { Guard } from "parley-protocol";
import { root, temporaryFolder } from "./support/project.mjs";

const CAUSE = /version 2, and this release of Parley knows only 1; upgrade Parley/;

function storedHome() {
  process.env.PARLEY_HOME = temporaryFolder();
  cpSync(join(root, "cli/tests/fixtures/v1/home"), process.env.PARLEY_HOME, { recursive: true });
  return process.env.PARLEY_HOME;
}

async function pay() {
  const plan = { summary: "Pay", effects: [{ op: "charge", target: "card" }], cost: { amount: 100, currency: "USD" } };
  const guard = new Guard();
  try {
    return (await guard.run({ service: "shop.example", capability: "shop.pay", plan }, () => {})).decision;
  } finally {
    await guard.close();
  }
}

async function assertRefusedUntouched(home, error) {
  const files = () => readdirSync(home).map((name) => [name, readFileSync(join(home, name))]);
  const before = files();
  await assert.rejects(pay(), error);
  assert.deepEqual(files(), before);
}

test("a payment counts against the stored budget", async () => {
  storedHome();
  assert.deepEqual([(await pay()).limits[0].used, (await pay()).limits[0].used], [1300, 1400]);
});

test("a later home is refused", async () => {
  const home = storedHome();
  writeFileSync(join(home, "parley.version"), "2\n");
  await assertRefusedUntouched(home, CAUSE);
});

test("a later store is refused", async (t) => {
  const logged = t.mock.method(console, "error", () => {});
  const home = storedHome();
  new Database(join(home, "parley.db")).exec("UPDATE parley_version SET version = 3").close();
  await assertRefusedUntouched(home, { code: "unavailable" });
  assert.match(String(logged.mock.calls[0].arguments), /version 3, and this release of Parley knows only 2; upgrade/);
});
