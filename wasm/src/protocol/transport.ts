// How a client's frames travel. HTTP is here, since every host has fetch; Node adds sockets and programs.

import { messageOf } from "../core/errors.js";
import { type Activity, failed } from "./activity.js";
import { type Frame, Lines, OVERSIZED } from "./lines.js";
import { limits } from "./runtime.js";

export type StreamAddress =
  | { transport: "tcp"; host: string; port: number; tls: boolean }
  | { transport: "stdio"; command: [string, ...string[]] };

export type Address = StreamAddress | { transport: "http"; url: string };

export interface Exchange {
  address: Address;
  id: string;
  frame: string;
}

export interface Transport {
  /** Sends the frame, and tells the activity of each reply, or of the failure. */
  send(exchange: Exchange, activity: Activity): void;
  close(): void;
}

export type Fetch = (request: Request) => Promise<Response>;

/** A transport, and the one address that it leads to. */
export interface Line {
  address: Address;
  transport: Transport;
}

/** Sends a frame over `line` if that is where it is going. Any other is for an authority, over HTTP. */
export function send(exchange: Exchange, activity: Activity, line?: Line): void {
  const { address } = exchange;
  if (JSON.stringify(address) === JSON.stringify(line?.address)) line?.transport.send(exchange, activity);
  else if (address.transport === "http") http(address.url).send(exchange, activity);
  else activity.tell(unsent("only a client's own service is reached over a socket or a program"));
}

/** The news that a frame certainly was not sent. */
export function unsent(message: string): string {
  return JSON.stringify({ refused: { code: "unavailable", message: message.toWellFormed() } });
}

const decoder = new TextDecoder("utf-8", { fatal: true, ignoreBOM: false });

/** Throws if it is too long, or is not UTF-8. */
export function textOf(frame: Frame): string {
  if (frame === OVERSIZED) throw new Error(`its reply is longer than ${limits.max_frame_bytes} bytes`);
  return decoder.decode(frame);
}

/** Node's codes for a connection that was never made. */
const NEVER_CONNECTED = ["ECONNREFUSED", "ENOTFOUND", "EAI_AGAIN", "UND_ERR_CONNECT_TIMEOUT"];

/** How long a response may stay open after its final reply. Aborting at once would waste the connection. */
const GRACE_MS = 1000;

export function http(url: string, fetcher: Fetch = (request) => fetch(request)): Transport {
  async function post({ frame }: Exchange, activity: Activity): Promise<void> {
    const controller = new AbortController();
    let grace: ReturnType<typeof setTimeout> | undefined;
    activity.onEnd = () => {
      grace = setTimeout(() => controller.abort(), GRACE_MS);
    };
    try {
      const headers = { "content-type": "application/json" };
      const init = { method: "POST", headers, body: frame, redirect: "manual", signal: controller.signal } as const;
      await readReplies(await fetcher(new Request(url, init)), controller.signal, activity);
    } catch (error) {
      const isUnsent = NEVER_CONNECTED.includes(`${(error as { cause?: { code?: string } })?.cause?.code}`);
      activity.tell(isUnsent ? unsent(`cannot reach ${url}: ${messageOf(error)}`) : failed(messageOf(error)));
    } finally {
      activity.onEnd = undefined;
      clearTimeout(grace);
    }
  }
  return { send: post, close() {} };
}

async function readReplies({ status, body }: Response, signal: AbortSignal, activity: Activity): Promise<void> {
  const reader = body?.getReader();
  const stop = () => void reader?.cancel().catch(() => {});
  signal.addEventListener("abort", stop);
  try {
    if (status !== 200 && status !== 413) throw new Error(`HTTP status ${status}`);
    const lines = new Lines();
    const tell = (frame: Frame) => activity.tell(JSON.stringify({ frame: textOf(frame) }));
    for (let read = await reader?.read(); read?.value; read = await reader?.read()) {
      for (const frame of lines.push(read.value)) tell(frame);
    }
    for (const frame of lines.end()) tell(frame);
    // A job that has had its final reply never reads this.
    activity.tell(failed("the response ended without a reply"));
  } catch (error) {
    stop();
    throw error;
  }
}
