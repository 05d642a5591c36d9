import { listen, service } from "parley-protocol/node";

const notes = new Map<string, string>();

const notebook = service({ id: "notes.example", name: "Notes" })
  .ask("notes.list", {
    params: { "containing?": "string" },
    run: ({ params }) => [...notes.values()].filter((text) => text.includes(params.containing ?? "")),
  })
  .intent("notes.add", {
    params: { text: "string — what to write down" },
    plan: ({ params }) => ({
      summary: "Add a note",
      effects: [{ op: "create", target: "note", detail: params.text }],
    }),
    commit: ({ params, proposal }) => ({ count: notes.set(proposal, params.text).size }),
    undo: ({ proposal }) => ({ removed: notes.delete(proposal) }),
  });

console.log((await listen(notebook, { port: Number(process.env.PORT ?? 7447) })).url);
