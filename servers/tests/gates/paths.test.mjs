// A limit on paths holds for the files, however they are spelled. The server is the official filesystem server.

import assert from "node:assert/strict";
import { existsSync, mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { call, connectOlder } from "./support/clients.mjs";
import { FILESYSTEM, Home, program, temporaryFolder } from "./support/home.mjs";

const FILES = ["docs/notes.md", "app/.env", "app/main.js", "keys/secrets/a", "tls/site.pem", "caf\u00e9/plan"];

function setUp(t) {
  const user = temporaryFolder(t);
  const work = join(user, "work");
  for (const file of FILES) {
    mkdirSync(dirname(join(work, file)), { recursive: true });
    writeFileSync(join(work, file), file);
  }
  symlinkSync("../keys/secrets", join(work, "docs/shortcut"));
  symlinkSync("../keys/secrets/new", join(work, "docs/dangling"));
  const except = JSON.stringify(["~/work/keys/secrets/*", "**/.env", "*.pem", `${work}/caf\u00e9/*`]);
  const allowed = 'read = "allow"\nwrite = "allow"\ndelete = "allow"';
  const home = new Home(t, `${allowed}\nresources = { only = ["~/work/*"], except = ${except} }`);
  home.env.HOME = user;
  return { work, home };
}

async function filesystem(t) {
  const { work, home } = setUp(t);
  const server = [process.execPath, FILESYSTEM, work];
  const gate = home.gate(server, home.parley("gate", "draft", "--", ...server));
  return { work, home, client: await connectOlder(t, { ...gate, cwd: work }) };
}

test("no spelling reads what is excepted, and every harmless one passes", async (t) => {
  const { work, client } = await filesystem(t);
  const read = (path) => call(client, "read_text_file", { path });
  const spellings = (file) => [
    `${work}/${file}`,
    `${work}//${file}`,
    `${work}/${file}/`,
    `${work}/keys/secrets/../../${file}`,
    `~/work/${file}`,
    `./${file}`,
    file,
  ];
  for (const file of ["keys/secrets/a", "docs/shortcut/a", "app/.env", "tls/site.pem", "cafe\u0301/plan"]) {
    for (const path of spellings(file)) assert.match(await read(path), /^error forbidden/, path);
  }
  for (const path of spellings("docs/notes.md")) assert.equal(await read(path), "docs/notes.md", path);
  assert.match(await call(client, "list_directory", { path: `${work}/keys` }), /secrets/);
  assert.match(await call(client, "list_allowed_directories"), /^Allowed/);
  assert.match(await call(client, "write_file", { path: "docs/dangling", content: "" }), /^error forbidden/);
});

test("moving a folder touches what is excepted below it", async (t) => {
  const { work, home, client } = await filesystem(t);
  const move = (name) => call(client, "move_file", { source: `${work}/${name}`, destination: `${work}/${name}2` });
  assert.match(await move("keys"), /^error forbidden/);
  const asked = await move("app");
  assert.match(asked, /^error consent_required: .*may hold something/);
  assert.equal(existsSync(`${work}/app2`), false);
  home.approve(asked);
  assert.match(await move("app"), /^Successfully/);
  assert.match(await move("docs/notes.md"), /^Successfully/);
});

test("reading a tree touches what is in it, and a clock touches nothing", async (t) => {
  const { work, home } = setUp(t);
  const tools = '[tools]\ngit_show = { class = "read", trees = "repo" }\nnow = { class = "read", resources = [] }';
  const server = [...program("servers/tests/gates/support/unruly.mjs"), home.file("reached.txt", "")];
  const client = await connectOlder(t, home.gate(server, tools));
  const show = (folder) => call(client, "git_show", { repo: join(work, folder) });
  assert.match(await show(""), /^error forbidden/);
  for (const folder of ["tls", "docs"]) assert.match(await show(folder), /^error consent_required/, folder);
  mkdirSync(join(work, "clean"));
  assert.match(await show("clean"), /^ran git_show/);
  assert.match(await call(client, "now"), /^ran now/);
});
