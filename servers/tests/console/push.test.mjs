// Web Push, and the console as an app. Only the browser's own push service is stood in for, by one that decrypts what it gets.

import assert from "node:assert/strict";
import { createECDH, createPublicKey, randomBytes, verify } from "node:crypto";
import { test } from "node:test";
import ece from "http_ece";
import { receiver, until } from "../notify/support.mjs";
import { assertUsable, open, page, press, sees, setScene, world } from "./scene.mjs";
import { IS_FIREFOX } from "./world.mjs";

setScene();

const IN_CHROMIUM = { skip: IS_FIREFOX && "it needs Chromium's debugging protocol" };

/** The claims of a VAPID header, which `key` must have signed. */
function claimsOf(authorization, key) {
  const [, head, claims, signature, named] = /^vapid t=([^.]+)\.([^.]+)\.(\S+), k=(\S+)$/.exec(authorization);
  assert.equal(named, key);
  const point = Buffer.from(key, "base64url");
  const [x, y] = [point.subarray(1, 33), point.subarray(33)].map((half) => half.toString("base64url"));
  const signer = {
    key: createPublicKey({ key: { kty: "EC", crv: "P-256", x, y }, format: "jwk" }),
    dsaEncoding: "ieee-p1363",
  };
  assert.ok(verify("sha256", Buffer.from(`${head}.${claims}`), signer, Buffer.from(signature, "base64url")));
  return JSON.parse(Buffer.from(claims, "base64url"));
}

test("a device turns Web Push on, is shown what only it can read, and turns it off", IN_CHROMIUM, async (t) => {
  const service = await receiver(t);
  const privateKey = createECDH("prime256v1");
  const keys = { p256dh: privateKey.generateKeys("base64url"), auth: randomBytes(16).toString("base64url") };
  await page.context().grantPermissions(["notifications"]);
  await page.evaluate(
    (subscription) => {
      PushManager.prototype.getSubscription = async () => null;
      PushManager.prototype.subscribe = async ({ applicationServerKey }) => {
        window.serverKey = applicationServerKey;
        return { toJSON: () => subscription };
      };
    },
    { endpoint: service.url, keys },
  );
  const debugging = await page.context().newCDPSession(page);
  const registered = [];
  debugging.on("ServiceWorker.workerRegistrationUpdated", ({ registrations }) => registered.push(...registrations));
  await debugging.send("ServiceWorker.enable");
  await open("Devices");
  await press(page, "Turn on");
  await sees("On for this device");
  await assertUsable();
  const read = async (index) => {
    const { body } = await service.post(index);
    return ece.decrypt(body, { version: "aes128gcm", privateKey, authSecret: keys.auth }).toString();
  };

  await world.tryOrder("Saffron", 5200);
  const data = await read(0);
  const { headers, body } = service.posts[0];
  assert.ok(!body.includes("Saffron") && headers["content-encoding"] === "aes128gcm" && Number(headers.ttl) > 0);
  const { aud, exp } = claimsOf(headers.authorization, await page.evaluate(() => window.serverKey));
  assert.ok(aud === new URL(service.url).origin && exp > Date.now() / 1000 && exp < Date.now() / 1000 + 86_400);

  const { registrationId } = registered[0];
  await debugging.send("ServiceWorker.deliverPushMessage", { origin: world.url, registrationId, data });
  const shown = await until("was it shown", () =>
    page.evaluate(async () => {
      const [first] = await (await navigator.serviceWorker.getRegistration("console/")).getNotifications();
      return first && [first.title, first.body];
    }),
  );
  assert.deepEqual(shown, ["Your agent asks for your approval.", "52.00 USD at shop.example: Saffron"]);

  await press(page, "Test");
  assert.match(await read(1), /This is a test/);
  assert.match(await world.ok("notify", "list"), /Web Push at 127.0.0.1/);
  assert.doesNotMatch(await world.ok("audit", "export"), /secret-path/);
  await press(page, "Turn off");
  await sees("Turn on");
  assert.equal(await world.ok("notify", "list", "--json"), "[]\n");
});

test("the console can be installed as an app", IN_CHROMIUM, async () => {
  const debugging = await page.context().newCDPSession(page);
  const { errors, manifest } = await debugging.send("Page.getAppManifest");
  assert.deepEqual([errors, manifest.startUrl, manifest.display], [[], `${world.url}/`, "kStandalone"]);
  const { installabilityErrors } = await debugging.send("Page.getInstallabilityErrors");
  assert.deepEqual(
    installabilityErrors.filter(({ errorId }) => errorId !== "in-incognito"),
    [],
  );
});

test("an app with no address bar is paired by pasting the link", async () => {
  const app = await world.tab();
  await app.goto(world.url);
  const terminal = await world.invite();
  await app.getByLabel("Or paste the link here").fill(` ${terminal.link} `);
  await app.keyboard.press("Enter");
  await press(app, "Pair");
  assert.equal(await app.locator(".code").textContent(), (await terminal.find(/\d{3} \d{3}/))[0]);
});
