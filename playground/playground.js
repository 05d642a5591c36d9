// Three panels, each a function from what is typed to what is shown.

import { unwrap } from "../wasm/dist/core/json.js";
import * as parley from "../wasm/dist/entry/policy.web.js";

/** @typedef {{ tone: "good" | "ask" | "bad", headline: string, body: string }} Shown */

/** @type {Record<parley.Verdict, Pick<Shown, "tone" | "headline">>} */
const VERDICTS = {
  ALLOW: { tone: "good", headline: "Allowed" },
  REQUIRE_APPROVAL: { tone: "ask", headline: "Needs your approval" },
  DENY: { tone: "bad", headline: "Denied" },
};

/** @param {string} id */
const field = (id) => /** @type {HTMLInputElement} */ (document.getElementById(id));

/** @param {string} id */
const typed = (id) => field(id).value.trim();

/**
 * Runs an op on JSON as it was typed, so that the engine reads it, with its long integers and its own messages.
 * @param {string} op
 * @param {string} json
 * @returns {any}
 */
function run(op, json) {
  return unwrap(parley.call(op, json));
}

/** @returns {Shown} */
function decide() {
  const policy = field("policy").value;
  const fault = parley.checkPolicy(policy);
  field("words").textContent = fault ? "" : parley.compilePolicy(policy).words;
  if (fault) {
    const body = `${parley.printable(fault.text)}\n\n${fault.message}`;
    return { tone: "bad", headline: `The policy has a fault on line ${fault.line}`, body };
  }
  // The engine reads it first, because its messages about JSON are better than the browser's.
  run("lens", typed("action"));
  const action = JSON.parse(typed("action"));
  if (typed("cost") && action?.cost) throw new Error("Give the cost once: under “Its cost”, or in the action.");
  const cost = typed("cost") ? parley.parseMoney(typed("cost")) : action?.cost;
  const trial = parley.tryPolicy(policy, { ...action, cost }, { spent: spent(cost) });
  const lines = [
    trial.message.charAt(0).toUpperCase() + trial.message.slice(1),
    ...trial.permissions.map((permission) => `Under the permission: ${permission}`),
    ...trial.failed.map((limit) => `In the way: ${limit}`),
  ];
  return { ...VERDICTS[trial.decision], body: lines.join("\n") };
}

/** @param {{ currency?: string } | undefined} cost */
function spent(cost) {
  if (!typed("spent")) return 0;
  const { amount, currency } = parley.parseMoney(typed("spent"));
  if (amount === 0 || !cost?.currency || cost.currency === currency) return amount;
  throw new Error(`“Already spent” is in ${currency}, and the action's cost is not.`);
}

/** @returns {Shown} */
function lens() {
  const [json, budget] = [typed("json"), field("budget").valueAsNumber];
  const whole = parley.estimate(run("lens", json));
  if (!Number.isInteger(budget) || budget < 1) throw new Error("The budget is a whole number above zero.");
  const { reply } = run("fit", `{"nonce":"","budget":${budget},"reply":{"kind":"ANSWER","data":${json}}}`);
  const body = parley.displayReply(reply);
  const tokens = parley.estimate(body);
  const headline = `About ${tokens} tokens; ${whole} uncut, and ${parley.estimate(json)} as JSON`;
  return { tone: tokens <= budget ? "good" : "ask", headline, body };
}

/** @returns {Shown} */
function inspect() {
  const token = field("token").value.replace(/\s/g, "");
  if (token.startsWith("ps1.")) {
    const body = parley.displayReply({ kind: "ANSWER", data: parley.readStatement(token) });
    return { tone: "good", headline: "A statement whose signature holds", body };
  }
  const { verified, principal, blocks } = parley.inspect(token);
  const links = blocks.map(({ holder, permits }) => [`to ${holder}`, ...permits].join("\n  "));
  const body = [`from ${principal}`, ...links].join("\n");
  return verified
    ? { tone: "good", headline: "A grant whose signatures hold", body }
    : { tone: "bad", headline: "A signature fails: this is only a claim", body };
}

/**
 * Shows `work`'s result now, and again after each edit in the section.
 * @param {{ section: string, headline: string, body: string }} ids
 * @param {() => Shown} work
 */
function panel(ids, work) {
  const refresh = () => {
    /** @type {Shown} */
    let shown;
    try {
      shown = work();
    } catch (error) {
      shown = { tone: "bad", headline: "That cannot be read", body: error instanceof Error ? error.message : "" };
    }
    field(ids.headline).dataset.tone = shown.tone;
    field(ids.headline).textContent = shown.headline;
    field(ids.body).textContent = shown.body;
  };
  field(ids.section).addEventListener("input", refresh);
  refresh();
}

/** An edit becomes a choice of its own, so that no other choice wipes it. */
function offerPolicies() {
  const [choice, policy] = [field("preset"), field("policy")];
  const presets = Object.entries(parley.presets());
  const texts = new Map(presets);
  /** @param {string} name */
  const offer = (name) => {
    choice.append(new Option(name));
    choice.value = name;
  };
  const load = () => {
    policy.value = texts.get(choice.value) ?? "";
  };
  choice.addEventListener("input", load);
  policy.addEventListener("input", () => {
    const isPreset = presets.some(([name]) => name === choice.value);
    if (isPreset) offer(`your edit ${texts.size - presets.length + 1}, of ${choice.value}`);
    texts.set(choice.value, policy.value);
  });
  for (const [name] of presets) offer(name);
  choice.value = "balanced";
  load();
}

function fillWithExamples() {
  field("action").value = `{
  "service": "shop.example",
  "verb": "COMMIT",
  "capability": "shop.order",
  "classes": ["write", "purchase"],
  "risk": "low"
}`;
  const teas = Array.from({ length: 40 }, (_, index) => ({
    sku: `t${index}`,
    name: `Tea ${index}`,
    cents: 400 + index,
  }));
  field("json").value = JSON.stringify({ teas });
  const { caveats } = parley.compilePolicy("balanced");
  field("token").value = parley.SecretKey.generate().issue({ holder: parley.SecretKey.generate().publicKey, caveats });
}

offerPolicies();
fillWithExamples();
panel({ section: "decide", headline: "verdict", body: "reason" }, decide);
panel({ section: "lens", headline: "tokens", body: "shown" }, lens);
panel({ section: "inspect", headline: "signatures", body: "permits" }, inspect);
