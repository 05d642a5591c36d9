// The till as a process of its own: till.mjs TRANSPORT STORE

import { listen } from "parley-protocol/node";
import { till } from "./fixtures.mjs";

const [transport, store] = process.argv.slice(2);
const { service, runs } = till({ store });
service.ask("till.runs", { run: () => runs.length });
const { url } = await listen(service, { transport, port: 0 });
if (transport !== "stdio") console.log(url);
