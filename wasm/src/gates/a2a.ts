import { printable } from "../core/ops.js";
import type { PublicKey, UnixSeconds } from "../core/types.js";
import { type Fault, FaultError } from "../protocol/fault.js";
import type { Guard } from "../protocol/guard.js";
import { inside } from "./inside.js";

/** The extension's URI, which is also the context's key in a message's metadata. */
export const A2A_EXTENSION = "urn:parley:a2a:authority:1";

const HEADER = "A2A-Extensions";
const SENDING = ["sendMessage", "sendMessageStream", "createTaskPushNotificationConfig"];
/** These only end something, which a stopped agent may do too. */
const UNJUDGED = ["cancelTask", "deleteTaskPushNotificationConfig"];

interface SendingRequest {
  message?: A2aMessage;
  configuration?: { taskPushNotificationConfig?: { url: string } };
  url?: string;
}

/** The fields of the A2A SDK's `Message` that the gate uses. */
export interface A2aMessage {
  messageId: string;
  parts: readonly {
    content?: { $case: string; value: unknown };
    metadata?: object;
    filename?: string;
    mediaType?: string;
  }[];
  metadata?: Record<string, unknown>;
  extensions?: readonly string[];
}

/** For whom a message's sender acts. */
export interface A2aAuthority {
  principal: PublicKey;
  agent: PublicKey;
  /** Whether one of your `authorities` has verified the person, or vouches for them. Null if none was heard. */
  verified: boolean | null;
  /** What the grant permits, in words. */
  scope: string[];
  expires: UnixSeconds | null;
  /** With `agent` as the holder, these let `Guard.runFor` judge what the message asks for. */
  grant: string;
  statements: string[];
}

export interface A2aSender {
  /** The receiver's id. It is never taken from a card, which could claim another agent's. */
  to: string;
  /** That the receiver only answers questions, so that a message is a read. Otherwise it is a `send`. */
  read?: boolean;
  /** How many seconds a message waits for the person, if it needs approval. */
  wait?: number;
}

export interface A2aReceiver {
  id: string;
  /** Authorities whose word you take. A person whose grant one of them checks need not be in the guard's `trust`. */
  authorities?: readonly PublicKey[];
}

/** The entry for an agent card's `capabilities.extensions`. */
export function a2aExtension(id: string, { required = true } = {}) {
  return { uri: A2A_EXTENSION, description: "Says for whom the sender acts", required, params: { id } };
}

/** An interceptor for an A2A client: it judges each message and webhook, and attaches its context. Put it after any that edit parts. */
export function a2aInterceptor(guard: Guard, sender: A2aSender) {
  const jobs = inside(guard).runner;
  return {
    async before(call: {
      input: { method: string; value?: unknown } | undefined;
      options?: { serviceParameters?: Record<string, string> };
    }): Promise<void> {
      if (!call.input || UNJUDGED.includes(call.input.method)) return;
      if (!SENDING.includes(call.input.method)) return void (await jobs.reserve("a2a_follow", JSON.stringify(sender)));
      const request = call.input.value as SendingRequest;
      const { message } = request;
      const webhook = request.configuration?.taskPushNotificationConfig?.url ?? request.url;
      const input = JSON.stringify({ sender, message: message && asJson(message), webhook });
      const { context, ...reserved } = await jobs.reserve("a2a_attach", input);
      await jobs.attend(reserved, () => {});
      if (!message) return;
      const metadata = { ...message.metadata, [A2A_EXTENSION]: context };
      call.input.value = { ...request, message: { ...message, metadata, extensions: withOurs(message.extensions) } };

      const { [HEADER]: active, ...others } = call.options?.serviceParameters ?? {};
      const serviceParameters = { ...others, [HEADER]: withOurs(active?.split(/\s*,\s*/)).join(",") };
      call.options = { ...call.options, serviceParameters };
    },
    async after(): Promise<void> {},
  };
}

/** Checks a message's context, and throws a `FaultError` if it is missing, moved, replayed or no longer in force. */
export async function a2aCheck(guard: Guard, message: A2aMessage, receiver: A2aReceiver): Promise<A2aAuthority> {
  const input = JSON.stringify({ receiver, message: asJson(message), context: message.metadata?.[A2A_EXTENSION] });
  const checked = await inside(guard).runner.job<{ authority: A2aAuthority } | { fault: Fault }>("a2a_check", input);
  if ("fault" in checked) throw new FaultError(checked.fault, printable(checked.fault.message), null);
  return checked.authority;
}

function withOurs(uris: readonly string[] = []): string[] {
  return [...new Set([...uris, A2A_EXTENSION])];
}

/** The form that a message has on the wire. */
function asJson({ messageId, parts }: A2aMessage): object {
  const base64 = (bytes: Uint8Array) => btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
  const part = ({ content, metadata, filename, mediaType }: A2aMessage["parts"][number]) => ({
    ...(content && { [content.$case]: content.$case === "raw" ? base64(content.value as Uint8Array) : content.value }),
    ...{ metadata, filename, mediaType },
  });
  return { messageId, parts: parts.map(part) };
}
