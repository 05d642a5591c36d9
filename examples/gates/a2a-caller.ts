// Sends the desk at the URL in its argument one message, as the agent in PARLEY_HOME.

import { SendMessageRequest } from "@a2a-js/sdk";
import { ClientFactory, ClientFactoryOptions } from "@a2a-js/sdk/client";
import { a2aInterceptor, Guard } from "parley-protocol";

const guard = new Guard();
const interceptors = [a2aInterceptor(guard, { to: "desk.example" })];
const options = ClientFactoryOptions.createFrom(ClientFactoryOptions.default, { clientConfig: { interceptors } });
const client = await new ClientFactory(options).createFromUrl(process.argv[2] as string);

const parts = [{ text: "A table for two, s'il vous plaît" }, { data: { guests: 2, hours: 1.5 } }, { raw: "AP8=" }];
const message = { messageId: crypto.randomUUID(), role: "ROLE_USER", parts };
const reply = await client.sendMessage(SendMessageRequest.fromJSON({ message }));
console.log("parts" in reply ? reply.parts[0]?.content?.value : reply);
await guard.close();
