// The official A2A SDKs, TypeScript to Python and back.

import assert from "node:assert/strict";
import { test } from "node:test";
import { SendMessageRequest } from "@a2a-js/sdk";
import { ClientFactory, ClientFactoryOptions } from "@a2a-js/sdk/client";
import { A2A_EXTENSION, a2aInterceptor } from "parley-protocol";
import { guardOf } from "./support/buyer.mjs";
import { Home, program } from "./support/home.mjs";

const POLICY = 'send.budget = "20 uses a day"';

async function clientOf(url, ...interceptors) {
  const options = ClientFactoryOptions.createFrom(ClientFactoryOptions.default, { clientConfig: { interceptors } });
  return new ClientFactory(options).createFromUrl(url);
}

function request(text = "hello") {
  const message = { messageId: crypto.randomUUID(), role: "ROLE_USER", parts: [{ text }] };
  return SendMessageRequest.fromJSON({ message });
}

for (const [caller, desk] of [
  ["a2a-caller.ts", "a2a_desk.py"],
  ["a2a_caller.py", "a2a-desk.ts"],
]) {
  test(`${desk}`, async (t) => {
    const home = new Home(t, POLICY);
    const url = await new Home(t).serve(program(`examples/gates/${desk}`), { PARLEY_TRUST: home.principal });
    const guard = guardOf(home);

    await t.test(`learns from ${caller} for whom it acts`, async () => {
      const { principal, verified, scope } = JSON.parse(await home.run([...program(`examples/gates/${caller}`), url]));
      assert.deepEqual([principal, verified], [home.principal, null]);
      assert.match(scope.join("\n"), /send.*20 /s);
    });

    await t.test("takes a streamed message", async () => {
      const client = await clientOf(url, a2aInterceptor(guard, { to: "desk.example" }));
      const { value } = await client.sendMessageStream(request()).next();
      assert.equal(JSON.parse(value.payload.value.parts[0].content.value).principal, home.principal);
    });

    await t.test("refuses a context that is missing, moved, replayed or a stranger's", async () => {
      const client = await clientOf(url);
      const options = { serviceParameters: { "A2A-Extensions": A2A_EXTENSION } };
      const send = async (message) => (await client.sendMessage({ message }, options)).parts[0].content.value;
      const signed = async (to, by = guard) => {
        const call = { input: { method: "sendMessage", value: request() } };
        await a2aInterceptor(by, { to }).before(call);
        return call.input.value.message;
      };
      const message = await signed("desk.example");
      assert.match(await send(request().message), /refused: .*carries no grant/);
      assert.match(await send({ ...message, messageId: "other" }), /refused: .*another message/);
      assert.match(await send({ ...message, parts: request("goodbye").message.parts }), /refused: .*another message/);
      assert.match(await send(await signed("other.example")), /refused: .*another message or receiver/);
      assert.match(await send(await signed("desk.example", guardOf(new Home(t, POLICY)))), /refused: .*trust/);
      assert.equal(JSON.parse(await send(message)).principal, home.principal);
      assert.match(await send(message), /refused: .*received already/);
    });
  });
}

test("a message that the policy does not allow gets no context", async (t) => {
  const guard = guardOf(new Home(t, 'read = "allow"'));
  const call = { input: { method: "sendMessage", value: request() } };
  await assert.rejects(a2aInterceptor(guard, { to: "desk.example" }).before(call), { code: "forbidden" });
  assert.equal(call.input.value.message.metadata, undefined);
  await a2aInterceptor(guard, { to: "desk.example", read: true }).before(call);
  assert.deepEqual(call.input.value.message.extensions, [A2A_EXTENSION]);
});

test("a webhook's address is judged, and a pause stops every call but a cancellation", async (t) => {
  const home = new Home(t, 'send.contacts = ["desk.example", "hooks.example"]');
  const { before } = a2aInterceptor(guardOf(home), { to: "desk.example" });
  const calls = (url) => [
    { method: "createTaskPushNotificationConfig", value: { taskId: "t", url } },
    { method: "sendMessage", value: { ...request(), configuration: { taskPushNotificationConfig: { url } } } },
  ];
  const allowed = [...calls("https://hooks.example/a"), { method: "getTask", value: { id: "t" } }];
  for (const input of allowed) await before({ input: { ...input } });
  for (const input of calls("https://other.example")) await assert.rejects(before({ input }), /other\.example/);
  home.parley("pause");
  for (const input of allowed) await assert.rejects(before({ input }), /paused/);
  await before({ input: { method: "cancelTask", value: { id: "t" } } });
});
