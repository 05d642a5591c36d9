// Mails the address in its argument, within the policy of the agent in PARLEY_HOME.

import { FaultError, Guard, gated } from "parley-protocol";

function sendMail({ to, text }: { to: string; text: string }): void {
  console.log(`sent ${text} to ${to}`);
}

const guard = new Guard();
const to = process.argv[2] as string;

const tool = { service: "mail.example", capability: "mail.send", class: "send", contacts: ["to"] } as const;
const send = gated(guard, tool, sendMail);
try {
  await send({ to, text: "Hello" });
} catch (error) {
  if (!(error instanceof FaultError)) throw error;
  console.log(`${error.code}: ${error.message}`);
}
await guard.close();
