// An application with users, whose agents refund and send mail.

import { Admin, SecretKey } from "parley-protocol";
import "./fixtures.mjs";

export const key = SecretKey.fromSeed(new Uint8Array(32).fill(9));

export const POLICY = {
  write: "allow",
  read: "allow",
  send: { contacts: [{ value: "customer" }] },
  purchase: { per_action: "50 USD", or_deny: { budget: "500 USD in total" } },
};

export const TOOLS = {
  refund: { class: "purchase", price: { argument: "usd", unit: "major", currency: "USD" } },
  mail: { class: "send", contacts: "to" },
};

export const enrol = (user, customer = "ana@example.com") => user.grant(POLICY, { values: { customer } });

export async function openDesk(t, options) {
  const admin = new Admin({ key, store: ":memory:", ...options });
  t.after(() => admin.close());
  const [ana, bo] = [admin.user("ana"), admin.user("bo")];
  await Promise.all([enrol(ana), enrol(bo, "bo@example.com")]);
  return { admin, ana, bo };
}

/** In dollars. */
export async function spent(user) {
  return (await user.status()).budgets[0].used / 100;
}

export async function events(user, ...wanted) {
  return (await user.log({ events: wanted })).entries.map(({ event }) => event).reverse();
}
