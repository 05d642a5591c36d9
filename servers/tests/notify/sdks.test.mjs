import assert from "node:assert/strict";
import { test } from "node:test";
import { Home, PYTHON } from "../gates/support/home.mjs";
import { link, until, webhook } from "./support.mjs";

/** Scripts that spend some cents, fail half way, and end after some seconds without closing anything. */
const SCRIPTS = {
  TypeScript: (cents, seconds = 0) => [
    process.execPath,
    "--input-type=module",
    "--eval",
    `import { Guard } from "parley-protocol";
     const plan = { summary: "Tea", cost: { amount: ${cents}, currency: "USD" }, effects: [] };
     globalThis.guard = new Guard();
     const run = guard.run({ service: "shop", capability: "order", plan }, () => Promise.reject(new Error()));
     await run.catch((error) => console.log(error.fault?.code ?? "broke"));
     setTimeout(() => {}, ${seconds * 1000});`,
  ],
  Python: (cents, seconds = 0) => [
    PYTHON,
    "-c",
    `import asyncio, parley
async def main():
    guard = parley.Guard()
    try:
        async with guard.act("shop", "order", parley.Plan("Tea", [], cost=parley.Money(${cents}, "USD"))):
            raise OSError
    except parley.ConsentRequired:
        print("consent_required", flush=True)
    except OSError:
        print("broke")
    await asyncio.sleep(${seconds})
asyncio.run(main())`,
  ],
};

for (const [language, script] of Object.entries(SCRIPTS)) {
  test(`a ${language} script has its decision while the channel hangs, and sends before it ends`, async (t) => {
    const home = new Home(t);
    const hook = await webhook(home);
    hook.status = 0;
    assert.equal(await home.serve(script(9000)), "consent_required");
    assert.equal((await hook.message(0)).notices[0].topic, "approval");
    hook.held[0].end();
    await until("was it recorded", () => home.parley("notify", "list").includes("✓ sent"));
  });

  test(`a ${language} program that goes on running tries a failed message again`, async (t) => {
    const home = new Home(t);
    const hook = await webhook(home);
    hook.status = 503;
    await home.serve(script(9000, 100));
    await hook.post(0);
    assert.equal((await hook.message(1)).notices[0].topic, "approval");
  });

  test(`a ${language} script reports a doubt to its authority`, async (t) => {
    const home = new Home(t);
    const url = await link(home, "--private-channels");
    const hook = await webhook(home);
    assert.equal(await home.run(script(100)), "broke");
    assert.equal((await hook.message(0)).text, `Your agent has an action in doubt.\n${url}`);
  });
}
