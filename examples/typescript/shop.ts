// A shop, served over TCP and HTTP. It prints its two addresses.

import { listen, Refusal, service } from "parley-protocol/node";

const teas = Array.from({ length: 60 }, (_, i) => ({ sku: `t${i + 1}`, name: `Tea ${i + 1}`, cents: 100 * (i + 1) }));

const shop = service({ id: "shop.example", name: "Corner Shop", summary: "Tea by the box" })
  .ask("shop.search", {
    summary: "List the teas",
    params: { "max_cents?": "int" },
    run: ({ params }) => ({ teas: teas.filter((tea) => tea.cents <= (params.max_cents ?? Infinity)) }),
  })
  .intent("shop.order", {
    summary: "Order tea",
    params: { "sku?": "string", qty: "int" },
    plan({ params: { sku, qty } }) {
      if (qty < 1 || qty > 100) throw new Refusal("invalid_params", "qty must be from 1 to 100");
      if (sku === undefined) {
        const options = teas.slice(0, 2).map((tea) => ({ label: tea.name, params: { sku: tea.sku } }));
        return { question: "Which tea?", options };
      }
      const tea = teas.find((tea) => tea.sku === sku);
      if (!tea) throw new Refusal("not_found", `there is no tea ${sku}`);
      return {
        summary: `Order ${qty} x ${tea.name}`,
        effects: [
          { op: "create", target: "order", detail: `${qty} x ${tea.name}` },
          { op: "charge", target: "card" },
        ],
        cost: { amount: tea.cents * qty, currency: "USD" },
        payload: { sku, qty },
      };
    },
    commit({ payload, progress }) {
      progress("packing", { progress: 0.5 });
      return { ...payload, status: "placed" };
    },
    undo: () => ({ status: "cancelled" }),
  });

for (const transport of ["tcp", "http"] as const) console.log((await listen(shop, { transport, port: 0 })).url);
