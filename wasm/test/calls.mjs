// `parley call` on the built package: a line `OP JSON` in, an answer out.
//
//   node wasm/test/calls.mjs                      in Node, from this checkout
//   node wasm/test/calls.mjs HOST ENTRY PROJECT   in a host of hosts/, from the copy that PROJECT has installed

import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { hosts } from "./hosts/index.mjs";

const checkout = fileURLToPath(new URL("../..", import.meta.url));
const [host = "node", entry = "parley-protocol", project = checkout] = process.argv.slice(2);

const lines = (await text(process.stdin)).split("\n").slice(0, -1);
const { answers } = await hosts[host]({ entry, project }, { answers: lines });
process.stdout.write(answers.map((answer) => `${answer}\n`).join(""));
