import { connect } from "parley-protocol";

const notebook = await connect(process.argv[2] ?? "parley://127.0.0.1");
const [proposal] = (await notebook.intent("notes.add", { text: "Buy tea" })).requireOk().proposals;
if (proposal) console.log((await notebook.commit(proposal)).lens);
