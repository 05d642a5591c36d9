import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import pg from "pg";

export const server = process.env.PARLEY_TEST_POSTGRES;

export async function administer(sql, url = server) {
  assert.ok(server, "PARLEY_TEST_POSTGRES is not set: run `cargo xtask test npm`");
  const client = new pg.Client(url);
  await client.connect();
  return (await client.query(sql).finally(() => client.end())).rows;
}

/** The URL of an empty database. */
export async function newDatabase() {
  const name = `npm_${randomUUID().replaceAll("-", "")}`;
  await administer(`CREATE DATABASE ${name}`);
  return server.replace(/postgres$/, name);
}
