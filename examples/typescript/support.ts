// A support agent that refunds and sends mail, as a web application with its own approval page.
// Start it with `supportDesk({ admin, model, shop, login }).listen(3000)`. It needs version 6 of `ai`.

import { isDeepStrictEqual } from "node:util";
import { generateText, type LanguageModel, type ModelMessage, stepCountIs, tool } from "ai";
import express, { type Request, type Response } from "express";
import type { Admin, ApprovalRequest, User } from "parley-protocol";
import { guarded } from "parley-protocol/ai";
import { z } from "zod";

const POLICY = `
send = { budget = "20 uses a day", or_ask.contacts = [{ value = "customer" }] }
purchase = { budget = "50 USD for each order_id", or_deny.budget = "500 USD a day" }`;

const CSP = "default-src 'none'; frame-ancestors 'none'";
const GO_ON = { type: "tool-approval-response", approved: true };
const CHAT = `<form method="post" action="/chat"><label>Message <input name="text"></label> <button>Send</button></form>`;

const html = (text: string) => text.replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
const ask = ({ id, text }: ApprovalRequest) => `<form method="post" action="/answer"><pre>${html(text)}</pre>
  <input type="hidden" name="id" value="${html(id)}">
  <button name="answer" value="yes">Approve</button> <button name="answer" value="no">Refuse</button></form>`;

type Session = Response<string, { user: User; chat: Chat }>;
class Chat {
  messages: ModelMessage[] = [];
  held: { approvalId: string; toolCall: { toolName: string; input: unknown } }[] = [];
  unsaid: string[] = []; // what was typed, and answers that no held call will bring to the model
  reply = "";
}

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
  const chats = new Map<string, Chat>(); // with several processes, keep these in your database

  /** Once no request waits, lets the model go on: with the calls that were held, and then with what is unsaid. */
  async function carryOn(user: User, chat: Chat): Promise<void> {
    while ((await user.requests()).length === 0 && chat.held.length + chat.unsaid.length > 0) {
      const content = chat.held.map(({ approvalId }) => ({ ...GO_ON, approvalId }));
      const next = content[0] ? { role: "tool", content } : { role: "user", content: chat.unsaid.splice(0).join("\n") };
      const messages = [...chat.messages, next as ModelMessage];
      const run = await generateText({ model, tools, messages, experimental_context: user, stopWhen: stepCountIs(10) });
      chat.messages = [...messages, ...run.response.messages];
      chat.held = run.content.filter((part) => part.type === "tool-approval-request");
      chat.reply = run.text;
    }
  }

  return express()
    .use(express.urlencoded(), async (request, response, next) => {
      // Browsers set this header themselves, so another site's form cannot answer.
      if (request.method === "POST" && request.get("sec-fetch-site") !== "same-origin") return response.sendStatus(403);
      const session = await login(request);
      if (!session) return response.sendStatus(401);
      const user = admin.user(session.id);
      const { state } = await user.status();
      if (state === "CREATED") await user.grant(POLICY, { values: { customer: session.customer } });
      if (state === "EXPIRED") await user.renew();
      if (!chats.has(session.id)) chats.set(session.id, new Chat());
      response.set({ "content-security-policy": CSP, "cache-control": "no-store" });
      response.locals = { user, chat: chats.get(session.id) };
      next();
    })
    .get("/", async (_, response: Session) => {
      const { user, chat } = response.locals;
      const forms = (await user.requests()).map(ask).join("");
      response.send(`<!doctype html><title>Support</title><p>${html(chat.reply)}</p>${forms || CHAT}`);
    })
    .post("/chat", async ({ body }, response: Session) => {
      const { user, chat } = response.locals;
      if (body?.text) chat.unsaid.push(String(body.text));
      await carryOn(user, chat);
      response.redirect(303, "/");
    })
    .post("/answer", async ({ body }, response: Session) => {
      const { user, chat } = response.locals;
      const [id, isYes] = [body?.id, body?.answer === "yes"];
      const asked = (await user.requests()).find((request) => request.id === id);
      if (!asked) return response.status(409).type("text").send("That request is not waiting for you.");
      await (isYes ? user.approve(id) : user.refuse(id));
      const call = [asked.capability, asked.params];
      if (!chat.held.some(({ toolCall }) => isDeepStrictEqual([toolCall.toolName, toolCall.input], call))) {
        chat.unsaid.push(`Staff have ${isYes ? "approved this; do it now" : "refused this"}: ${JSON.stringify(call)}`);
      }
      await carryOn(user, chat);
      response.redirect(303, "/");
    });
}
