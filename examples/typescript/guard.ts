import { Guard } from "parley-protocol";

const guard = new Guard();
const to = "ana@example.com";

const { result } = await guard.run(
  {
    service: "mail.example",
    capability: "mail.send",
    params: { to },
    plan: { summary: "Thank Ana", effects: [{ op: "send", target: to }] },
  },
  async () => `sent to ${to}`, // your own code, which runs only if the grant allows it
);
console.log(result);
