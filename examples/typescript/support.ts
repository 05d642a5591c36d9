// A support agent that refunds and sends mail, as a web application with its own approval page.
// Start it with `supportDesk({ admin, model, shop, login }).listen(3000)`.

import { generateText, type LanguageModel, type ModelMessage, stepCountIs, tool } from "ai";
import express, { type Request } from "express";
import { type Admin, FaultError, type User } from "parley-protocol";
import { guarded } from "parley-protocol/ai";
import { z } from "zod";

const POLICY = `
send = { budget = "20 uses a day", or_ask.contacts = [{ value = "customer" }] }
purchase = { budget = "50 USD for each order_id", or_deny.budget = "500 USD a day" }`;

export interface Parts {
  admin: Admin;
  model: LanguageModel;
  shop: { refund(order: string, cents: number): Promise<string>; mail(to: string, text: string): Promise<string> };
  /** YOUR login. Whoever it names can approve, so it gives the case that a member of staff has open, or nothing. */
  login(request: Request): Promise<{ id: string; customer: string } | undefined>;
}

export function supportDesk({ admin, model, shop, login }: Parts) {
  const own = {
    refund: tool({
      description: "Refund part of an order",
      inputSchema: z.object({ order_id: z.string(), cents: z.int().positive() }),
      execute: ({ order_id, cents }) => shop.refund(order_id, cents),
    }),
    mail: tool({
      description: "Send an email",
      inputSchema: z.object({ to: z.email(), text: z.string() }),
      execute: ({ to, text }) => shop.mail(to, text),
    }),
  };
  // A user's guard cannot sign, so only what is answered on the page counts.
  const tools = guarded(own, (user: User) => user.guard, {
    service: "shop.example",
    tools: {
      refund: { class: "purchase", price: { argument: "cents", unit: "minor", currency: "USD" } },
      mail: { class: "send", contacts: "to", summary: ({ to }) => `Write to ${to}` },
    },
  });

  const chats = new Map<string, { messages: ModelMessage[]; waiting: string[]; reply: string }>();

  /** Lets the model go on: with the calls that were waiting, and then with what was typed. */
  async function carryOn(id: string, user: User, typed?: string): Promise<void> {
    if ((await user.requests()).length > 0) return;
    const { messages = [], waiting = [] } = chats.get(id) ?? {};
    if (waiting.length === 0 && !typed) return;
    const content = waiting.map((approvalId) => ({
      type: "tool-approval-response" as const,
      approvalId,
      approved: true,
    }));
    const said = [
      ...messages,
      waiting.length > 0 ? { role: "tool", content } : { role: "user", content: typed },
    ] as ModelMessage[];
    const result = await generateText({
      model,
      tools,
      messages: said,
      experimental_context: user,
      stopWhen: stepCountIs(10),
    });
    const asked = result.content.flatMap((part) => (part.type === "tool-approval-request" ? part.approvalId : []));
    chats.set(id, { messages: [...said, ...result.response.messages], waiting: asked, reply: result.text });
    if (waiting.length > 0) await carryOn(id, user, typed);
  }

  return express()
    .use(express.urlencoded(), async (request, response, next) => {
      response.set({
        "content-security-policy": "default-src 'none'; frame-ancestors 'none'",
        "cache-control": "no-store",
      });
      // Browsers set this header themselves, so another site's form cannot answer.
      if (request.method === "POST" && request.get("sec-fetch-site") !== "same-origin") return response.sendStatus(403);
      const session = await login(request);
      if (!session) return response.sendStatus(401);
      const user = admin.user(session.id);
      if ((await user.status()).state === "CREATED")
        await user.grant(POLICY, { values: { customer: session.customer } });
      response.locals = { id: session.id, user };
      next();
    })
    .get("/", async (_, response) => {
      const { id, user } = response.locals as { id: string; user: User };
      const forms = (await user.requests()).map(
        (request) => `<form method="post" action="/answer"><pre>${html(request.text)}</pre>
          <input type="hidden" name="id" value="${html(request.id)}">
          <button name="answer" value="yes">Approve</button> <button name="answer" value="no">Refuse</button></form>`,
      );
      const chat = `<form method="post" action="/chat"><label>Message <input name="text"></label> <button>Send</button></form>`;
      response.send(
        `<!doctype html><title>Support</title><p>${html(chats.get(id)?.reply ?? "")}</p>${forms.join("") || chat}`,
      );
    })
    .post("/chat", async (request, response) => {
      await carryOn(response.locals.id, response.locals.user, String(request.body?.text ?? ""));
      response.redirect(303, "/");
    })
    .post("/answer", async (request, response) => {
      const { id, user } = response.locals as { id: string; user: User };
      try {
        await (request.body?.answer === "yes"
          ? user.approve(String(request.body.id))
          : user.refuse(String(request.body?.id)));
      } catch (error) {
        if (!(error instanceof FaultError) || error.code === "unavailable") throw error;
        return response.status(409).type("text").send("That request is not waiting for you.");
      }
      await carryOn(id, user);
      response.redirect(303, "/");
    });
}

function html(text: string): string {
  return text.replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}
