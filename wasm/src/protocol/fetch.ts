// A service as a fetch handler.

import { type Frame, FrameBuffer, OVERSIZED } from "./lines.js";
import { limits, rule } from "./runtime.js";
import type { Service } from "./service.js";

/** A worker's context, which keeps it alive until a commit has ended, even if the agent has gone. */
export interface Lifetime {
  waitUntil?(work: Promise<unknown>): void;
}

type Route =
  | { route: "frame" }
  | { route: "discover"; budget: unknown }
  | { route: "refuse"; status: number; text: string; allow: string | null };

const UNCACHED = { "cache-control": "no-store", "x-content-type-options": "nosniff" };
const NDJSON = { ...UNCACHED, "content-type": "application/x-ndjson" };
const encoder = new TextEncoder();

export async function respond(service: Service, request: Request, lifetime?: Lifetime): Promise<Response> {
  const { pathname, search } = new URL(request.url);
  const route = rule<Route>("route", {
    method: request.method,
    target: pathname + search,
    content_type: request.headers.get("content-type"),
    endpoint: service.endpoint,
  });
  if (route.route === "refuse") {
    return new Response(route.text, { status: route.status, headers: route.allow ? { allow: route.allow } : {} });
  }
  if (route.route === "discover") {
    const brief = request.method === "HEAD" ? null : await service.discover(route.budget);
    return new Response(brief, { headers: { ...UNCACHED, "content-type": "application/json" } });
  }
  const frame = await readBody(request).catch(() => undefined);
  if (frame === undefined)
    return new Response("the body did not arrive", { status: 408, headers: { connection: "close" } });
  if (frame === OVERSIZED) return new Response(`${await service.oversized()}\n`, { status: 413, headers: NDJSON });
  return new Response(await replies(service, frame, lifetime), { headers: NDJSON });
}

/** An oversized body is refused at once, and then read on and dropped, so that its sender gets to read the refusal. */
function readBody({ body }: Request): Promise<Frame> {
  const buffer = new FrameBuffer();
  const reader = body?.getReader();
  // Releasing the lock rejects the pending read.
  const timer = setTimeout(() => reader?.releaseLock(), limits.transfer_seconds * 1000);
  async function readAll(refuse: (frame: Frame) => void): Promise<Frame> {
    for (let read = await reader?.read(); read?.value; read = await reader?.read()) {
      if (!buffer.add(read.value)) refuse(OVERSIZED);
    }
    return buffer.take();
  }
  return new Promise((resolve, reject) => {
    readAll(resolve)
      .then(resolve, reject)
      .finally(() => clearTimeout(timer));
  });
}

/** The reply alone, which most requests get, or from the first event on, a stream. */
function replies(service: Service, frame: Uint8Array, lifetime?: Lifetime): Promise<string | ReadableStream> {
  return new Promise((resolve, reject) => {
    let events: EventStream | undefined;
    const handled = service.handle(frame, (line) => {
      events ??= new EventStream();
      events.offer(line);
      resolve(events.body);
    });
    handled.then(
      (line) => (events ? events.finish(line) : resolve(`${line}\n`)),
      (error) => (events ? events.finish("") : reject(error)),
    );
    lifetime?.waitUntil?.(handled);
  });
}

class EventStream {
  readonly body: ReadableStream<Uint8Array>;
  #controller: ReadableStreamDefaultController<Uint8Array> | undefined;

  constructor() {
    const start = (controller?: ReadableStreamDefaultController<Uint8Array>) => {
      this.#controller = controller;
    };
    const room = new ByteLengthQueuingStrategy({ highWaterMark: limits.max_frame_bytes });
    this.body = new ReadableStream<Uint8Array>({ start, cancel: () => start(undefined) }, room);
  }

  /** An agent that does not keep up misses events, and holds nothing up. */
  offer(line: string): void {
    if ((this.#controller?.desiredSize ?? 0) > 0) this.#controller?.enqueue(encoder.encode(`${line}\n`));
  }

  finish(line: string): void {
    this.#controller?.enqueue(encoder.encode(`${line}\n`));
    this.#controller?.close();
  }
}
