// The official filesystem server behind the gate, with the example's tools file and policy.

import assert from "node:assert/strict";
import { existsSync, mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import { call, connect, connectOlder, toolNames } from "./support/clients.mjs";
import { FILESYSTEM, Home, program, root, temporaryFolder } from "./support/home.mjs";

const example = (name) => readFileSync(join(root, "examples/gates", name), "utf8");

/** The server may use the whole disk, and the agent only its notes. */
function setUp(t) {
  const disk = temporaryFolder(t);
  const notes = join(disk, "notes");
  mkdirSync(notes);
  writeFileSync(join(notes, "a.txt"), "milk");
  writeFileSync(join(disk, "secret.txt"), "secret");
  const home = new Home(t, example("files.policy.toml").replaceAll("/srv/notes", notes));
  const server = [process.execPath, FILESYSTEM, disk];
  return { disk, notes, home, server, gate: home.gate(server, example("files.tools.toml")) };
}

const clients = {
  "1.x": connectOlder,
  "2.x": (t, gate) => connect(t, gate, { versionNegotiation: { mode: "auto" } }),
};
for (const [version, start] of Object.entries(clients)) {
  test(`client ${version}: reads run, a write asks and runs once, and other folders are refused`, async (t) => {
    const { disk, notes, home, gate } = setUp(t);
    const client = await start(t, gate);
    assert.equal(await call(client, "read_text_file", { path: `${notes}/a.txt` }), "milk");
    assert.match(await call(client, "list_directory", { path: notes }), /a\.txt/);
    for (const path of [`${disk}/secret.txt`, `${notes}/../secret.txt`, "secret.txt"]) {
      assert.match(await call(client, "read_text_file", { path }), /^error forbidden: .*\nnext: tell the person/);
      assert.match(await call(client, "read_multiple_files", { paths: [`${notes}/a.txt`, path] }), /^error forbidden/);
      assert.match(await call(client, "write_file", { path, content: "" }), /^error forbidden/);
    }

    const path = `${notes}/b.txt`;
    home.approve(await call(client, "write_file", { path, content: "eggs" }));
    assert.match(await call(client, "write_file", { path, content: "ham" }), /^error consent_required/);
    assert.equal(existsSync(path), false);
    const twice = await Promise.all([1, 2].map(() => call(client, "write_file", { content: "eggs", path })));
    assert.deepEqual(twice.map((text) => text.startsWith("error")).sort(), [false, true], twice.join());
    assert.equal(readFileSync(path, "utf8"), "eggs");
    rmSync(path);
    assert.match(await call(client, "write_file", { path, content: "eggs" }), /^error consent_required/);
    assert.equal(existsSync(path), false);
  });
}

test("the Python client is served too", async (t) => {
  const { disk, notes, home, gate } = setUp(t);
  const calls = [
    ["read_text_file", { path: `${notes}/a.txt` }],
    ["read_text_file", { path: `${disk}/secret.txt` }],
    ["write_file", { path: `${notes}/b.txt`, content: "" }],
  ];
  const client = [...program("servers/tests/gates/support/mcp_client.py"), JSON.stringify(gate), JSON.stringify(calls)];
  const codes = JSON.parse(await home.run(client)).map((text) => text.split(":")[0]);
  assert.deepEqual(codes, ["milk", "forbidden", "consent_required"]);
});

test("tools keep their names and schemas, and one that no permission covers is hidden and denied", async (t) => {
  const { notes, server, gate } = setUp(t);
  const direct = await connectOlder(t, { command: server[0], args: server.slice(1), stderr: "ignore" });
  const gated = await connectOlder(t, gate);
  const others = (await direct.listTools()).tools.filter((tool) => tool.name !== "move_file");
  assert.deepEqual((await gated.listTools()).tools, others);
  const move = { source: `${notes}/a.txt`, destination: `${notes}/b.txt` };
  assert.match(await call(gated, "move_file", move), /^error forbidden/);
});

test("the drafted tools file works as it is", async (t) => {
  const { disk, notes, home, server } = setUp(t);
  const client = await connectOlder(t, home.gate(server, home.parley("gate", "draft", "--", ...server)));
  assert.ok(!(await toolNames(client)).includes("move_file"), "it may delete, which the policy does not allow");
  assert.match(await call(client, "get_file_info", { path: `${notes}/a.txt` }), /size: 4/);
  assert.match(await call(client, "get_file_info", { path: `${disk}/secret.txt` }), /^error forbidden/);
  assert.match(await call(client, "create_directory", { path: `${notes}/new` }), /^error consent_required/);
});

test("a large write can be approved, and one past the limit is refused", async (t) => {
  const { notes, home, gate } = setUp(t);
  const client = await connectOlder(t, gate);
  const write = (content) => call(client, "write_file", { path: `${notes}/b.txt`, content });
  const content = 'a "line"\n'.repeat(50_000);
  home.approve(await write(content));
  assert.match(await write(content), /^Successfully/);
  assert.equal(readFileSync(`${notes}/b.txt`, "utf8"), content);
  assert.match(await write("x".repeat(1 << 20)), /^error invalid_params: .*1 MiB/);
});

test("a control takes effect on the very next call", async (t) => {
  const { notes, home, gate } = setUp(t);
  const client = await connectOlder(t, gate);
  const read = () => call(client, "read_text_file", { path: `${notes}/a.txt` });
  assert.equal(await read(), "milk");
  home.parley("pause");
  assert.match(await read(), /^error forbidden: .*paused/);
  home.parley("resume");
  assert.equal(await read(), "milk");
});

test("the client's roots narrow the server's folders, and never widen them", async (t) => {
  const disk = temporaryFolder(t);
  const [served, inner, other] = ["served", "served/inner", "other"].map((name) => join(disk, name));
  for (const folder of [served, inner, other]) mkdirSync(folder);
  symlinkSync(other, join(served, "link"));
  const home = new Home(t, 'read = "allow"');
  const gate = home.gate([process.execPath, FILESYSTEM, served], 'tools.list_allowed_directories.class = "read"');
  const client = await connect(t, gate, { capabilities: { roots: { listChanged: true } } });
  const wide = [other, join(served, "link"), disk];
  // Each answer differs from the one before, which shows that the server has taken the roots.
  for (const [roots, expected] of [
    [[inner, other], inner],
    [wide, served],
  ]) {
    client.setRequestHandler("roots/list", () => ({ roots: roots.map((path) => ({ uri: pathToFileURL(path).href })) }));
    await client.sendRootsListChanged();
    const allowed = async () => (await call(client, "list_allowed_directories")).split("\n").slice(1).join();
    for (let tries = 0; tries < 100 && (await allowed()) !== expected; tries++) await sleep(50);
    assert.equal(await allowed(), expected);
  }
});
